/* Each case is a wrong program and, with "wrong" false, the right one.
 *
 *   PROGRAM right|wrong [CASE]
 *
 * Without a case, all run in turn. A comment such as "error: invalid_rank"
 * marks a line that the wrong program must get that finding for. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool wrong;
static int rank, size, next, previous;
static MPI_Comm comm; /* a new duplicate of the world for each case */
static int in[1024], out[1024];

#define WINDOW_ALIGNMENT 16 /* MPICH 4.0 misplaces the accesses to a window with less */
#define EITHER(bad, good) (wrong ? (bad) : (good))
#define IGNORE MPI_STATUS_IGNORE
#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s is false\n", __LINE__, #condition), abort()))

static struct {
	const char *name;
	void (*run)(void);
} cases[128];
static int case_count;

#define CASE(title) \
	static void title(void); \
	static __attribute__((constructor)) void add_##title(void) \
	{ \
		cases[case_count].name = #title; \
		cases[case_count++].run = title; \
	} \
	static void title(void)

#ifndef THREAD_LEVEL
#define THREAD_LEVEL MPI_THREAD_SINGLE
#endif

int main(int argc, char **argv)
{
	int provided;
	wrong = strcmp(argv[1], "wrong") == 0;
	if (argc > 2 && strcmp(argv[2], "before_init") == 0 && wrong)
		MPI_Comm_rank(MPI_COMM_WORLD, &rank); // error: before_init
	MPI_Init_thread(&argc, &argv, THREAD_LEVEL, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	next = (rank + 1) % size;
	previous = (rank + size - 1) % size;
	if (argc == 2 && wrong) {
		MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
		MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
	}
	for (int i = 0; i < case_count; i++) {
		if (argc > 2 && strcmp(argv[2], cases[i].name) != 0)
			continue;
		MPI_Comm_dup(MPI_COMM_WORLD, &comm);
		cases[i].run();
		MPI_Comm_free(&comm);
		if (rank == 0)
			printf("%s: %d %d\n", cases[i].name, in[0], in[1]);
	}
	MPI_Finalize(); // error: thread_race
	if (argc > 2 && strcmp(argv[2], "after_finalize") == 0 && wrong)
		MPI_Barrier(MPI_COMM_WORLD); // error: after_finalize
	return 0;
}
