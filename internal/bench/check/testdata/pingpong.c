/* An 8-byte ping-pong between two ranks.
 *
 *   pingpong SECONDS paired|plain|varied
 *
 * Rank 0 prints the one-way latency in nanoseconds: the median of the blocks
 * that bypass the checker, the median of the others, and the mean of all. Then
 * come the number of rounds and its peak memory in KiB.
 *
 * "paired" lets every second block bypass the checker. "varied" changes the tag
 * in each round, so that the checker has no loop to skip. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { ROUNDS = 100, KEPT = 1 << 13, TAGS = 30000 };

static struct way {
	__typeof__(MPI_Send) *send;
	__typeof__(MPI_Recv) *receive;
	double latency[KEPT];
	long blocks;
} ways[2] = {{.send = MPI_Send, .receive = MPI_Recv}};

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

static double median(struct way *way)
{
	long kept = way->blocks < KEPT ? way->blocks : KEPT;
	qsort(way->latency, kept, sizeof *way->latency, ascending);
	return way->latency[kept / 2];
}

/* MPI_Wtime has no wrapper, so it leads to the library itself. */
static void find_bypass(struct way *way)
{
	Dl_info mpi;
	dladdr(dlsym(RTLD_DEFAULT, "PMPI_Wtime"), &mpi);
	void *library = dlopen(mpi.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	way->send = dlsym(library, "PMPI_Send");
	way->receive = dlsym(library, "PMPI_Recv");
}

int main(int argc, char **argv)
{
	int rank, tag = 0, paired = strcmp(argv[2], "paired") == 0, varied = strcmp(argv[2], "varied") == 0;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	find_bypass(&ways[1]);
	MPI_Barrier(MPI_COMM_WORLD);

	long blocks = 0;
	double began = MPI_Wtime(), left = 1;
	for (; left > 0; blocks++) {
		struct way *way = &ways[paired && blocks % 2];
		double start = MPI_Wtime();
		left = began + atof(argv[1]) - start; /* rank 0's value is the payload */
		for (int round = 0; round < ROUNDS; round++, tag = (tag + varied) % TAGS) {
			if (rank == 0)
				way->send(&left, 1, MPI_DOUBLE, 1, tag, MPI_COMM_WORLD);
			way->receive(&left, 1, MPI_DOUBLE, 1 - rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
			if (rank == 1)
				way->send(&left, 1, MPI_DOUBLE, 0, tag, MPI_COMM_WORLD);
		}
		way->latency[way->blocks++ % KEPT] = (MPI_Wtime() - start) * 1e9 / (2 * ROUNDS);
	}
	double mean = (MPI_Wtime() - began) * 1e9 / (2.0 * ROUNDS * blocks);
	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	if (rank == 0)
		printf("%.1f %.1f %.1f %ld %ld\n", median(&ways[1]), median(&ways[0]), mean, blocks * ROUNDS, usage.ru_maxrss);
	MPI_Finalize();
	return 0;
}
