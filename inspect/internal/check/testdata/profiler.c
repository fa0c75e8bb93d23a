/* A tool on MPI's profiling interface. */
#include <mpi.h>
#include <stdio.h>

int MPI_Send(const void *buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm)
{
	puts("profiled a send");
	return PMPI_Send(buf, count, type, dest, tag, comm);
}
