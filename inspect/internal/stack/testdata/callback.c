/* Hangs in a reduction operator, which MPI calls. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static void combine(void *in, void *out, int *count, MPI_Datatype *type)
{
	(void)in, (void)out, (void)type;
	puts("ready");
	fflush(stdout);
	while (*count)
		pause(); /* at: combine */
}

int main(int argc, char **argv)
{
	int in = 1, out = 2;
	MPI_Op op;
	MPI_Init(&argc, &argv);
	MPI_Op_create(combine, 1, &op);
	MPI_Reduce_local(&in, &out, 1, MPI_INT, op); /* at: main */
	return MPI_Finalize();
}
