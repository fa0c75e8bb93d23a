/* Programs that the standard allows, however odd. For 4 ranks. */
#define THREAD_LEVEL MPI_THREAD_MULTIPLE
#include "cases.h"

#include <pthread.h>
#include <ucontext.h>

CASE(nothing_to_transfer)
{
	MPI_Request requests[3];
	MPI_Status status;
	MPI_Sendrecv(NULL, 0, MPI_INT, next, 0, NULL, 0, MPI_DOUBLE, previous, 0, comm, IGNORE);
	MPI_Irecv(in, 4, MPI_INT, MPI_PROC_NULL, 0, comm, &requests[0]);
	MPI_Irecv(in, 4, MPI_INT, MPI_PROC_NULL, 0, comm, &requests[1]);
	requests[2] = MPI_REQUEST_NULL;
	MPI_Wait(&requests[1], IGNORE);
	MPI_Recv(NULL, 0, MPI_INT, MPI_PROC_NULL, MPI_ANY_TAG, comm, &status);
	REQUIRE(status.MPI_SOURCE == MPI_PROC_NULL);
	MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
	MPI_Waitall(0, requests, MPI_STATUSES_IGNORE);
	MPI_Bcast(NULL, 0, MPI_INT, 0, comm);
}

CASE(same_signature_by_other_means)
{
	MPI_Datatype column, two;
	MPI_Status status;
	int position = 0, count;
	char packed[64];
	MPI_Type_vector(4, 1, 4, MPI_INT, &column);
	MPI_Type_contiguous(3, MPI_2INT, &two);
	MPI_Type_commit(&column);
	MPI_Type_commit(&two);
	MPI_Sendrecv(out, 1, column, next, 0, in, 1, two, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
	MPI_Get_elements(&status, two, &count);
	REQUIRE(status.MPI_SOURCE == previous && status.MPI_TAG == 0);
	MPI_Barrier(comm);
	MPI_Pack(out, 4, MPI_INT, packed, sizeof packed, &position, comm);
	MPI_Sendrecv(packed, position, MPI_PACKED, next, 1, in, 1, column, previous, 1, comm, IGNORE);
	MPI_Bcast(in, rank ? 4 : 1, rank ? MPI_INT : column, 0, comm);
	MPI_Type_free(&column);
	MPI_Type_free(&two);
}

CASE(absolute_addresses)
{
	MPI_Aint addresses[2];
	MPI_Datatype type;
	double value = rank;
	in[0] = rank + 5;
	MPI_Get_address(in, &addresses[0]);
	MPI_Get_address(&value, &addresses[1]);
	MPI_Type_create_struct(2, (int[]){1, 1}, addresses, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &type);
	MPI_Type_commit(&type);
	MPI_Bcast(MPI_BOTTOM, 1, type, 1, comm);
	REQUIRE(in[0] == 6 && value == 1);
	MPI_Type_free(&type);
}

CASE(interleaved_buffers)
{
	MPI_Datatype column, narrow, face;
	MPI_Request requests[4];
	MPI_Type_vector(4, 1, 4, MPI_INT, &column);
	MPI_Type_create_resized(column, 0, sizeof(int), &narrow);
	MPI_Type_create_subarray(2, (int[]){4, 4}, (int[]){4, 1}, (int[]){0, 3}, MPI_ORDER_C, MPI_INT, &face);
	MPI_Type_commit(&column);
	MPI_Type_commit(&narrow);
	MPI_Type_commit(&face);
	MPI_Irecv(in, 1, column, previous, 0, comm, &requests[0]);
	MPI_Irecv(in, 1, face, next, 1, comm, &requests[1]);
	MPI_Issend(in + 1, 1, column, next, 0, comm, &requests[2]);
	MPI_Issend(in + 1, 1, column, previous, 1, comm, &requests[3]);
	MPI_Type_free(&column);
	MPI_Type_free(&face);
	in[2] = 9;
	MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
	MPI_Gather(out, 4, MPI_INT, in, 1, narrow, 0, comm);
	MPI_Gatherv(out, 4, MPI_INT, in, (int[]){1, 1, 1, 1}, (int[]){3, 2, 1, 0}, narrow, 0, comm);
	MPI_Type_free(&narrow);
}

CASE(significant_only_at_the_root)
{
	int root = 2, ones[] = {1, 1, 1, 1}, places[] = {-2, -1, 0, 1};
	bool here = rank == root;
	MPI_Datatype type = here ? MPI_INT : MPI_DATATYPE_NULL, leaf = here ? MPI_DATATYPE_NULL : MPI_INT;
	MPI_Gather(here ? MPI_IN_PLACE : out, here ? -1 : 1, leaf, here ? in : NULL, here ? 1 : -1, type, root, comm);
	MPI_Scatter(here ? out : NULL, here ? 1 : -1, type, here ? MPI_IN_PLACE : in, 1, leaf, root, comm);
	MPI_Gatherv(out, 1, MPI_INT, here ? in + 2 : NULL, here ? ones : NULL, here ? places : NULL, type, root, comm);
	MPI_Scatterv(out + 2, here ? ones : NULL, here ? places : NULL, type, in, 1, MPI_INT, root, comm);
	MPI_Reduce(here ? MPI_IN_PLACE : in, here ? in : NULL, 1, MPI_INT, MPI_SUM, root, comm);
	MPI_Reduce(in, here ? in + 1 : in, 1, MPI_INT, MPI_SUM, root, comm);
	MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 1, MPI_INT, comm);
	MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in + 2, ones, places, MPI_INT, comm);
	MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_DATATYPE_NULL, in + 2, ones, places, MPI_INT, comm);
	MPI_Reduce_scatter(MPI_IN_PLACE, in, (int[]){0, 2, 0, 1}, MPI_INT, MPI_SUM, comm);
	MPI_Reduce_scatter_block(out, in, 2, MPI_INT, MPI_SUM, comm);
	MPI_Exscan(&rank, in, 1, MPI_INT, MPI_SUM, comm);
	MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
	MPI_Alltoallw(out, ones, (int[]){0, 0, 0, 0}, types, in, ones, (int[]){0, 4, 8, 12}, types, comm);
}

CASE(intercommunicators)
{
	MPI_Comm side, bridge, copy, merged;
	bool alone = rank == 3;
	int own, peers;
	MPI_Comm_split(comm, alone, -rank, &side);
	MPI_Comm_rank(side, &own);
	MPI_Intercomm_create(side, 0, own ? MPI_COMM_NULL : comm, alone ? 2 : 3, 5, &bridge);
	MPI_Comm_remote_size(bridge, &peers);
	MPI_Comm_dup(bridge, &copy);
	for (int peer = 0; peer < peers; peer++)
		MPI_Sendrecv(&rank, 1, MPI_INT, peer, 0, in, 1, MPI_INT, peer, 0, copy, IGNORE);
	int root = alone ? 1 : own == 1 ? MPI_ROOT : MPI_PROC_NULL;
	MPI_Bcast(in, 2, MPI_INT, root, bridge);
	MPI_Gather(out, 2, MPI_INT, in, 2, MPI_INT, alone ? MPI_ROOT : 0, bridge);
	MPI_Gatherv(out, 1 + own, MPI_INT, in, (int[]){1, 2, 3}, (int[]){0, 1, 3}, MPI_INT, alone ? MPI_ROOT : 0, bridge);
	MPI_Reduce(out, in, 1, MPI_INT, MPI_SUM, root, bridge);
	MPI_Allgather(out, alone ? 3 : 1, MPI_INT, in, alone ? 1 : 3, MPI_INT, bridge);
	MPI_Intercomm_merge(bridge, alone, &merged);
	MPI_Allreduce(&rank, in, 1, MPI_INT, MPI_SUM, merged);
	REQUIRE(in[0] == 6);
	MPI_Comm_free(&merged);
	MPI_Comm_free(&copy);
	MPI_Comm_free(&bridge);
	MPI_Comm_free(&side);
}

CASE(cancelled_and_persistent)
{
	MPI_Request listener, plans[2];
	MPI_Status status;
	int cancelled;
	MPI_Irecv(in, 1, MPI_DOUBLE, previous, 0, comm, &listener);
	MPI_Cancel(&listener);
	MPI_Wait(&listener, &status);
	MPI_Test_cancelled(&status, &cancelled);
	REQUIRE(cancelled);
	MPI_Barrier(comm);
	MPI_Recv_init(in, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &plans[0]);
	MPI_Send_init(out, 1, MPI_INT, next, 0, comm, &plans[1]);
	MPI_Waitall(2, plans, MPI_STATUSES_IGNORE);
	for (out[0] = 0; out[0] < 3; out[0]++) {
		MPI_Startall(2, plans);
		MPI_Waitall(2, plans, MPI_STATUSES_IGNORE);
	}
	MPI_Request_free(&plans[0]);
	MPI_Request_free(&plans[1]);
	MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 9, comm, &listener);
	MPI_Cancel(&listener);
	MPI_Request_free(&listener);
}

/* Short sends complete at once, and all get the same handle. */
CASE(shared_request_handles)
{
	MPI_Request receives[4], sends[4], swapped;
	int index, done;
	for (int i = 0; i < 4; i++)
		MPI_Irecv(in + i, 1, MPI_INT, previous, i, comm, &receives[i]);
	for (int i = 0; i < 4; i++)
		MPI_Isend(out + i, 1, MPI_INT, next, i, comm, &sends[i]);
	swapped = sends[0], sends[0] = sends[3], sends[3] = swapped;
	MPI_Wait(&sends[0], IGNORE);
	out[3]++;
	MPI_Waitany(2, &sends[1], &index, IGNORE);
	out[1 + index]++;
	MPI_Request_free(&sends[3]);
	MPI_Waitall(4, sends, MPI_STATUSES_IGNORE);
	for (done = false; !done;)
		MPI_Request_get_status(receives[0], &done, IGNORE);
	MPI_Sendrecv_replace(in, 1, MPI_INT, next, 5, previous, 5, comm, IGNORE);
	for (int i = 3; i >= 0; i--)
		MPI_Wait(&receives[i], IGNORE);
	out[1] = out[2] = 0;
}

/* Rank 2's message may overtake rank 1's only because that one was buffered. */
static void chain_to_rank_0(void)
{
	if (rank == 1) {
		MPI_Send(out, 1, MPI_INT, 0, 0, comm);
		MPI_Send(out, 1, MPI_INT, 2, 0, comm);
	} else if (rank == 2) {
		MPI_Recv(in, 1, MPI_INT, 1, 0, comm, IGNORE);
		MPI_Send(out, 1, MPI_FLOAT, 0, 0, comm);
	}
}

CASE(order_left_to_chance)
{
	MPI_Status status;
	int found = false;
	chain_to_rank_0();
	if (rank != 0)
		return;
	for (double end = MPI_Wtime() + 2; !found && MPI_Wtime() < end; usleep(1000))
		MPI_Iprobe(2, 0, comm, &found, &status);
	for (int i = 0; i < 2; i++, found = false) {
		if (!found)
			MPI_Probe(MPI_ANY_SOURCE, 0, comm, &status);
		MPI_Recv(in, 1, status.MPI_SOURCE == 1 ? MPI_INT : MPI_FLOAT, status.MPI_SOURCE, 0, comm, IGNORE);
	}
}

CASE(buffered_head_to_head)
{
	static char room[1024];
	void *detached;
	int length, found = false;
	MPI_Message message;
	MPI_Request request;
	MPI_Buffer_attach(room, sizeof room);
	MPI_Bsend(out, 1, MPI_INT, next, 0, comm);
	MPI_Bsend(out, 1, MPI_FLOAT, next, 0, comm);
	while (!found)
		MPI_Improbe(previous, 0, comm, &found, &message, IGNORE);
	MPI_Recv(in, 1, MPI_FLOAT, previous, 0, comm, IGNORE);
	MPI_Imrecv(in, 1, MPI_INT, &message, &request);
	MPI_Wait(&request, IGNORE);
	MPI_Buffer_detach(&detached, &length);
}

/* The second start finds the first message still on its way. */
CASE(persistent_buffered_send)
{
	enum { COUNT = 100000 };
	static int room[3 * COUNT], large[COUNT];
	void *detached;
	int length;
	MPI_Request plan;
	MPI_Buffer_attach(room, sizeof room);
	MPI_Bsend_init(large, COUNT, MPI_INT, next, 0, comm, &plan);
	for (int i = 0; i < 2; i++) {
		MPI_Start(&plan);
		MPI_Wait(&plan, IGNORE);
	}
	MPI_Request_free(&plan);
	MPI_Barrier(comm);
	for (int i = 0; i < 2; i++)
		MPI_Recv(large, COUNT, MPI_INT, previous, 0, comm, IGNORE);
	MPI_Buffer_detach(&detached, &length);
}

CASE(nonblocking_collectives)
{
	MPI_Request requests[3];
	MPI_Comm copy;
	MPI_Iallreduce(&rank, in, 1, MPI_INT, MPI_SUM, comm, &requests[0]);
	MPI_Ibarrier(comm, &requests[1]);
	MPI_Comm_idup(comm, &copy, &requests[2]);
	for (int i = 0; i < 3; i++)
		MPI_Wait(&requests[(i + rank) % 3], IGNORE);
	MPI_Barrier(copy);
	MPI_Comm_free(&copy);
}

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

CASE(handles_shared_and_reused)
{
	MPI_Group first, second, none;
	MPI_Datatype inner, outer, found, real;
	MPI_Comm part;
	MPI_Aint no_address;
	MPI_Errhandler handler;
	int count;
	MPI_Comm_group(comm, &first);
	MPI_Comm_group(comm, &second);
	MPI_Group_difference(first, second, &none);
	MPI_Group_free(&first);
	MPI_Comm_create_group(comm, second, 0, &part);
	MPI_Group_free(&second);
	MPI_Group_free(&none);
	MPI_Type_contiguous(2, MPI_INT, &inner);
	MPI_Type_contiguous(2, inner, &outer);
	MPI_Type_free(&inner);
	MPI_Type_get_contents(outer, 1, 0, 1, &count, &no_address, &found);
	MPI_Type_free(&outer);
	MPI_Type_commit(&found);
	MPI_Type_dup(found, &outer);
	MPI_Bcast(in, rank ? 1 : 2, rank ? outer : MPI_INT, 0, part);
	MPI_Type_free(&found);
	MPI_Type_free(&outer);
	MPI_Type_create_f90_real(6, 30, &real);
	MPI_Allreduce(MPI_IN_PLACE, in, 1, real, MPI_MAX, part);
	MPI_Comm_get_errhandler(part, &handler);
	REQUIRE(handler == MPI_ERRORS_ARE_FATAL);
	MPI_Errhandler_free(&handler);
	MPI_Comm_free(&part);
}

static int close_library(MPI_Comm outer, int key, void *inner, void *state)
{
	(void)outer, (void)key, (void)state;
	MPI_Sendrecv(out, 1, MPI_INT, next, 0, in, 1, MPI_INT, previous, 0, *(MPI_Comm *)inner, IGNORE);
	return MPI_Comm_free(inner);
}

CASE(calls_from_callbacks)
{
	static MPI_Comm inner[2];
	int key;
	MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, close_library, &key, NULL);
	MPI_Comm_dup(comm, &inner[0]);
	MPI_Comm_dup(comm, &inner[1]);
	MPI_Comm_set_attr(comm, key, &inner[0]);
	MPI_Comm_set_attr(MPI_COMM_SELF, key, &inner[1]);
	MPI_Comm_free_keyval(&key);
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

CASE(neighbours_and_files)
{
	MPI_Comm line;
	MPI_File file;
	MPI_Request request;
	MPI_Cart_create(comm, 1, (int[]){3}, (int[]){0}, 0, &line);
	if (line == MPI_COMM_NULL)
		return;
	MPI_Neighbor_allgather(&rank, 1, MPI_INT, in, 1, MPI_INT, line);
	REQUIRE(MPI_File_open(line, "absent", MPI_MODE_RDONLY, MPI_INFO_NULL, &file) != MPI_SUCCESS);
	MPI_File_open(line, "data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
	MPI_File_write_at_all(file, rank * sizeof rank, &rank, 1, MPI_INT, IGNORE);
	MPI_File_iread_at(file, rank * sizeof rank, in, 1, MPI_INT, &request);
	MPI_Wait(&request, IGNORE);
	MPI_File_close(&file);
	MPI_Comm_free(&line);
}

/* Two edges join each pair, and carry different data. */
CASE(neighbours_twice_over)
{
	MPI_Comm graph, pair;
	MPI_Datatype types[] = {MPI_INT, MPI_FLOAT};
	int counts[] = {1, 1};
	MPI_Aint places[] = {0, 8};
	MPI_Dist_graph_create_adjacent(comm, 2, (int[]){previous, previous}, MPI_UNWEIGHTED, 2, (int[]){next, next}, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph);
	MPI_Neighbor_alltoallw(out, counts, places, types, in, counts, places, types, graph);
	MPI_Cart_create(comm, 2, (int[]){2, 2}, (int[]){1, 0}, 0, &pair);
	MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, pair);
	MPI_Neighbor_alltoallw(out, (int[]){1, 1, 1, 1}, (MPI_Aint[]){0, 4, 8, 12}, (MPI_Datatype[]){MPI_INT, MPI_FLOAT, MPI_INT, MPI_FLOAT},
			       in, (int[]){1, 1, 1, 1}, (MPI_Aint[]){0, 4, 8, 12}, (MPI_Datatype[]){MPI_FLOAT, MPI_INT, MPI_FLOAT, MPI_INT}, pair);
	MPI_Comm_free(&pair);
	MPI_Comm_free(&graph);
}

#if MPI_VERSION >= 4
static int no_status(void *state, MPI_Status *status) { return (void)state, MPI_Status_set_cancelled(status, 0); }
static int no_state(void *state) { return (void)state, MPI_SUCCESS; }
static int no_cancel(void *state, int complete) { return (void)state, (void)complete, MPI_SUCCESS; }
static int no_wait(int count, void **states, double timeout, MPI_Status *status) { return (void)count, (void)states, (void)timeout, (void)status, MPI_SUCCESS; }

CASE(session_beside_the_world)
{
	MPI_Session session;
	MPI_Group group;
	MPI_Comm own;
	MPI_Request request;
	MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
	MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
	MPI_Comm_create_from_group(group, "legal", MPI_INFO_NULL, MPI_ERRORS_RETURN, &own);
	MPI_Irecv(in, 1, MPI_INT, previous, 0, own, &request);
	MPI_Barrier(comm);
	MPI_Send(out, 1, MPI_INT, next, 0, own);
	MPI_Wait(&request, IGNORE);
	MPI_Allreduce(&rank, in, 1, MPI_INT, MPI_SUM, own);
	MPI_Comm_free(&own);
	MPI_Group_free(&group);
	MPI_Session_finalize(&session);
}

CASE(newer_calls)
{
	MPI_Request request;
	MPI_Irecv(in, 1, MPI_INT, previous, 0, comm, &request);
	MPI_Send_c(out, 1, MPI_INT, next, 0, comm);
	MPI_Wait(&request, IGNORE);
	/* An extension without a wrapper, which gets the handle that was just freed. */
	MPIX_Grequest_start(no_status, no_state, no_cancel, no_status, no_wait, NULL, &request);
	MPI_Grequest_complete(request);
	MPI_Wait(&request, IGNORE);
	MPI_Allreduce_init(&rank, in, 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &request);
	MPI_Start(&request);
	MPI_Wait(&request, IGNORE);
	MPI_Request_free(&request);
}
#endif

/* Each thread sends first, which is safe since another receives. */
static void *send_all(void *argument)
{
	int tag = *(int *)argument;
	for (int i = 0; i < 20; i++)
		MPI_Send(&i, 1, tag ? MPI_INT : MPI_FLOAT, next, tag, comm);
	return NULL;
}

static void *receive_all(void *argument)
{
	int tag = *(int *)argument, value, done;
	usleep(200000);
	for (int i = 0; i < 20; i++) {
		MPI_Request request;
		MPI_Irecv(&value, 1, tag ? MPI_INT : MPI_FLOAT, previous, tag, comm, &request);
		while (MPI_Test(&request, &done, IGNORE), !done)
			usleep(200);
		REQUIRE(value == i);
	}
	return NULL;
}

CASE(threads)
{
	static int tags[] = {0, 1};
	pthread_t threads[4];
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, i < 2 ? send_all : receive_all, &tags[i % 2]);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

/* Handles that one thread frees are at once given to another. */
static void *churn(void *own)
{
	MPI_Comm lane = *(MPI_Comm *)own;
	for (int i = 1; i <= 300; i++) {
		int sent[8] = {i}, received[8];
		MPI_Datatype type;
		MPI_Group group;
		MPI_Request requests[2];
		MPI_Type_contiguous(1 + i % 8, MPI_INT, &type);
		MPI_Type_commit(&type);
		MPI_Comm_group(lane, &group);
		MPI_Irecv(received, 1, type, MPI_ANY_SOURCE, MPI_ANY_TAG, lane, &requests[0]);
		MPI_Isend(sent, 1 + i % 8, MPI_INT, rank, i, lane, &requests[1]);
		MPI_Type_free(&type);
		MPI_Group_free(&group);
		MPI_Wait(&requests[1], IGNORE);
		MPI_Wait(&requests[0], IGNORE);
		REQUIRE(received[0] == i);
	}
	return NULL;
}

CASE(threads_and_handles)
{
	MPI_Comm lanes[3];
	pthread_t threads[3];
	for (int i = 0; i < 3; i++)
		MPI_Comm_dup(comm, &lanes[i]);
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, churn, &lanes[i]);
	for (int i = 0; i < 3; i++) {
		pthread_join(threads[i], NULL);
		MPI_Comm_free(&lanes[i]);
	}
}

static ucontext_t caller, coroutine;
static MPI_Request handed_over;

static void complete_for_caller(void)
{
	MPI_Send(&rank, 1, MPI_INT, next, 0, comm);
	MPI_Wait(&handed_over, IGNORE);
}

static void receive_and_yield(void)
{
	int value;
	MPI_Irecv(&value, 1, MPI_INT, previous, 0, comm, &handed_over);
	swapcontext(&caller, &coroutine);
	REQUIRE(value == previous);
}

/* The buffer is below the frame that waits for it, and yet in scope. */
CASE(coroutine_on_the_stack)
{
	char stack[1 << 18];
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
	coroutine.uc_link = &caller;
	makecontext(&coroutine, complete_for_caller, 0);
	receive_and_yield();
}

static void *send_late(void *unused)
{
	usleep(1200000);
	MPI_Send(out, 1, MPI_INT, next, 0, comm);
	return unused;
}

/* Every rank waits, and every thread that has ever called MPI. */
CASE(released_by_a_new_thread)
{
	pthread_t thread;
	pthread_create(&thread, NULL, send_late, NULL);
	MPI_Recv(in, 1, MPI_INT, previous, 0, comm, IGNORE);
	pthread_join(thread, NULL);
}
