/* Ranks 0 and 1 wait for each other, 2 and 3 wait in a barrier that is
 * reached by two tail calls, and the rest finalise. */
#include <mpi.h>
#include <stdio.h>

#define REAL __attribute__((noinline))

static REAL int exchange(int peer, int tag)
{
	int value = 0;
	MPI_Recv(&value, 1, MPI_INT, peer, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* at: recv */
	return value;
}

REAL int synchronise(void)
{
	return MPI_Barrier(MPI_COMM_WORLD); /* at: barrier */
}

/* Its name does not make it part of MPI. */
REAL int mpi_step(void)
{
	fflush(stdout);
	return synchronise(); /* at: step */
}

int main(int argc, char **argv)
{
	int rank;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	puts("ready");
	fflush(stdout);
	if (rank < 2)
		printf("%d\n", exchange(1 - rank, 7)); /* at: exchange */
	else if (rank < 4)
		mpi_step(); /* at: main */
	MPI_Finalize(); /* at: finalize */
	return 0;
}
