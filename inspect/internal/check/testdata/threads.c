/* Threads that get in each other's way. For 2 ranks. */
#define THREAD_LEVEL MPI_THREAD_MULTIPLE
#include "cases.h"

#include <pthread.h>

enum { HEAD_START_US = 150000 };

static MPI_Comm lanes[2];

/* Rank 1 comes so late that both of rank 0's threads are in their calls by then. */
static void run_two(void *(*body)(void *))
{
	pthread_t threads[2];
	MPI_Barrier(comm);
	for (long i = 0; i < 2; i++) {
		usleep(rank * HEAD_START_US);
		pthread_create(&threads[i], NULL, body, (void *)i);
	}
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

static void *meet(void *number)
{
	MPI_Barrier(lanes[EITHER(0, (long)number)]); // warning: thread_race
	return NULL;
}

CASE(collectives_on_one_communicator)
{
	lanes[0] = comm;
	MPI_Comm_dup(comm, &lanes[1]);
	run_two(meet);
	MPI_Comm_free(&lanes[1]);
}

static void *pass(void *number)
{
	int tag = (long)number;
	if (rank == 0)
		MPI_Recv(in + EITHER(0, tag), 1, MPI_INT, 1, tag, comm, IGNORE); // error: buffer_overlap
	else
		MPI_Send(out, 1, MPI_INT, 0, tag, comm);
	return NULL;
}

CASE(receives_into_one_buffer)
{
	run_two(pass);
}

static MPI_Request receives[2];

static void *poll_all(void *number)
{
	int tag = (long)number, done = false;
	MPI_Request requests[2] = {receives[tag]};
	MPI_Isend(out, 1, MPI_INT, MPI_PROC_NULL, 0, comm, &requests[1]);
	if (rank == 1)
		MPI_Send(out, 1, MPI_INT, 0, tag, comm);
	while (!done)
		MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
	return NULL;
}

/* Both threads keep asking for the handle that all completed sends share. This is right in both programs. */
CASE(polls_for_one_shared_handle)
{
	for (int tag = 0; tag < 2; tag++)
		MPI_Irecv(in + tag, 1, MPI_INT, rank ? MPI_PROC_NULL : 1, tag, comm, &receives[tag]);
	run_two(poll_all);
}

static void never_return(void *a, void *b, int *count, MPI_Datatype *type)
{
	(void)a, (void)b, (void)count, (void)type;
	for (;;)
		pause();
}

static void *reduce(void *op)
{
	MPI_Reduce_local(out, in, 1, MPI_INT, *(MPI_Op *)op);
	return NULL;
}

/* A thread that waited for a message instead would crash as MPI is taken down around it. */
CASE(left_in_mpi)
{
	pthread_t thread;
	MPI_Op op;
	if (!wrong)
		return;
	MPI_Op_create(never_return, true, &op);
	pthread_create(&thread, NULL, reduce, &op);
	usleep(HEAD_START_US);
	MPI_Op_free(&op);
}
