/* One rank, argv[2] (or all, if it is -1), fails in the way that argv[1] names.
 * Standard error is added to the file "log". */
#include <assert.h>
#include <fcntl.h>
#include <limits.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int is(const char *a, const char *b) { return strcmp(a, b) == 0; }

static void fail(const char *how, int rank, int size) {
	int *volatile nowhere = NULL;
	volatile int zero = 0;
	int word = 0;
	if (is(how, "segfault")) *nowhere = 1;
	if (is(how, "illegal")) raise(SIGILL);
	if (is(how, "divide") && size / zero == 0) raise(SIGFPE); /* Arm does not trap */
	if (is(how, "killed")) raise(SIGKILL);
	if (is(how, "assert")) assert(rank < 0);
	if (is(how, "rank")) MPI_Send(&word, 1, MPI_INT, size, 0, MPI_COMM_WORLD);
	if (is(how, "truncate")) MPI_Recv(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	if (is(how, "count")) MPI_Send(&word, INT_MIN + zero, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
	if (is(how, "input") && !fopen("mesh.dat", "r")) {
		perror("mesh.dat");
		MPI_Abort(MPI_COMM_WORLD, 1);
	}
	if (is(how, "malloc") && !(nowhere = malloc((size_t)1 << (60 + zero)))) {
		perror("malloc");
		MPI_Abort(MPI_COMM_WORLD, 1);
	}
	if (is(how, "silent")) exit(3);
}

int main(int argc, char **argv) {
	int rank, size, words[4] = {0}, done = 0;
	MPI_Request barrier;
	/* MPICH's mpiexec can act on an abort before it has passed on the rank's last words. */
	if (dup2(open("log", O_WRONLY | O_APPEND), STDERR_FILENO) < 0) return 1;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	int culprit = atoi(argv[2]);
	if (rank == 0 && is(argv[1], "truncate")) MPI_Send(words, 4, MPI_INT, culprit, 0, MPI_COMM_WORLD);
	if (rank == culprit || culprit < 0) fail(argv[1], rank, size);
	for (MPI_Ibarrier(MPI_COMM_WORLD, &barrier); !done; usleep(10000)) MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
	if (rank == 0) puts("run finished");
	MPI_Finalize();
	return 0;
}
