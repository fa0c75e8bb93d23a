/* Every rank reports for duty, then waits for a message that nobody sends. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int rank, size, arrived = 0;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	printf("ready %d of %d\n", rank, size);
	fflush(stdout);
	while (!arrived) {
		usleep(100000);
		MPI_Iprobe(MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
	}
	return MPI_Finalize();
}
