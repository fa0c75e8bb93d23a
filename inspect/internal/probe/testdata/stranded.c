// Rank 0 ends as its argument says, while the others wait for it.
#include <mpi.h>
#include <string.h>

int main(int argc, char **argv) {
    int rank, value = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank > 0) {
        MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD); MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // wait
    }
    for (int peer = 1; peer <= 2; peer++) MPI_Recv(&value, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (!strcmp(argv[1], "abort")) MPI_Abort(MPI_COMM_WORLD, 9); // abort
    if (!strcmp(argv[1], "error")) MPI_Send(&value, 1, MPI_INT, 99, 0, MPI_COMM_WORLD); // error
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    return MPI_Send(&value, 1, MPI_INT, 99, 0, MPI_COMM_WORLD) == MPI_SUCCESS ? 0 : 4;
}
