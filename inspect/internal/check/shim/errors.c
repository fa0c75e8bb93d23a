/* Errors that MPI itself raises. MPI_ERRORS_ARE_FATAL is replaced by a handler that records the error
 * and then aborts. The program never sees that handler. */
#include "shim.h"

static handle comm_handler, window_handler;

static void describe(int code, char *text, size_t size)
{
	char full[1024];
	int length = 0;
	PMPI(Error_string)(code, full, &length);
	/* MPICH appends an error stack, whose handles and addresses differ between ranks. Its last line has
	 * the cause, unless it was truncated. */
	char *stack = strstr(full, ", error stack:");
	const char *cause = stack ? strrchr(stack, ':') + 1 : "";
	if (stack)
		*stack = '\0';
	cause += strspn(cause, " ");
	bool adds = *cause && !strchr(cause, '\n') && !strstr(full, cause);
	snprintf(text, size, "%.200s%s%.300s", full, adds ? ": " : "", adds ? cause : "");
}

/* MPICH holds its lock here, so the job is ended with MPI_Abort, which does not take it. */
static void fatal(void *object, int *code, ...)
{
	(void)object;
	struct call *c = call_current();
	char text[1024];
	int length;
	PMPI(Error_string)(*code, text, &length);
	fprintf(stderr, "Fatal error in %s on rank %d: %s\n", c ? c->function->name : "MPI", process.rank, text);
	if (c && !c->faulty && !process.passive) {
		describe(*code, text, sizeof text);
		call_lock(c->thread);
		FAULT(c, "mpi_error", "", "MPI ended the job: %s", text);
		call_unlock(c->thread);
	}
	process_end("aborted");
	heartbeat_wait_for_others();
	PMPI(Abort)(abi.world, *code);
}

static void set_handler(enum kind kind, handle object, handle handler)
{
	(kind == KIND_WIN ? PMPI(Win_set_errhandler) : PMPI(Comm_set_errhandler))(object, handler);
}

static void get_handler(enum kind kind, handle object, void *handler)
{
	(kind == KIND_WIN ? PMPI(Win_get_errhandler) : PMPI(Comm_get_errhandler))(object, handler);
}

static handle own_handler(enum kind kind) { return kind == KIND_WIN ? window_handler : comm_handler; }

static void watch(enum kind kind, handle object)
{
	handle current = 0;
	get_handler(kind, object, &current);
	if (current == abi.errors_are_fatal)
		set_handler(kind, object, own_handler(kind));
	PMPI(Errhandler_free)(&current);
}

/* Other communicators inherit the handler. MPICH lets MPI_COMM_SELF fall back on
 * the world's, which a handler of its own would change. */
void errors_start(void)
{
	PMPI(Comm_create_errhandler)(fatal, &comm_handler);
	PMPI(Win_create_errhandler)(fatal, &window_handler);
	watch(KIND_COMM, abi.world);
	if (abi.open_mpi)
		watch(KIND_COMM, abi.self);
}

void errors_watch_window(handle window) { watch(KIND_WIN, window); }

void errhandler_set(enum kind kind, handle object, handle handler)
{
	if (abi_handle(kind, handler) == abi.errors_are_fatal)
		set_handler(kind, object, own_handler(kind));
}

/* Asks MPI again, so that the program gets a reference that it may free. */
void errhandler_got(enum kind kind, handle object, void *handler)
{
	if (abi_load(kind, handler, 0) != own_handler(kind))
		return;
	PMPI(Errhandler_free)(handler);
	set_handler(kind, object, abi.errors_are_fatal);
	get_handler(kind, object, handler);
	set_handler(kind, object, own_handler(kind));
}

/* A program may provoke an error and handle it, as when it looks for a file.
 * A call on a file fails without putting the ranks out of step. */
void errors_returned(struct call *c)
{
	bool on_file = strncmp(c->function->name, "MPI_File_", strlen("MPI_File_")) == 0;
	if (on_file)
		operations_finish(c, 0);
	if (c->faulty || process.phase != PHASE_RUNNING)
		return;
	char text[512];
	describe(c->result, text, sizeof text);
	REMARK(c, c->operations || c->claims ? WARNING : NOTE, "mpi_error", "", "the call returned an error: %s", text);
}
