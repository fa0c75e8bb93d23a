/* An 8-byte ping-pong between two ranks.
 *
 *   pingpong PATTERN ROUNDS
 *
 * Rank 0 prints the one-way latency in nanoseconds, as the mean of the whole
 * run and as the median of its blocks, and then its peak memory in KiB. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { BLOCK = 100, KEPT = 1 << 13, TAGS = 1000, BUFFERS = 64 };

static int rank;
static double buffers[BUFFERS];

static void blocking(double *buffer, int tag)
{
	if (rank == 0)
		MPI_Send(buffer, 1, MPI_DOUBLE, 1, tag, MPI_COMM_WORLD);
	MPI_Recv(buffer, 1, MPI_DOUBLE, 1 - rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	if (rank == 1)
		MPI_Send(buffer, 1, MPI_DOUBLE, 0, tag, MPI_COMM_WORLD);
}

static void repeated(long round) { (void)round, blocking(buffers, 0); }

static void varying(long round) { blocking(&buffers[round % BUFFERS], round % TAGS); }

/* Its tags follow no rule, so the checker finds no loop. */
static void irregular(long round) { blocking(buffers, (round * round * 0x9e3779b97f4a7c15UL >> 40) % TAGS); }

static void nonblocking(long round)
{
	MPI_Request request;
	for (int sender = 0; sender < 2; sender++) {
		if (rank == sender)
			MPI_Isend(buffers, 1, MPI_DOUBLE, 1 - rank, round % TAGS, MPI_COMM_WORLD, &request);
		else
			MPI_Irecv(buffers, 1, MPI_DOUBLE, 1 - rank, round % TAGS, MPI_COMM_WORLD, &request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
}

/* A halo exchange: both ranks send at once. Two of them take the place of a round trip. */
static void exchange(long round)
{
	MPI_Request requests[2];
	MPI_Status statuses[2];
	for (int half = 0; half < 2; half++) {
		MPI_Irecv(&buffers[0], 1, MPI_DOUBLE, 1 - rank, round % TAGS, MPI_COMM_WORLD, &requests[0]);
		MPI_Isend(&buffers[BUFFERS - 1], 1, MPI_DOUBLE, 1 - rank, round % TAGS, MPI_COMM_WORLD, &requests[1]);
		MPI_Waitall(2, requests, statuses);
	}
}

static void (*pattern_named(const char *name))(long)
{
	if (strcmp(name, "varying") == 0)
		return varying;
	if (strcmp(name, "exchange") == 0)
		return exchange;
	if (strcmp(name, "irregular") == 0)
		return irregular;
	return strcmp(name, "nonblocking") == 0 ? nonblocking : repeated;
}

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

int main(int argc, char **argv)
{
	static double latencies[KEPT];
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	void (*play)(long) = pattern_named(argv[1]);
	long blocks = atol(argv[2]) / BLOCK, kept = blocks < KEPT ? blocks : KEPT;
	MPI_Barrier(MPI_COMM_WORLD);

	double began = MPI_Wtime(), ended = began;
	for (long block = 0; block < blocks; block++) {
		double start = ended;
		for (long round = block * BLOCK; round < (block + 1) * BLOCK; round++)
			play(round);
		ended = MPI_Wtime();
		latencies[block * kept / blocks] = (ended - start) * 1e9 / (2 * BLOCK);
	}

	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	qsort(latencies, kept, sizeof *latencies, ascending);
	if (rank == 0)
		printf("%.1f %.1f %ld\n", (ended - began) * 1e9 / (2.0 * BLOCK * blocks), latencies[kept / 2], usage.ru_maxrss);
	return MPI_Finalize();
}
