/* Faults that end or hang the job, to be run one at a time. For 2 ranks or more. */
#include "cases.h"

#include <pthread.h>
#include <sys/mman.h>

CASE(receives_first)
{
	if (rank == 0 && !wrong)
		MPI_Send(out, 1, MPI_INT, next, 7, comm);
	MPI_Recv(in, 1, MPI_INT, previous, 7, comm, IGNORE); // error: deadlock
	if (rank != 0 || wrong)
		MPI_Send(out, 1, MPI_INT, next, 7, comm);
}

CASE(wrong_tag)
{
	MPI_Request requests[2];
	MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 1, comm, &requests[0]);
	MPI_Irecv(in + 1, 1, MPI_INT, MPI_ANY_SOURCE, 1, comm, &requests[1]);
	MPI_Send(out, 1, MPI_INT, next, 1, comm);
	MPI_Send(out, 1, MPI_INT, next, wrong && rank == 0 ? 2 : 1, comm); // note: unreceived_message
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); // error: deadlock
}

CASE(sender_has_finished)
{
	if (rank == 0 && !wrong)
		MPI_Send(out, 1, MPI_INT, 1, 0, comm);
	if (rank == 1)
		MPI_Probe(0, 0, comm, IGNORE); // error: deadlock
	if (rank == 1)
		MPI_Recv(in, 1, MPI_INT, 0, 0, comm, IGNORE);
}

CASE(different_roots)
{
	MPI_Bcast(in, 1, MPI_INT, EITHER(next, 0), comm); // error: collective_mismatch, error: deadlock
	MPI_Barrier(comm);
}

CASE(different_order)
{
	MPI_Request request = MPI_REQUEST_NULL;
	EITHER(rank == 0, true) ? MPI_Ibarrier(comm, &request) : MPI_Barrier(comm), MPI_Wait(&request, IGNORE); // error: collective_mismatch, error: deadlock
}

CASE(group_with_two_tags)
{
	MPI_Group all;
	MPI_Comm made;
	MPI_Comm_group(comm, &all);
	MPI_Comm_create_group(comm, all, EITHER(rank, 5), &made); // error: deadlock
	MPI_Comm_free(&made);
	MPI_Group_free(&all);
}

/* On 3 ranks, the wrong remote leader is one that waits for its own. */
CASE(wrong_remote_leader)
{
	MPI_Comm part, both;
	MPI_Comm_split(comm, rank > 0, rank, &part);
	MPI_Intercomm_create(part, 0, comm, rank ? 0 : EITHER(2, 1), 5, &both); // error: deadlock
	MPI_Comm_free(&both);
	MPI_Comm_free(&part);
}

CASE(merged_in_no_order)
{
	MPI_Comm part, both, merged;
	MPI_Comm_split(comm, rank > 0, rank, &part);
	MPI_Intercomm_create(part, 0, comm, rank == 0, 5, &both);
	MPI_Intercomm_merge(both, EITHER(rank == 1, rank > 0), &merged); // error: collective_mismatch
	MPI_Comm_free(&merged);
	MPI_Comm_free(&both);
	MPI_Comm_free(&part);
}

CASE(unfinished_duplicate)
{
	MPI_Comm copy;
	MPI_Request request;
	MPI_Comm_idup(comm, &copy, &request);
	if (!wrong)
		MPI_Wait(&request, IGNORE);
	MPI_Comm_size(copy, in); // error: invalid_handle
	MPI_Wait(&request, IGNORE);
	MPI_Comm_free(&copy);
}

CASE(ignored_status)
{
	MPI_Status status;
	MPI_Recv(in, 1, MPI_INT, MPI_PROC_NULL, 0, comm, &status);
	MPI_Get_count(EITHER(IGNORE, &status), MPI_INT, in); // error: null_pointer
}

CASE(offset_in_a_dynamic_window)
{
	MPI_Win window;
	MPI_Aint address;
	MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window);
	MPI_Win_attach(window, in, sizeof in);
	MPI_Get_address(in, &address);
	MPI_Bcast(&address, 1, MPI_AINT, 0, comm);
	MPI_Win_fence(0, window);
	if (rank == 1)
		MPI_Put(out, 1, MPI_INT, 0, EITHER(8, address + 8), 1, MPI_INT, window); // error: window_range
	MPI_Win_fence(0, window);
	MPI_Win_detach(window, in);
	MPI_Win_free(&window);
}

CASE(different_subgrids)
{
	MPI_Comm grid, part;
	MPI_Cart_create(comm, 2, (int[]){size, 1}, (int[]){0, 0}, 0, &grid);
	MPI_Cart_sub(grid, (int[]){1, EITHER(rank, 1 + rank)}, &part); // error: collective_mismatch
	MPI_Comm_free(&part);
	MPI_Comm_free(&grid);
}

CASE(post_without_start)
{
	MPI_Win window;
	MPI_Group all, one;
	MPI_Win_create(in, sizeof in, 1, MPI_INFO_NULL, comm, &window);
	MPI_Comm_group(comm, &all);
	MPI_Group_incl(all, 1, &next, &one);
	MPI_Win_post(wrong ? one : all, 0, window);
	if (!wrong) {
		MPI_Win_start(all, 0, window);
		MPI_Put(out, 1, MPI_INT, next, 0, 1, MPI_INT, window);
		MPI_Win_complete(window);
	}
	MPI_Win_wait(window); // error: deadlock
	MPI_Group_free(&one);
	MPI_Group_free(&all);
	MPI_Win_free(&window);
}

/* Rank 1 cannot have the lock until rank 0 has the message, and the reverse. */
CASE(lock_never_released)
{
	MPI_Win window;
	MPI_Win_create(in, sizeof in, 1, MPI_INFO_NULL, comm, &window);
	if (rank == 0) {
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
		MPI_Send(out, 1, MPI_INT, 1, 0, comm);
		if (wrong)
			MPI_Recv(out, 1, MPI_INT, 1, 0, comm, IGNORE); // error: deadlock
		usleep(600000);
		MPI_Win_unlock(0, window);
	} else if (rank == 1) {
		MPI_Recv(out, 1, MPI_INT, 0, 0, comm, IGNORE);
		MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
		MPI_Get(out, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
		MPI_Win_unlock(0, window);
		if (wrong)
			MPI_Send(out, 1, MPI_INT, 0, 0, comm);
	}
	MPI_Win_free(&window);
}

/* The right one gives up after long enough to be suspected. */
CASE(polling)
{
	MPI_Request request;
	int found = false;
	double end = MPI_Wtime() + EITHER(1000, 2);
	if (rank == 0) {
		MPI_Irecv(in, 1, MPI_INT, 1, 0, comm, &request);
		while (!found && MPI_Wtime() < end && usleep(1000) == 0)
			MPI_Test(&request, &found, IGNORE); // warning: suspected_deadlock
		MPI_Send(out, 1, MPI_INT, 1, 0, comm);
		MPI_Wait(&request, IGNORE);
	} else if (rank == 1) {
		while (!found && usleep(1000) == 0)
			MPI_Iprobe(0, 0, comm, &found, IGNORE);
		MPI_Recv(in, 1, MPI_INT, 0, 0, comm, IGNORE);
		MPI_Send(out, 1, MPI_INT, 0, 0, comm);
	}
}

CASE(lone_collective_write)
{
	MPI_File file;
	MPI_File_open(comm, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
	if (rank == 0 || !wrong)
		MPI_File_write_all(file, out, 1, MPI_INT, IGNORE);
	MPI_File_close(&file);
}

CASE(truncation)
{
	if (rank == 0)
		MPI_Send(out, 4, MPI_INT, 1, 0, comm);
	if (rank == 1)
		MPI_Recv(in, EITHER(2, 4), MPI_INT, MPI_ANY_SOURCE, 0, comm, IGNORE); // error: size_mismatch, error: mpi_error
	MPI_Barrier(comm);
}

CASE(truncated_match)
{
	MPI_Message message;
	if (rank == 0)
		MPI_Send(out, 4, MPI_INT, 1, 0, comm);
	if (rank == 1) {
		MPI_Mprobe(0, 0, comm, &message, IGNORE);
		MPI_Mrecv(in, EITHER(2, 4), MPI_INT, &message, IGNORE); // error: size_mismatch
	}
	MPI_Barrier(comm);
}

CASE(freed_datatype)
{
	MPI_Datatype type, copy;
	MPI_Type_contiguous(2, MPI_INT, &type);
	MPI_Type_commit(&type);
	copy = type;
	if (wrong)
		MPI_Type_free(&type);
	MPI_Send(out, 1, copy, MPI_PROC_NULL, 0, comm); // error: freed_handle
	if (wrong)
		MPI_Abort(comm, 0);
	MPI_Type_free(&type);
}

CASE(outside_the_window)
{
	MPI_Win window;
	MPI_Win_create(in, 4 * sizeof *in, sizeof *in, MPI_INFO_NULL, comm, &window);
	MPI_Win_fence(0, window);
	MPI_Put(out, 2, MPI_INT, next, EITHER(3, 2), 2, MPI_INT, window); // error: window_range
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
	MPI_Win_free(&window);
}

CASE(wrapped_displacement)
{
	int counts[64] = {EITHER(1 << 30, 1), 1}, displacements[64] = {EITHER(1 << 30, 0)};
	displacements[1] = (unsigned)displacements[0] + counts[0];
	MPI_Gatherv(rank ? out : MPI_IN_PLACE, rank < 2, MPI_INT, in, counts, displacements, MPI_INT, 0, comm); // error: int_overflow
}

CASE(second_init)
{
	if (wrong)
		MPI_Init(NULL, NULL); // error: init_twice
}

CASE(freed_while_locked)
{
	MPI_Win window;
	MPI_Win_create(in, sizeof in, 1, MPI_INFO_NULL, comm, &window);
	MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window);
	if (!wrong)
		MPI_Win_unlock(next, window);
	MPI_Win_free(&window); // error: epoch
}

CASE(stranger_in_the_group)
{
	MPI_Comm made;
	MPI_Group group;
	MPI_Comm_group(EITHER(comm, MPI_COMM_SELF), &group);
	MPI_Comm_create(MPI_COMM_SELF, group, &made); // error: invalid_group
	MPI_Comm_free(&made);
	MPI_Group_free(&group);
}

static void *ask_rank(void *unused)
{
	MPI_Comm_rank(comm, &in[0]); // error: thread_level
	return unused;
}

CASE(second_thread)
{
	pthread_t thread;
	if (!wrong)
		return;
	pthread_create(&thread, NULL, ask_rank, NULL);
	pthread_join(thread, NULL);
}

static void *receive_in_a_team(void *unused)
{
#pragma omp parallel num_threads(2)
#pragma omp master
	MPI_Recv(in, 1, MPI_INT, previous, 0, comm, IGNORE); // error: deadlock
	return unused;
}

/* One thread is in MPI, one at OpenMP's barrier, and one in pthread_join. */
CASE(idle_threads)
{
	pthread_t thread;
	if (!wrong)
		return;
	pthread_create(&thread, NULL, receive_in_a_team, NULL);
	pthread_join(thread, NULL);
}

CASE(one_request_twice)
{
	MPI_Request requests[2];
	MPI_Irecv(in, 1, MPI_INT, previous, 0, comm, &requests[0]);
	requests[1] = EITHER(requests[0], MPI_REQUEST_NULL);
	MPI_Send(out, 1, MPI_INT, next, 0, comm);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); // error: invalid_request
}

CASE(unmapped_buffer)
{
	MPI_Request request;
	int *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MPI_Isend(page, 1, MPI_INT, next, 0, comm, &request); // error: invalid_buffer
	MPI_Recv(in, 1, MPI_INT, previous, 0, comm, IGNORE);
	if (wrong)
		munmap(page, 4096);
	MPI_Wait(&request, IGNORE);
}

static __attribute__((noinline)) void update(volatile int *cell)
{
	*cell = 1; // error: crash
}

CASE(segmentation_fault)
{
	fprintf(stderr, "rank %d is updating\n", rank);
	MPI_Barrier(comm);
	update(wrong && rank == 1 ? (int *)(long)(8 * size) : in);
	MPI_Barrier(comm);
}

CASE(early_exit)
{
	MPI_Barrier(comm);
	if (wrong)
		exit(0); // error: missing_finalize
}

static void give_up(void *a, void *b, int *count, MPI_Datatype *type)
{
	(void)a, (void)b, (void)count, (void)type;
	if (wrong)
		exit(3);
}

CASE(exit_within_a_call)
{
	MPI_Op op;
	MPI_Op_create(give_up, true, &op);
	MPI_Reduce_local(out, in, 1, MPI_INT, op); // warning: job_failed
	MPI_Op_free(&op);
}

CASE(silent_exit)
{
	MPI_Barrier(comm);
	if (wrong)
		_exit(0);
}

/* Ranks are blocked for longer than --deadlock-after, but on a rank that is computing. */
CASE(slow_partner)
{
	if (rank == 0)
		usleep(1200000);
	MPI_Barrier(comm);
}
