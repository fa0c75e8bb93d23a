/* Neighbourhood collectives. */
#include "shim.h"

/* The ranks that one side of the call deals with, in the order of its buffer. Some may be MPI_PROC_NULL. */
struct neighbors {
	int count, *ranks;
};

static struct neighbors new_neighbors(int count) { return (struct neighbors){count, allocate(count, sizeof(int))}; }

static void find_in_grid(handle comm, struct neighbors *in, struct neighbors *out)
{
	int ndims = 0;
	PMPI(Cartdim_get)(comm, &ndims);
	*in = new_neighbors(2 * ndims);
	*out = new_neighbors(2 * ndims);
	for (int i = 0; i < ndims; i++)
		PMPI(Cart_shift)(comm, i, 1, &in->ranks[2 * i], &in->ranks[2 * i + 1]);
	memcpy(out->ranks, in->ranks, in->count * sizeof(int));
}

static void find_in_graph(const struct comm *comm, struct neighbors *in, struct neighbors *out)
{
	int count = 0;
	PMPI(Graph_neighbors_count)(comm->object.value, comm->rank, &count);
	*in = new_neighbors(count);
	*out = new_neighbors(count);
	PMPI(Graph_neighbors)(comm->object.value, comm->rank, count, in->ranks);
	memcpy(out->ranks, in->ranks, count * sizeof(int));
}

static void find_in_distributed_graph(handle comm, struct neighbors *in, struct neighbors *out)
{
	int sources = 0, destinations = 0, weighted;
	PMPI(Dist_graph_neighbors_count)(comm, &sources, &destinations, &weighted);
	*in = new_neighbors(sources);
	*out = new_neighbors(destinations);
	int *weights = allocate(sources + destinations + 1, sizeof *weights);
	PMPI(Dist_graph_neighbors)(comm, sources, in->ranks, weights, destinations, out->ranks, weights + sources);
	free(weights);
}

/* The sending or the receiving side of a call. It has either one count for all neighbours (data) or
 * one for each (shares). */
struct side {
	const struct data *data;
	const struct shares *shares;
	struct neighbors neighbors;
	enum use use;
};

static struct region region_for(struct call *c, const struct side *side, int i)
{
	if (side->shares)
		return share_of(c, side->shares, i);
	struct region region = {(uintptr_t)side->data->buffer, side->data->count, check_elements(c, side->data, side->use), side->data->buffer_name};
	bool gathers = side->use == USE_SEND && strstr(c->function->name, "allgather");
	if (region.type && !gathers)
		region.base += i * region.count * region.type->extent;
	return region;
}

/* Nothing touches the part of a buffer that belongs to MPI_PROC_NULL. */
static void check_side(struct call *c, const struct side *side, struct region *watched)
{
	const struct shares *shares = side->shares;
	int count = side->neighbors.count;
	if (!shares)
		check_elements(c, side->data, side->use);
	else if (check_counts(c, shares->counts, count) && check_array(c, shares->displacements.name, shares->displacements.at, count) && shares->has_types)
		check_array(c, shares->type_name, shares->types, count);
	struct region run = {0};
	for (int i = 0; i < count && !c->faulty; i++) {
		if (side->neighbors.ranks[i] == abi.proc_null)
			continue;
		struct region region = region_for(c, side, i);
		if (region.type && check_region(c, &region, side->use))
			watch_share(watched, &run, region);
	}
}

/* The parts between two ranks pair up in order. Where both neighbours in one
 * dimension of a grid are the same rank, libraries have differed on that order. */
static void record_side(struct call *c, const struct operation *operation, const struct side *side, bool order_matters)
{
	for (int i = 0; i < side->neighbors.count; i++) {
		int peer = side->neighbors.ranks[i];
		if (peer == abi.proc_null || (order_matters && peer == side->neighbors.ranks[i ^ 1]))
			continue;
		struct region region = region_for(c, side, i);
		record_part(operation, peer, side->use == USE_SEND, region.type, region.count);
	}
}

void neighbor_exchange(struct call *c, const struct data *send, const struct shares *sends, const struct data *receive, const struct shares *receives)
{
	struct side out = {send, sends, .use = USE_SEND}, in = {receive, receives, .use = USE_RECEIVE};
	int topology = topology_of(c->comm);
	if (topology == MPI_UNDEFINED) {
		FAULT(c, "wrong_communicator", "comm", "comm has no topology");
		return;
	}
	if (topology == abi.cartesian)
		find_in_grid(c->comm->object.value, &in.neighbors, &out.neighbors);
	else if (topology == abi.graph)
		find_in_graph(c->comm, &in.neighbors, &out.neighbors);
	else
		find_in_distributed_graph(c->comm->object.value, &in.neighbors, &out.neighbors);

	struct operation *operation = collective_prepare(c, NULL, 0);
	operation->event.flags = COLLECTIVE_NEIGHBORS;
	check_side(c, &out, &operation->read);
	check_side(c, &in, &operation->written);
	operation_begin(c, operation);
	if (operation->event.kind) {
		bool order_matters = topology == abi.cartesian && sends;
		record_side(c, operation, &out, order_matters);
		record_side(c, operation, &in, order_matters);
	}
	free(in.neighbors.ranks);
	free(out.neighbors.ranks);
}
