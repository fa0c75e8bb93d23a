/* Threads and coroutines. */
#include <pthread.h>
#include <ucontext.h>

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

/* swapcontext is the two calls in one. */
static void receive_and_yield(bool in_one_call)
{
	int value;
	volatile bool back = false;
	MPI_Irecv(&value, 1, MPI_INT, previous, 0, comm, &handed_over);
	if (in_one_call) {
		swapcontext(&caller, &coroutine);
	} else if (getcontext(&caller), !back) {
		back = true;
		setcontext(&coroutine);
	}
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
	receive_and_yield(rank % 2);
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
