/* Accesses to a window that nothing puts in order, and memory that goes away under one. For 3 ranks. */
#include "cases.h"

static _Alignas(WINDOW_ALIGNMENT) int memory[16];
static MPI_Win window;

static void open_window(void) { MPI_Win_create(memory, sizeof memory, sizeof *memory, MPI_INFO_NULL, comm, &window); }

static MPI_Group group_of(int count, const int *ranks)
{
	MPI_Group all, part;
	MPI_Comm_group(comm, &all);
	MPI_Group_incl(all, count, ranks, &part);
	MPI_Group_free(&all);
	return part;
}

CASE(shared_locks)
{
	open_window();
	if (rank > 0) {
		MPI_Win_lock(EITHER(MPI_LOCK_SHARED, MPI_LOCK_EXCLUSIVE), 0, 0, window);
		MPI_Put(out, 1, MPI_INT, 0, 0, 1, MPI_INT, window); // warning: window_conflict
		MPI_Win_unlock(0, window);
	}
	MPI_Win_free(&window);
}

CASE(barrier_without_a_flush)
{
	open_window();
	MPI_Win_lock_all(0, window);
	if (rank == 1) {
		MPI_Put(out, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
		EITHER(MPI_Win_flush_local, MPI_Win_flush)(0, window);
	}
	MPI_Barrier(comm);
	if (rank == 2)
		MPI_Get(in, 1, MPI_INT, 0, 0, 1, MPI_INT, window); // warning: window_conflict
	MPI_Win_unlock_all(window);
	MPI_Win_free(&window);
}

CASE(ordered_by_a_message)
{
	open_window();
	MPI_Win_lock_all(0, window);
	if (rank == 2 && !wrong)
		MPI_Recv(in, 1, MPI_INT, 1, 0, comm, IGNORE);
	if (rank > 0)
		MPI_Put(out, 1, MPI_INT, 0, 0, 1, MPI_INT, window); // warning: window_conflict
	MPI_Win_unlock_all(window);
	if (rank == 1 && !wrong)
		MPI_Send(out, 1, MPI_INT, 2, 0, comm);
	MPI_Win_free(&window);
}

/* Rank 2 learns from a flag in its own window that rank 1 is done, and rank 0 from one in rank 2's. */
CASE(ordered_by_flags)
{
	int one = 1, flag = 0;
	memory[8] = memory[9] = 0;
	open_window();
	MPI_Win_lock_all(0, window);
	while (rank == 2 && !*(volatile int *)&memory[8]) {
		MPI_Get(in, 1, MPI_INT, 1, 15, 1, MPI_INT, window);
		MPI_Win_flush(1, window);
	}
	while (rank == 0 && !flag) {
		MPI_Fetch_and_op(NULL, &flag, MPI_INT, 2, 9, MPI_NO_OP, window);
		MPI_Win_flush(2, window);
	}
	MPI_Put(out, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
	MPI_Win_flush(1, window);
	if (rank > 0)
		MPI_Accumulate(&one, 1, MPI_INT, 2, 7 + rank, 1, MPI_INT, MPI_REPLACE, window);
	MPI_Win_unlock_all(window);
	MPI_Win_free(&window);
}

CASE(one_exposure)
{
	open_window();
	MPI_Group group = rank == 0 ? group_of(2, (int[]){1, 2}) : group_of(1, (int[]){0});
	for (int round = 0; round < 3; round++) {
		if (rank == 0) {
			MPI_Win_post(group, wrong && round == 2 ? MPI_MODE_NOPUT : 0, window);
			MPI_Win_wait(window);
			continue;
		}
		MPI_Win_start(group, 0, window);
		if (round < 2)
			MPI_Put(out, 1, MPI_INT, 0, EITHER(0, (rank + round) % 2), 1, MPI_INT, window); // warning: window_conflict
		else
			MPI_Accumulate(out, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window); // error: epoch
		MPI_Win_complete(window);
	}
	MPI_Group_free(&group);
	MPI_Win_free(&window);
}

CASE(window_as_a_buffer)
{
	open_window();
	MPI_Win_fence(0, window);
	MPI_Put(memory + EITHER(0, 1), 1, MPI_INT, next, 0, 1, MPI_INT, window); // warning: window_conflict
	MPI_Win_fence(0, window);
	MPI_Put(out, 1, MPI_INT, next, 2, 1, MPI_INT, window);
	MPI_Sendrecv(out, 1, MPI_INT, next, 0, memory + EITHER(2, 3), 1, MPI_INT, previous, 0, comm, IGNORE); // warning: window_conflict
	MPI_Win_fence(0, window);
	/* The message that has read the cell is what lets the put begin. */
	if (rank == 0)
		MPI_Send(memory, 1, MPI_INT, 1, 0, comm);
	if (rank == 1) {
		MPI_Recv(in, 1, MPI_INT, 0, 0, comm, IGNORE);
		MPI_Put(out, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
	}
	MPI_Win_fence(0, window);
	MPI_Bcast(memory, 16, MPI_INT, 0, comm);
	MPI_Win_free(&window);
}

/* A buffer counts only as far as the call fills it. */
CASE(buffers_that_are_not_filled)
{
	open_window();
	MPI_Win_fence(0, window);
	if (rank == 1) {
		MPI_Put(out, 1, MPI_INT, 0, 4, 1, MPI_INT, window);
		MPI_Put(out, 1, MPI_INT, 2, EITHER(3, 4), 1, MPI_INT, window);
		MPI_Send(out, EITHER(5, 4), MPI_INT, 0, 0, comm);
	}
	if (rank == 0)
		MPI_Recv(memory, 16, MPI_INT, 1, 0, comm, IGNORE); // warning: window_conflict
	if (rank == 2)
		MPI_Get(memory, 16, MPI_INT, 1, 0, 4, MPI_INT, window); // warning: window_conflict
	MPI_Win_fence(0, window);
	MPI_Win_free(&window);
}

/* A collective in place leaves the rank's own share alone. */
CASE(own_share_in_place)
{
	open_window();
	MPI_Win_fence(0, window);
	MPI_Get(in, 1, MPI_INT, next, EITHER(rank, next), 1, MPI_INT, window);
	MPI_Allgather(MPI_IN_PLACE, 1, MPI_INT, memory, 1, MPI_INT, comm); // warning: window_conflict
	MPI_Win_fence(0, window);
	if (rank == 0)
		MPI_Put(out, 1, MPI_INT, 1, 1, 1, MPI_INT, window);
	MPI_Gather(rank == 1 ? MPI_IN_PLACE : in, 1, MPI_INT, memory, 1, MPI_INT, 1, comm);
	MPI_Scatter(memory, 1, MPI_INT, rank == 1 ? MPI_IN_PLACE : in, 1, MPI_INT, 1, comm);
	MPI_Gatherv(rank == 1 ? MPI_IN_PLACE : in, 1, MPI_INT, memory, (int[]){1, 1, 1}, (int[]){0, 1, 2}, MPI_INT, 1, comm);
	MPI_Win_fence(0, window);
	MPI_Win_free(&window);
}

CASE(columns)
{
	MPI_Datatype column;
	MPI_Type_vector(4, 1, 4, MPI_INT, &column);
	MPI_Type_commit(&column);
	open_window();
	MPI_Win_fence(0, window);
	MPI_Put(out, 4, MPI_INT, 0, EITHER(0, rank), 1, column, window); // warning: window_conflict
	MPI_Win_fence(0, window);
	MPI_Win_free(&window);
	MPI_Type_free(&column);
}

CASE(atomic_on_other_elements)
{
	MPI_Datatype type = wrong && rank == 1 ? MPI_FLOAT : MPI_INT;
	MPI_Win_create(memory, sizeof memory, 1, MPI_INFO_NULL, comm, &window);
	MPI_Win_fence(0, window);
	MPI_Accumulate(out, 1, type, 0, 0, 1, type, MPI_SUM, window); // warning: window_conflict
	MPI_Accumulate(out, 2, MPI_INT, 1, EITHER(2, 4) * rank, 2, MPI_INT, MPI_SUM, window); // warning: window_conflict
	MPI_Win_fence(0, window);
	MPI_Win_free(&window);
}

CASE(comparand_changed)
{
	int expected[2] = {0};
	open_window();
	MPI_Win_lock_all(0, window);
	MPI_Compare_and_swap(out, expected, in, MPI_INT, next, 0, window); // error: buffer_changed
	expected[EITHER(0, 1)] = 1;
	MPI_Win_unlock_all(window);
	MPI_Win_free(&window);
}

CASE(unchecked_on_one_side)
{
	open_window();
	MPI_Group origin = group_of(1, &previous), target = group_of(1, &next);
	MPI_Win_post(origin, EITHER(0, MPI_MODE_NOCHECK), window);
	MPI_Barrier(comm);
	MPI_Win_start(target, MPI_MODE_NOCHECK, window); // error: epoch
	MPI_Win_complete(window);
	MPI_Win_wait(window);
	MPI_Group_free(&origin);
	MPI_Group_free(&target);
	MPI_Win_free(&window);
}

CASE(never_attached)
{
	MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window);
	MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
	MPI_Win_attach(window, memory, sizeof memory);
	MPI_Win_detach(window, EITHER(out, memory)); // error: invalid_argument
	MPI_Win_free(&window);
}

/* Only a library that fetches at once shows it, as both do from the rank's own window. */
CASE(store_into_a_pending_get)
{
	int cells[2] = {-1, -1};
	open_window();
	MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window);
	MPI_Get(cells, 1, MPI_INT, rank, 15, 1, MPI_INT, window); // error: buffer_changed
	cells[EITHER(0, 1)] = 7;
	MPI_Win_unlock(rank, window);
	MPI_Win_free(&window);
}

CASE(locks_kept_during_a_collective)
{
	open_window();
	if (rank < 2)
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, EITHER(2, rank), MPI_MODE_NOCHECK, window); // error: epoch
	MPI_Barrier(comm);
	if (rank < 2)
		MPI_Win_unlock(EITHER(2, rank), window);
	MPI_Win_free(&window);
}

CASE(memory_freed_early)
{
	int *cells = calloc(64, sizeof *cells);
	MPI_Win_create(cells, 64 * sizeof *cells, sizeof *cells, MPI_INFO_NULL, comm, &window);
	if (wrong)
		free(cells); // warning: window_memory
	MPI_Win_fence(0, window); // error: window_memory
	MPI_Win_free(&window);
	if (!wrong)
		free(cells);
}

static void expose_the_stack(void)
{
	int local[256];
	MPI_Win_create(EITHER(local, memory), sizeof memory, 1, MPI_INFO_NULL, comm, &window);
}

CASE(memory_out_of_scope)
{
	expose_the_stack();
	MPI_Win_free(&window); // warning: window_memory
}
