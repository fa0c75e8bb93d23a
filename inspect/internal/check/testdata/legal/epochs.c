/* One-sided calls. */

/* A flush completes a transfer, although its request is yet to be waited for. */
CASE(request_outlives_its_transfer)
{
	static _Alignas(WINDOW_ALIGNMENT) int memory[2] = {5, 6};
	MPI_Win window;
	MPI_Request requests[2];
	MPI_Win_create(memory, sizeof memory, sizeof *memory, MPI_INFO_NULL, comm, &window);
	MPI_Win_lock_all(0, window);
	MPI_Rget(in, 1, MPI_INT, next, 0, 1, MPI_INT, window, &requests[0]);
	MPI_Win_flush(next, window);
	MPI_Rput(in, 1, MPI_INT, next, 1, 1, MPI_INT, window, &requests[1]);
	MPI_Win_unlock_all(window);
	in[0]++;
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	MPI_Win_free(&window);
	REQUIRE(in[0] == 6 && memory[1] == 5);
}

CASE(every_kind_of_epoch)
{
	MPI_Win window;
	MPI_Request request;
	MPI_Group all;
	int *memory, one = 1;
	MPI_Win_allocate(8 * sizeof *memory, sizeof *memory, MPI_INFO_NULL, comm, &memory, &window);
	memset(memory, 0, 8 * sizeof *memory);
	MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
	MPI_Accumulate(&one, 1, MPI_INT, 0, 7, 1, MPI_INT, MPI_SUM, window);
	MPI_Put(&one, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window);
	MPI_Win_fence(0, window);
	MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
	MPI_Fetch_and_op(NULL, in, MPI_INT, 0, 7, MPI_NO_OP, window);
	MPI_Win_flush(0, window);
	REQUIRE(in[0] == size);
	MPI_Rget(in, 1, MPI_INT, 0, 7, 1, MPI_INT, window, &request);
	MPI_Wait(&request, IGNORE);
	MPI_Get(in, 1, MPI_INT, 0, 7, 1, MPI_INT, window);
	MPI_Win_unlock(0, window);
	MPI_Barrier(comm);
	MPI_Win_get_group(window, &all);
	MPI_Win_post(all, 0, window);
	MPI_Win_start(all, 0, window);
	MPI_Put(&one, 1, MPI_INT, next, 0, 1, MPI_INT, window);
	MPI_Win_complete(window);
	MPI_Win_wait(window);
	MPI_Group_free(&all);
	MPI_Win_free(&window);
}
