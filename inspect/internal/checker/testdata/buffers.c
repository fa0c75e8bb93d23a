/* Buffers that are used, changed or given up while MPI has them. For 2 ranks. */
#include "cases.h"

CASE(buffered_sends)
{
	static char room[4096];
	static int large[8192];
	void *detached;
	int length;
	MPI_Request request;
	MPI_Buffer_attach(room, sizeof room);
	MPI_Irecv(in, 1, MPI_INT, rank, 0, comm, &request);
	if (MPI_Bsend(large, EITHER(8192, 1), MPI_INT, rank, 0, comm) != MPI_SUCCESS) // error: bsend_buffer
		MPI_Cancel(&request);
	MPI_Wait(&request, IGNORE);
	MPI_Buffer_detach(&detached, &length);
}

/* Short sends complete at once, and then have the same handle. */
CASE(buffers_of_twin_requests)
{
	MPI_Request first, second;
	MPI_Isend(out, 1, MPI_INT, next, 0, comm, &first);
	MPI_Isend(out + 1, 1, MPI_INT, next, 0, comm, &second); // error: buffer_changed
	out[EITHER(1, 2)]++;
	MPI_Recv(in, 1, MPI_INT, previous, 0, comm, IGNORE);
	MPI_Recv(in, 1, MPI_INT, previous, 0, comm, IGNORE);
	MPI_Wait(&second, IGNORE);
	out[1]++;
	MPI_Wait(&first, IGNORE);
}

CASE(pending_buffers)
{
	MPI_Request requests[2];
	MPI_Irecv(in, 4, MPI_INT, previous, 0, comm, &requests[0]);
	MPI_Irecv(in + EITHER(3, 4), 4, MPI_INT, previous, 1, comm, &requests[1]); // error: buffer_overlap
	MPI_Send(EITHER(in, out), 4, MPI_INT, next, 0, comm); // error: buffer_overlap
	MPI_Send(out, 4, MPI_INT, next, 1, comm);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);

	MPI_Isend(out, 4, MPI_INT, next, 2, comm, &requests[0]); // error: buffer_changed
	out[EITHER(3, 4)]++;
	MPI_Recv(in, 4, MPI_INT, previous, 2, comm, IGNORE);
	MPI_Wait(&requests[0], IGNORE);

	MPI_Sendrecv(in, 4, MPI_INT, next, 3, in + EITHER(2, 4), 4, MPI_INT, previous, 3, comm, IGNORE); // error: buffer_overlap
}

/* Once before the message has come, and once after. */
CASE(store_into_a_pending_receive)
{
	MPI_Request request;
	int cells[2] = {1, 1}, message = 2;
	MPI_Irecv(cells, 1, MPI_INT, previous, 0, comm, &request); // error: buffer_changed
	cells[EITHER(0, 1)] = 3;
	MPI_Barrier(comm);
	MPI_Send(&message, 1, MPI_INT, next, 0, comm);
	MPI_Wait(&request, IGNORE);

	message = 4;
	MPI_Irecv(cells, 1, MPI_INT, previous, 0, comm, &request); // error: buffer_changed
	MPI_Ssend(&message, 1, MPI_INT, next, 0, comm);
	MPI_Barrier(comm);
	cells[EITHER(0, 1)] = 5;
	MPI_Wait(&request, IGNORE);
}

static void send_from_the_stack(MPI_Request *request)
{
	int local[256] = {0};
	MPI_Isend(EITHER(local, out), 1, MPI_INT, next, 1, comm, request); // error: buffer_freed
}

CASE(buffers_that_go_away)
{
	MPI_Request request;
	int *cells = calloc(8, sizeof *cells), *others = calloc(8, sizeof *others);
	MPI_Isend(cells + 4, 4, MPI_INT, next, 0, comm, &request); // error: buffer_freed
	free(EITHER(cells, others));
	MPI_Recv(in, 4, MPI_INT, previous, 0, comm, IGNORE);
	MPI_Wait(&request, IGNORE);
	free(EITHER(others, cells));

	send_from_the_stack(&request);
	MPI_Recv(in, 1, MPI_INT, previous, 1, comm, IGNORE);
	MPI_Wait(&request, IGNORE);
}
