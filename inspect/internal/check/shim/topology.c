/* Cartesian and graph topologies. */
#include "shim.h"

int topology_of(const struct comm *comm)
{
	int topology = MPI_UNDEFINED;
	PMPI(Topo_test)(comm->object.value, &topology);
	return topology;
}

static int dimensions_of(const struct comm *comm)
{
	int ndims = 0;
	PMPI(Cartdim_get)(comm->object.value, &ndims);
	return ndims;
}

void cart_create(struct call *c, int ndims, const int *dims, const int *periods)
{
	if (!check_intra(c) || !check_array(c, "dims", dims, ndims) || !check_array(c, "periods", periods, ndims))
		return;
	double cells = 1;
	uint64_t shape = hash_mix(0, ndims);
	for (int i = 0; i < ndims; i++) {
		if (dims[i] <= 0) {
			FAULT(c, "invalid_argument", "dims", "dims[%d] is %d; it must be positive", i, dims[i]);
			return;
		}
		cells *= dims[i];
		shape = hash_mix(hash_mix(shape, dims[i]), periods[i] != 0);
	}
	if (cells > c->comm->size)
		FAULT(c, "invalid_argument", "dims", "the grid has %.0f cells, but comm has only %d ranks", cells, c->comm->size);
	else
		collective(c, 0, shape);
}

bool check_cartesian(struct call *c)
{
	if (topology_of(c->comm) != abi.cartesian)
		FAULT(c, "wrong_communicator", "comm", "comm has no Cartesian topology");
	return !c->faulty;
}

void cart_sub(struct call *c, const int *remain_dims)
{
	int ndims = check_cartesian(c) ? dimensions_of(c->comm) : 0;
	if (c->faulty || !check_array(c, "remain_dims", remain_dims, ndims))
		return;
	uint64_t kept = 0;
	for (int i = 0; i < ndims; i++)
		kept = hash_mix(kept, remain_dims[i] != 0);
	collective(c, 0, kept);
}

void cart_shift(struct call *c, int direction)
{
	if (check_cartesian(c) && (direction < 0 || direction >= dimensions_of(c->comm)))
		FAULT(c, "invalid_argument", "direction", "direction is %d, but the grid has %d dimensions", direction, dimensions_of(c->comm));
}

void cart_rank(struct call *c, const int *coords)
{
	int ndims = check_cartesian(c) ? dimensions_of(c->comm) : 0;
	if (ndims == 0 || !check_pointer(c, "coords", coords))
		return;
	int *dims = allocate(3 * ndims, sizeof *dims), *periods = dims + ndims, *own = periods + ndims;
	PMPI(Cart_get)(c->comm->object.value, ndims, dims, periods, own);
	for (int i = 0; i < ndims; i++)
		if (!periods[i] && (coords[i] < 0 || coords[i] >= dims[i]))
			FAULT(c, "invalid_argument", "coords", "coords[%d] is %d, but that dimension has %d cells and is not periodic",
			      i, coords[i], dims[i]);
	free(dims);
}

void cart_coords(struct call *c, int rank, int maxdims)
{
	if (check_cartesian(c) && check_rank(c, "rank", rank, c->comm->size, 0) && maxdims < dimensions_of(c->comm))
		FAULT(c, "invalid_argument", "maxdims", "maxdims is %d, but the grid has %d dimensions", maxdims, dimensions_of(c->comm));
}

void dims_create(struct call *c, int nnodes, int ndims, const int *dims)
{
	if (!check_counts(c, NUMBERS(dims), ndims))
		return;
	int left = nnodes;
	for (int i = 0; i < ndims; i++) {
		if (dims[i] && left % dims[i]) {
			FAULT(c, "invalid_argument", "dims", "nnodes is %d, which is not a multiple of the dimensions given", nnodes);
			return;
		}
		left /= dims[i] ? dims[i] : 1;
	}
}

void graph_create(struct call *c, int nnodes, const int *index, const int *edges)
{
	if (!check_intra(c) || !check_counts(c, NUMBERS(index), nnodes))
		return;
	int edge_count = nnodes ? index[nnodes - 1] : 0;
	if (nnodes > c->comm->size)
		FAULT(c, "invalid_argument", "nnodes", "the graph has %d nodes, but comm has only %d ranks", nnodes, c->comm->size);
	check_array(c, "edges", edges, edge_count);
	for (int i = 0; i < edge_count && !c->faulty; i++)
		check_rank(c, "edges", edges[i], nnodes, 0);
	if (!c->faulty)
		collective(c, 0, hash_bytes(nnodes, edges, edge_count * sizeof *edges));
}

void check_neighbors(struct call *c, const char *name, int degree, const int *ranks)
{
	check_array(c, name, ranks, degree);
	for (int i = 0; i < degree && !c->faulty; i++)
		check_rank(c, name, ranks[i], c->comm->size, ALLOW_PROC_NULL);
}

static uint64_t edge(int from, int to) { return from < 0 || to < 0 ? 0 : hash_mix(hash_mix(1, from), to); }

/* Both ends of an edge must name it. */
void adjacent_create(struct call *c, int indegree, const int *sources, int outdegree, const int *destinations)
{
	check_neighbors(c, "sources", indegree, sources);
	check_neighbors(c, "destinations", outdegree, destinations);
	if (!check_intra(c) || c->faulty)
		return;
	uint64_t balance = 0;
	for (int i = 0; i < indegree; i++)
		balance -= edge(sources[i], c->comm->rank);
	for (int i = 0; i < outdegree; i++)
		balance += edge(c->comm->rank, destinations[i]);
	collective_balance(c, balance);
}
