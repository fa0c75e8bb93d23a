/* An 8-byte ping-pong between two ranks.
 *
 *   pingpong BLOCKS [varied]
 *
 * Rank 0 prints the median and the mean one-way latency of the blocks in
 * nanoseconds, and then its peak memory in KiB. With "varied" no two rounds
 * have the same tag, so the checker has no loop to skip. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { ROUNDS = 500, KEPT = 4096 };

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

int main(int argc, char **argv)
{
	static double latency[KEPT];
	int rank, blocks = atoi(argv[1]), step = argc > 2, tag = 0;
	double payload = 0, sum = 0;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Barrier(MPI_COMM_WORLD);
	for (int block = 0; block < blocks; block++) {
		double start = MPI_Wtime();
		for (int round = 0; round < ROUNDS; round++, tag = (tag + step) % 30000) {
			if (rank == 0)
				MPI_Send(&payload, 1, MPI_DOUBLE, 1, tag, MPI_COMM_WORLD);
			MPI_Recv(&payload, 1, MPI_DOUBLE, 1 - rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
			if (rank == 1)
				MPI_Send(&payload, 1, MPI_DOUBLE, 0, tag, MPI_COMM_WORLD);
		}
		sum += latency[block % KEPT] = (MPI_Wtime() - start) * 1e9 / (2 * ROUNDS);
	}
	int kept = blocks < KEPT ? blocks : KEPT;
	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	qsort(latency, kept, sizeof *latency, ascending);
	if (rank == 0)
		printf("%.1f %.1f %ld\n", latency[kept / 2], sum / blocks, usage.ru_maxrss);
	MPI_Finalize();
	return 0;
}
