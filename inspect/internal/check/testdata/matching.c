/* Faults that take two ranks to see, and that the job survives. For 3 ranks. */
#include "cases.h"

static MPI_Datatype pair_of(MPI_Datatype first, MPI_Datatype second)
{
	MPI_Datatype type;
	MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){first, second}, &type);
	MPI_Type_commit(&type);
	return type;
}

CASE(types)
{
	if (rank == 0) {
		for (int tag = 0; tag < 4; tag++)
			MPI_Send(out, 2, MPI_INT, 1, tag, comm);
	} else if (rank == 1) {
		MPI_Recv(in, 2, EITHER(MPI_FLOAT, MPI_INT), 0, 0, comm, IGNORE); // error: type_mismatch
		MPI_Recv(in, 9, EITHER(MPI_UNSIGNED, MPI_INT), MPI_ANY_SOURCE, MPI_ANY_TAG, comm, IGNORE); // error: type_mismatch
		MPI_Recv(in, 8, EITHER(MPI_BYTE, MPI_PACKED), 0, 2, comm, IGNORE); // warning: type_mismatch
		MPI_Recv(in, EITHER(1, 3), MPI_INT, 0, 3, comm, IGNORE); // error: size_mismatch
	}
}

CASE(structures)
{
	MPI_Datatype type = rank == 1 && wrong ? pair_of(MPI_DOUBLE, MPI_INT) : pair_of(MPI_INT, MPI_DOUBLE);
	MPI_Request request;
	if (rank == 0)
		MPI_Send(out, 3, type, 1, 0, comm);
	if (rank == 1) {
		MPI_Irecv(in, 3, type, 0, 0, comm, &request); // error: type_mismatch
		MPI_Wait(&request, IGNORE);
	}
	MPI_Type_free(&type);
}

CASE(matched_probe)
{
	MPI_Message message;
	if (rank == 0)
		MPI_Send(out, 2, MPI_INT, 1, 0, comm);
	if (rank == 1) {
		MPI_Mprobe(MPI_ANY_SOURCE, 0, comm, &message, IGNORE);
		MPI_Mrecv(in, 2, EITHER(MPI_FLOAT, MPI_INT), &message, IGNORE); // error: type_mismatch
	}

	MPI_Request request;
	if (rank == 0)
		MPI_Send(out, 2, MPI_INT, 1, 0, comm);
	if (rank == 1) {
		MPI_Mprobe(0, 0, comm, &message, IGNORE);
		MPI_Imrecv(in, 2, EITHER(MPI_FLOAT, MPI_INT), &message, &request); // error: type_mismatch
		MPI_Wait(&request, IGNORE);
	}
}

/* One wrong round in the middle of a long loop. */
CASE(late_in_a_loop)
{
	for (int round = 0; round < 2000 && rank < 2; round++) {
		MPI_Datatype type = wrong && round == 1800 && rank == 1 ? MPI_FLOAT : MPI_INT;
		if (rank == 0)
			MPI_Send(out, 1, type, 1, 0, comm);
		else
			MPI_Recv(in, 1, type, 0, 0, comm, IGNORE); // error: type_mismatch
	}
}

/* The same where the tags count the rounds, with requests, and with a fault that only the rank itself can see. */
CASE(late_in_a_counting_loop)
{
	MPI_Request request;
	for (int round = 0; round < 2000 && rank < 2; round++) {
		MPI_Datatype type = wrong && round == 1800 ? MPI_FLOAT : MPI_INT;
		if (rank == 0)
			MPI_Isend(out + round % 8, 1, MPI_INT, 1, 5 + round % 300, comm, &request); // error: buffer_changed
		else
			MPI_Irecv(in + round % 8, 1, type, 0, 5 + round % 300, comm, &request); // error: type_mismatch
		if (wrong && round == 1500)
			out[round % 8]++;
		MPI_Wait(&request, IGNORE);
	}
}

/* The wildcard alternates between the two senders' messages. */
CASE(late_in_a_loop_with_wildcards)
{
	for (int round = 0; round < 300; round++) {
		if (rank > 0)
			MPI_Send(out, 1, wrong && round == 250 && rank == 1 ? MPI_FLOAT : MPI_INT, 0, round, comm);
		for (volatile int i = 0; i < 2 && rank == 0; i++)
			MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, IGNORE); // error: type_mismatch
	}
}

/* The last send repeats the others, but its buffer is no longer free. */
CASE(repeated_call)
{
	MPI_Request request = MPI_REQUEST_NULL;
	for (volatile int round = 0; round < 3; round++) {
		if (rank == 0 && round == 2)
			MPI_Irecv(out + EITHER(0, 1), 1, MPI_INT, 1, 2, comm, &request);
		if (rank == 0)
			MPI_Send(out, 1, MPI_INT, 1, 1, comm); // error: buffer_overlap
		if (rank == 1)
			MPI_Recv(in, 1, MPI_INT, 0, 1, comm, IGNORE);
	}
	if (rank == 1)
		MPI_Send(in, 1, MPI_INT, 0, 2, comm);
	MPI_Wait(&request, IGNORE);
}

CASE(head_to_head)
{
	if (rank == 1 && !wrong)
		MPI_Recv(in, 1, MPI_INT, 0, 0, comm, IGNORE);
	if (rank < 2)
		MPI_Send(out, 1, MPI_INT, 1 - rank, 0, comm); // error: potential_deadlock
	if (rank == 0 || (rank == 1 && wrong))
		MPI_Recv(in, 1, MPI_INT, 1 - rank, 0, comm, IGNORE);
}

CASE(tags_out_of_order)
{
	if (rank == 0) {
		MPI_Send(out, 1, MPI_INT, 2, 1, comm); // error: potential_deadlock
		MPI_Send(out, 1, MPI_INT, 2, 2, comm);
	} else if (rank == 2) {
		MPI_Recv(in, 1, MPI_INT, 0, EITHER(2, 1), comm, IGNORE);
		MPI_Recv(in, 1, MPI_INT, 0, EITHER(1, 2), comm, IGNORE);
	}
}

CASE(broadcast_taken_to_return_early)
{
	if (rank == 1 && wrong)
		MPI_Recv(in, 1, MPI_INT, 0, 0, comm, IGNORE);
	MPI_Bcast(in, 1, MPI_INT, 0, comm); // error: potential_deadlock
	if (rank == 0)
		MPI_Send(out, 1, MPI_INT, 1, 0, comm);
	if (rank == 1 && !wrong)
		MPI_Recv(in, 1, MPI_INT, 0, 0, comm, IGNORE);
}

CASE(ready_too_early)
{
	MPI_Request request = MPI_REQUEST_NULL;
	if (rank == 1 && !wrong)
		MPI_Irecv(in, 1, MPI_INT, 0, 0, comm, &request);
	if (rank == 0 && wrong)
		MPI_Rsend(out, 1, MPI_INT, 1, 0, comm); // error: ready_send
	MPI_Barrier(comm);
	if (rank == 0 && !wrong)
		MPI_Rsend(out, 1, MPI_INT, 1, 0, comm);
	if (rank == 1 && wrong)
		MPI_Irecv(in, 1, MPI_INT, 0, 0, comm, &request);
	MPI_Wait(&request, IGNORE);
}

CASE(nonblocking_ready_too_early)
{
	MPI_Request request = MPI_REQUEST_NULL;
	if (rank == 1)
		wrong ? MPI_Barrier(comm) : MPI_Irecv(in, 1, MPI_INT, 0, 0, comm, &request);
	if (!wrong)
		MPI_Barrier(comm);
	if (rank == 0)
		MPI_Irsend(out, 1, MPI_INT, 1, 0, comm, &request); // error: ready_send
	MPI_Wait(&request, IGNORE);
	if (wrong)
		rank == 1 ? MPI_Recv(in, 1, MPI_INT, 0, 0, comm, IGNORE) : MPI_Barrier(comm);
}

CASE(collectives)
{
	bool odd = wrong && rank == 1;
	MPI_Allreduce(out, in, 1, MPI_INT, odd ? MPI_MAX : MPI_SUM, comm); // error: collective_mismatch
	MPI_Allreduce(out, in, 1, odd ? MPI_FLOAT : MPI_INT, MPI_SUM, comm); // error: type_mismatch
	MPI_Allreduce(odd ? MPI_IN_PLACE : out, in, 1, MPI_INT, MPI_SUM, comm); // warning: collective_mismatch
	MPI_Gather(out, odd ? 1 : 2, MPI_INT, in, 2, MPI_INT, 0, comm); // error: size_mismatch
	MPI_Gatherv(out, odd ? 1 : 2, MPI_INT, in, (int[]){2, 2, 2}, (int[]){0, 2, 4}, MPI_INT, 0, comm); // error: size_mismatch
	int ones[] = {1, 1, 1}, places[] = {0, 1, 2};
	MPI_Alltoallv(out, ones, places, odd ? MPI_FLOAT : MPI_INT, in, ones, places, MPI_INT, comm); // error: type_mismatch
}

CASE(pending_shares)
{
	int ones[] = {1, 1, 1}, places[] = {0, 1, 2}, spaced[] = {0, 2, 4};
	MPI_Request requests[2];
	MPI_Ialltoallv(out, ones, places, MPI_INT, in, ones, places, MPI_INT, comm, &requests[0]); // error: buffer_changed
	out[EITHER(2, 3)]++;
	MPI_Iallgatherv(out + 8, 1, MPI_INT, in + EITHER(2, 3), ones, places, MPI_INT, comm, &requests[1]); // error: buffer_overlap
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);

	MPI_Iscatterv(out, ones, spaced, MPI_INT, in, 1, MPI_INT, 0, comm, &requests[0]); // error: buffer_changed
	out[EITHER(0, 1)]++;
	MPI_Wait(&requests[0], IGNORE);
}

static void add(void *a, void *b, int *count, MPI_Datatype *type) { (void)count, (void)type, *(int *)b += *(int *)a; }
static void multiply(void *a, void *b, int *count, MPI_Datatype *type) { (void)count, (void)type, *(int *)b *= *(int *)a; }

CASE(user_operations)
{
	MPI_Op ops[2];
	bool odd = wrong && rank == 1;
	MPI_Op_create(odd ? multiply : add, true, &ops[0]);
	MPI_Op_create(add, !odd, &ops[1]);
	MPI_Allreduce(out, in, 1, MPI_INT, ops[0], comm); // warning: collective_mismatch
	MPI_Scan(out, in, 1, MPI_INT, ops[1], comm); // error: collective_mismatch
	MPI_Op_free(&ops[0]);
	MPI_Op_free(&ops[1]);
}

CASE(neighbours)
{
	MPI_Comm ring, graph;
	bool odd = wrong && rank == 1;
	MPI_Cart_create(comm, 1, &size, (int[]){1}, 0, &ring);
	MPI_Neighbor_allgather(out, 1, odd ? MPI_FLOAT : MPI_INT, in, 1, MPI_INT, ring); // error: type_mismatch
	MPI_Neighbor_alltoallv(out, (int[]){1, 2}, (int[]){0, 1}, MPI_INT, in, (int[]){2, 1 + odd}, (int[]){0, 2}, MPI_INT, ring); // error: size_mismatch
	MPI_Neighbor_alltoall(out, 1, MPI_INT, EITHER(out + 1, in), 1, MPI_INT, ring); // error: buffer_overlap
	MPI_Comm_free(&ring);
	MPI_Dist_graph_create_adjacent(comm, !odd, &previous, MPI_UNWEIGHTED, 1, &next, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph); // error: collective_mismatch
	MPI_Comm_free(&graph);
}

static MPI_Win open_window(void)
{
	static int memory[16];
	MPI_Win window;
	MPI_Win_create(memory, sizeof memory, sizeof *memory, MPI_INFO_NULL, comm, &window);
	MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
	return window;
}

CASE(transfers)
{
	MPI_Win window = open_window();
	MPI_Win_fence(0, window);
	MPI_Put(out, 1, EITHER(MPI_FLOAT, MPI_INT), next, 0, 1, MPI_INT, window); // error: type_mismatch
	MPI_Put(out + 8, 1, MPI_INT, 0, EITHER(4, 4 + rank), 1, MPI_INT, window); // warning: window_conflict, error: buffer_changed
	out[EITHER(8, 9)]++;
	MPI_Get(in, 2, MPI_INT, next, 10, 2, MPI_INT, window);
	MPI_Get(in + EITHER(1, 2), 2, MPI_INT, next, 12, 2, MPI_INT, window); // error: buffer_overlap
	MPI_Win_fence(0, window);
	MPI_Win_free(&window);
}

CASE(unordered_transfers)
{
	MPI_Win window = open_window();
	MPI_Request request;
	MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, window);
	MPI_Put(out, 2, MPI_INT, next, 0, 2, MPI_INT, window);
	if (!wrong)
		MPI_Win_flush(next, window);
	MPI_Get(in, 1, MPI_INT, next, 1, 1, MPI_INT, window); // warning: window_conflict
	MPI_Rget(in + 1, 1, MPI_INT, next, 2, 1, MPI_INT, window, &request);
	MPI_Wait(&request, IGNORE);
	MPI_Accumulate(out, 1, MPI_INT, next, 2, 1, MPI_INT, MPI_REPLACE, window);
	MPI_Accumulate(out, 1, MPI_INT, next, 2, 1, MPI_INT, MPI_SUM, window);
	MPI_Win_unlock(next, window);
	MPI_Barrier(comm);

	MPI_Win_fence(0, window);
	MPI_Accumulate(out, 1, MPI_INT, 0, 0, 1, MPI_INT, wrong && rank == 1 ? MPI_PROD : MPI_SUM, window); // warning: window_conflict
	MPI_Win_fence(rank == EITHER(0, 1) ? MPI_MODE_NOPUT : 0, window);
	MPI_Put(out, 1, MPI_INT, 0, rank, 1, MPI_INT, window); // error: epoch
	MPI_Get(in, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
	MPI_Win_fence(0, window);
	MPI_Win_free(&window);
}

CASE(window_arguments)
{
	MPI_Win window = open_window();
	MPI_Win_lock_all(0, window);
	MPI_Put(out, 1, MPI_INT, EITHER(size, MPI_PROC_NULL), 0, 1, MPI_INT, window); // error: invalid_rank
	MPI_Accumulate(out, 1, MPI_INT, next, 0, 1, MPI_INT, EITHER(MPI_NO_OP, MPI_SUM), window); // error: invalid_op
	MPI_Win_unlock_all(window);
	MPI_Win_free(&window);
}

CASE(epochs)
{
	MPI_Win window = open_window();
	if (!wrong)
		MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window);
	MPI_Get(in, 1, MPI_INT, next, 0, 1, MPI_INT, window); // error: epoch
	MPI_Win_flush(next, window); // error: epoch
	MPI_Win_unlock(next, window); // error: epoch
	if (wrong) {
		MPI_Win_complete(window); // error: epoch
		MPI_Win_wait(window); // error: epoch
	}
	MPI_Barrier(comm);
	MPI_Win_free(&window);
}

CASE(assertions)
{
	MPI_Win window = open_window();
	MPI_Win_fence(0, window);
	MPI_Put(out, 1, MPI_INT, next, 0, 1, MPI_INT, window);
	MPI_Win_fence(EITHER(MPI_MODE_NOPRECEDE, 0), window); // error: epoch
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
	if (wrong)
		MPI_Win_attach(window, in, sizeof in); // error: wrong_window
	MPI_Win_free(&window);
}

CASE(groups_in_another_order)
{
	MPI_Group all, part;
	MPI_Comm made;
	bool swapped = wrong && rank == 1;
	MPI_Comm_group(comm, &all);
	MPI_Group_incl(all, 2, (int[]){swapped, !swapped}, &part);
	MPI_Comm_create(comm, part, &made); // error: collective_mismatch
	if (made != MPI_COMM_NULL)
		MPI_Comm_free(&made);
	MPI_Group_free(&part);
	MPI_Group_free(&all);
}

CASE(grids)
{
	MPI_Comm grid;
	MPI_Cart_create(comm, 1, &size, (int[]){wrong && rank == 1}, 0, &grid); // error: collective_mismatch
	MPI_Comm_free(&grid);
}

/* Last, since MPI may hand what is left over to the next communicator. */
CASE(left_over)
{
	MPI_Comm other;
	MPI_Comm_dup(comm, &other);
	if (rank == 0)
		MPI_Send(out, 1, MPI_INT, 1, 77, comm); // error: unreceived_message
	if (rank == 1 && !wrong)
		MPI_Recv(in, 1, MPI_INT, 0, 77, comm, IGNORE);
	if (rank == 0 || !wrong)
		MPI_Bcast(in, 1, MPI_INT, 0, other); // error: collective_missing
	MPI_Comm_free(&other);
}
