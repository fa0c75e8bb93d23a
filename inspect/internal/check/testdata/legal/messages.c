/* Messages and their requests. */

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
