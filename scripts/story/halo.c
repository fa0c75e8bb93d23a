/* An MPI program that deadlocks: ranks 0 and 1 both receive before they send,
 * and the others wait for them at a barrier. */
#include <mpi.h>
#include <stdio.h>
#include <sys/prctl.h>

static void exchange_halo(int neighbour)
{
	double mine = 1, theirs;

	MPI_Recv(&theirs, 1, MPI_DOUBLE, neighbour, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Send(&mine, 1, MPI_DOUBLE, neighbour, 7, MPI_COMM_WORLD);
}

static void finish_step(void)
{
	MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	/* On desktops, Yama lets only a parent look into a process. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	printf("rank %d is ready\n", rank);
	fflush(stdout);
	if (rank < 2)
		exchange_halo(1 - rank);
	finish_step();
	return MPI_Finalize();
}
