/* Two parents spawn two children, and all four talk on the communicators that join them. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	MPI_Comm bridge, copy, all;
	int rank, place, value = 0;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_get_parent(&bridge);
	int child = bridge != MPI_COMM_NULL;
	if (!child)
		MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &bridge, MPI_ERRCODES_IGNORE);
	MPI_Comm_dup(bridge, &copy);

	/* All parents wait for longer than --deadlock-after, and only a child can release them. */
	if (child && rank == 0) {
		usleep(1200000);
		MPI_Send(&value, 1, MPI_INT, 0, 0, copy);
	} else if (rank == 0) {
		MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, copy, MPI_STATUS_IGNORE);
	}
	MPI_Barrier(MPI_COMM_WORLD);

	MPI_Intercomm_merge(bridge, child, &all);
	MPI_Comm_rank(all, &place);
	MPI_Allreduce(&place, &value, 1, MPI_INT, MPI_SUM, all);
	if (place == 0)
		printf("total: %d\n", value);
	MPI_Comm_free(&all);
	MPI_Comm_free(&copy);
	MPI_Comm_disconnect(&bridge);
	return MPI_Finalize();
}
