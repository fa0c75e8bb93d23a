/* Handles that are shared, reused, or come from callbacks, sessions and extensions. */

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

CASE(request_freed_once_seen_complete)
{
	MPI_Request request;
	MPI_Irecv(in, 1, MPI_INT, previous, 0, comm, &request);
	MPI_Send(&rank, 1, MPI_INT, next, 0, comm);
	for (int done = false; !done;)
		MPI_Request_get_status(request, &done, IGNORE);
	MPI_Request_free(&request);
}

CASE(grid_on_fewer_ranks)
{
	MPI_Comm grid;
	MPI_Cart_create(comm, 1, (int[]){size - 1}, (int[]){false}, false, &grid);
	if (grid == MPI_COMM_NULL)
		return;
	MPI_Barrier(grid);
	MPI_Comm_free(&grid);
}

#if MPI_VERSION >= 4
static MPI_Info lasting;

static void free_lasting(void) { MPI_Info_free(&lasting); }

CASE(info_freed_after_finalize)
{
	MPI_Info_create(&lasting);
	atexit(free_lasting);
}
#endif
