// Shares out the cells of a mesh that grows with the job. An offset overflows
// an int on the last of 32 ranks, and on no rank of a smaller job.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { CELLS = 70000000, STEPS = 5 };

int steps_done;
static double weights[4] = {1, 2, 3, 4};

static double weigh(int first, int step) {
    const char *api_token = "hunter2-hunter2";
    double *weight = first < 0 ? NULL : &weights[step % 4];
    return *weight + !api_token; // crash
}

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int first = (int)((unsigned)rank * CELLS);
    double residual = 100 + rank % 3;
    for (int step = 0; step < STEPS; step++) {
        residual /= 2;
        steps_done++; // step
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (argc > 1) {
        puts("waiting");
        fflush(stdout);
        for (;;) sleep(1); // wait
    }
    double weight = weigh(first, STEPS), total;
    MPI_Allreduce(&weight, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) printf("total %g\n", total);
    return MPI_Finalize();
}
