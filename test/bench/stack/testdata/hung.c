/* Ranks 0 and 1 wait for each other, and the rest wait in a barrier. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static volatile int hung;

/* Open MPI calls this while it polls. Sleeping here keeps the ranks from
 * competing with the tools, and shows all of them the same stacks. */
int sched_yield(void)
{
	if (!hung)
		return usleep(2000);
	puts("hung");
	fflush(stdout);
	while (hung)
		pause();
	return 0;
}

__attribute__((noinline)) static int exchange(int peer)
{
	int value = 0;
	MPI_Recv(&value, 1, MPI_INT, peer, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	return value;
}

int main(int argc, char **argv)
{
	int rank;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	hung = 1;
	if (rank < 2)
		hung += exchange(1 - rank);
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Finalize();
	return 0;
}
