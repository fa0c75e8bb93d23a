/* Collectives, also between groups, among neighbours and on files. */

CASE(significant_only_at_the_root)
{
	int root = 2, ones[] = {1, 1, 1, 1}, places[] = {-2, -1, 0, 1};
	bool here = rank == root;
	MPI_Datatype type = here ? MPI_INT : MPI_DATATYPE_NULL, leaf = here ? MPI_DATATYPE_NULL : MPI_INT;
	MPI_Gather(here ? MPI_IN_PLACE : out, here ? -1 : 1, leaf, here ? in : NULL, here ? 1 : -1, type, root, comm);
	MPI_Scatter(here ? out : NULL, here ? 1 : -1, type, here ? MPI_IN_PLACE : in, 1, leaf, root, comm);
	MPI_Gatherv(out, 1, MPI_INT, here ? in + 2 : NULL, here ? ones : NULL, here ? places : NULL, type, root, comm);
	MPI_Scatterv(out + 2, here ? ones : NULL, here ? places : NULL, type, in, 1, MPI_INT, root, comm);
	MPI_Reduce(here ? MPI_IN_PLACE : in, here ? in : NULL, 1, MPI_INT, MPI_SUM, root, comm);
	MPI_Reduce(in, here ? in + 1 : in, 1, MPI_INT, MPI_SUM, root, comm);
	MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 1, MPI_INT, comm);
	MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in + 2, ones, places, MPI_INT, comm);
	MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_DATATYPE_NULL, in + 2, ones, places, MPI_INT, comm);
	MPI_Reduce_scatter(MPI_IN_PLACE, in, (int[]){0, 2, 0, 1}, MPI_INT, MPI_SUM, comm);
	MPI_Reduce_scatter_block(out, in, 2, MPI_INT, MPI_SUM, comm);
	MPI_Exscan(&rank, in, 1, MPI_INT, MPI_SUM, comm);
	MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
	MPI_Alltoallw(out, ones, (int[]){0, 0, 0, 0}, types, in, ones, (int[]){0, 4, 8, 12}, types, comm);
}

CASE(intercommunicators)
{
	MPI_Comm side, bridge, copy, merged;
	bool alone = rank == 3;
	int own, peers;
	MPI_Comm_split(comm, alone, -rank, &side);
	MPI_Comm_rank(side, &own);
	MPI_Intercomm_create(side, 0, own ? MPI_COMM_NULL : comm, alone ? 2 : 3, 5, &bridge);
	MPI_Comm_remote_size(bridge, &peers);
	MPI_Comm_dup(bridge, &copy);
	for (int peer = 0; peer < peers; peer++)
		MPI_Sendrecv(&rank, 1, MPI_INT, peer, 0, in, 1, MPI_INT, peer, 0, copy, IGNORE);
	int root = alone ? 1 : own == 1 ? MPI_ROOT : MPI_PROC_NULL;
	MPI_Bcast(in, 2, MPI_INT, root, bridge);
	MPI_Gather(out, 2, MPI_INT, in, 2, MPI_INT, alone ? MPI_ROOT : 0, bridge);
	MPI_Gatherv(out, 1 + own, MPI_INT, in, (int[]){1, 2, 3}, (int[]){0, 1, 3}, MPI_INT, alone ? MPI_ROOT : 0, bridge);
	MPI_Reduce(out, in, 1, MPI_INT, MPI_SUM, root, bridge);
	MPI_Allgather(out, alone ? 3 : 1, MPI_INT, in, alone ? 1 : 3, MPI_INT, bridge);
	MPI_Intercomm_merge(bridge, alone, &merged);
	MPI_Allreduce(&rank, in, 1, MPI_INT, MPI_SUM, merged);
	REQUIRE(in[0] == 6);
	MPI_Comm_free(&merged);
	MPI_Comm_free(&copy);
	MPI_Comm_free(&bridge);
	MPI_Comm_free(&side);
}

CASE(nonblocking_collectives)
{
	MPI_Request requests[3];
	MPI_Comm copy;
	MPI_Iallreduce(&rank, in, 1, MPI_INT, MPI_SUM, comm, &requests[0]);
	MPI_Ibarrier(comm, &requests[1]);
	MPI_Comm_idup(comm, &copy, &requests[2]);
	for (int i = 0; i < 3; i++)
		MPI_Wait(&requests[(i + rank) % 3], IGNORE);
	MPI_Barrier(copy);
	MPI_Comm_free(&copy);
}

CASE(neighbours_and_files)
{
	MPI_Comm line;
	MPI_File file;
	MPI_Request request;
	MPI_Cart_create(comm, 1, (int[]){3}, (int[]){0}, 0, &line);
	if (line == MPI_COMM_NULL)
		return;
	MPI_Neighbor_allgather(&rank, 1, MPI_INT, in, 1, MPI_INT, line);
	REQUIRE(MPI_File_open(line, "absent", MPI_MODE_RDONLY, MPI_INFO_NULL, &file) != MPI_SUCCESS);
	MPI_File_open(line, "data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
	MPI_File_write_at_all(file, rank * sizeof rank, &rank, 1, MPI_INT, IGNORE);
	MPI_File_iread_at(file, rank * sizeof rank, in, 1, MPI_INT, &request);
	MPI_Wait(&request, IGNORE);
	MPI_File_close(&file);
	MPI_Comm_free(&line);
}

/* Two edges join each pair, and carry different data. */
CASE(neighbours_twice_over)
{
	MPI_Comm graph, pair;
	MPI_Datatype types[] = {MPI_INT, MPI_FLOAT};
	int counts[] = {1, 1};
	MPI_Aint places[] = {0, 8};
	MPI_Dist_graph_create_adjacent(comm, 2, (int[]){previous, previous}, MPI_UNWEIGHTED, 2, (int[]){next, next}, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph);
	MPI_Neighbor_alltoallw(out, counts, places, types, in, counts, places, types, graph);
	MPI_Cart_create(comm, 2, (int[]){2, 2}, (int[]){1, 0}, 0, &pair);
	MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, pair);
	MPI_Neighbor_alltoallw(out, (int[]){1, 1, 1, 1}, (MPI_Aint[]){0, 4, 8, 12}, (MPI_Datatype[]){MPI_INT, MPI_FLOAT, MPI_INT, MPI_FLOAT},
			       in, (int[]){1, 1, 1, 1}, (MPI_Aint[]){0, 4, 8, 12}, (MPI_Datatype[]){MPI_FLOAT, MPI_INT, MPI_FLOAT, MPI_INT}, pair);
	MPI_Comm_free(&pair);
	MPI_Comm_free(&graph);
}
