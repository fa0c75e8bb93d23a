/* Datatypes that match, or keep clear of each other, although they seem not to. */

CASE(same_signature_by_other_means)
{
	MPI_Datatype column, two;
	MPI_Status status;
	int position = 0, count;
	char packed[64];
	MPI_Type_vector(4, 1, 4, MPI_INT, &column);
	MPI_Type_contiguous(3, MPI_2INT, &two);
	MPI_Type_commit(&column);
	MPI_Type_commit(&two);
	MPI_Sendrecv(out, 1, column, next, 0, in, 1, two, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
	MPI_Get_elements(&status, two, &count);
	REQUIRE(status.MPI_SOURCE == previous && status.MPI_TAG == 0);
	MPI_Barrier(comm);
	MPI_Pack(out, 4, MPI_INT, packed, sizeof packed, &position, comm);
	MPI_Sendrecv(packed, position, MPI_PACKED, next, 1, in, 1, column, previous, 1, comm, IGNORE);
	MPI_Bcast(in, rank ? 4 : 1, rank ? MPI_INT : column, 0, comm);
	MPI_Type_free(&column);
	MPI_Type_free(&two);
}

CASE(absolute_addresses)
{
	MPI_Aint addresses[2];
	MPI_Datatype type;
	double value = rank;
	in[0] = rank + 5;
	MPI_Get_address(in, &addresses[0]);
	MPI_Get_address(&value, &addresses[1]);
	MPI_Type_create_struct(2, (int[]){1, 1}, addresses, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &type);
	MPI_Type_commit(&type);
	MPI_Bcast(MPI_BOTTOM, 1, type, 1, comm);
	REQUIRE(in[0] == 6 && value == 1);
	MPI_Type_free(&type);
}

CASE(interleaved_buffers)
{
	MPI_Datatype column, narrow, face;
	MPI_Request requests[4];
	MPI_Type_vector(4, 1, 4, MPI_INT, &column);
	MPI_Type_create_resized(column, 0, sizeof(int), &narrow);
	MPI_Type_create_subarray(2, (int[]){4, 4}, (int[]){4, 1}, (int[]){0, 3}, MPI_ORDER_C, MPI_INT, &face);
	MPI_Type_commit(&column);
	MPI_Type_commit(&narrow);
	MPI_Type_commit(&face);
	MPI_Irecv(in, 1, column, previous, 0, comm, &requests[0]);
	MPI_Irecv(in, 1, face, next, 1, comm, &requests[1]);
	MPI_Issend(in + 1, 1, column, next, 0, comm, &requests[2]);
	MPI_Issend(in + 1, 1, column, previous, 1, comm, &requests[3]);
	MPI_Type_free(&column);
	MPI_Type_free(&face);
	in[2] = 9;
	MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
	MPI_Gather(out, 4, MPI_INT, in, 1, narrow, 0, comm);
	MPI_Gatherv(out, 4, MPI_INT, in, (int[]){1, 1, 1, 1}, (int[]){3, 2, 1, 0}, narrow, 0, comm);
	MPI_Type_free(&narrow);
}
