/* Repeats one computation, with messages and signals, until the file named by
 * its argument exists. Rank 0 prints the
 * result; any round that differs or loses a signal changes it. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile sig_atomic_t signals;

static void count(int number) { signals += number == SIGRTMIN; }

static double compute(int rank, int size)
{
	double mine = rank + 1, theirs, sum;
	signals = 0;
	for (int step = 0; step < 4; step++) {
		for (int i = 0; i < 200; i++) {
			mine = mine * 0.999 + 1.0 / (i + 1);
			raise(SIGRTMIN);
		}
		MPI_Sendrecv(&mine, 1, MPI_DOUBLE, (rank + 1) % size, step, &theirs, 1, MPI_DOUBLE,
			     (rank + size - 1) % size, step, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		mine += theirs / 3;
	}
	mine += signals;
	MPI_Allreduce(&mine, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	return sum;
}

int main(int argc, char **argv)
{
	int rank, size, differing = 0;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	signal(SIGRTMIN, count);
	double first = compute(rank, size);
	puts("ready");
	fflush(stdout);
	for (int done = 0; !done;) {
		differing += compute(rank, size) != first;
		done = access(argv[1], F_OK) == 0;
		MPI_Bcast(&done, 1, MPI_INT, 0, MPI_COMM_WORLD);
	}
	if (rank == 0)
		printf("result %a, %d rounds differed\n", first, differing);
	return MPI_Finalize();
}
