/* The "v" and "w" collectives, in which each rank's share of the data has its own count. The monitor
 * compares what each rank sends to another with what that one expects. */
#include "shim.h"

/* On more ranks than this, an all-to-all exchange is recorded as one checksum. */
enum { MAX_LISTED_PEERS = 64 };

struct parts {
	struct call *c;
	struct operation *operation;
	bool listed;
	uint64_t balance;
};

struct region share_of(struct call *c, const struct shares *shares, int peer)
{
	struct region share = {.count = number(shares->counts, peer), .name = shares->buffer_name};
	handle type = shares->has_types ? abi_load(KIND_TYPE, shares->types, peer) : shares->type;
	if (share.count == 0)
		return share;
	share.type = check_elements(c, &(struct data){NULL, share.count, type, NULL, shares->counts.name, shares->type_name}, USE_LOCAL);
	if (share.type)
		share.base = (uintptr_t)shares->buffer + number(shares->displacements, peer) * (shares->has_types ? 1 : share.type->extent);
	return share;
}

struct span {
	uintptr_t low, high;
	int peer;
};

static int by_low(const void *left, const void *right)
{
	const struct span *a = left, *b = right;
	return (a->low > b->low) - (a->low < b->low);
}

static void check_disjoint(struct call *c, const struct shares *shares, struct span *spans, int count)
{
	qsort(spans, count, sizeof *spans, by_low);
	for (int i = 1; i < count; i++) {
		if (spans[i - 1].high <= spans[i].low)
			continue;
		struct region a = share_of(c, shares, spans[i - 1].peer), b = share_of(c, shares, spans[i].peer);
		if (regions_overlap(&a, &b)) {
			REMARK(c, ERROR, "buffer_overlap", shares->displacements.name, "the shares of ranks %d and %d overlap in %s",
			       spans[i - 1].peer, spans[i].peer, shares->buffer_name);
			return;
		}
	}
}

/* A negative displacement is legal, unless it comes from a running sum that overflowed. */
static void check_wrapped(struct call *c, const struct shares *shares, int peer)
{
	struct numbers displacements = shares->displacements;
	if (peer == 0 || displacements.wide || shares->has_types || number(shares->counts, peer) == 0)
		return;
	int64_t sum = number(displacements, peer - 1) + number(shares->counts, peer - 1);
	if (sum > INT_MAX && number(displacements, peer) == (int32_t)sum)
		FAULT(c, "int_overflow", displacements.name, "%s[%d] should be %" PRId64 ", which has overflowed an int to %d",
		      displacements.name, peer, sum, (int32_t)sum);
}

/* An operation has room for one region each way: the longest run of adjoining shares, which is usually all of them. */
void watch_share(struct region *longest, struct region *run, struct region share)
{
	if (run->type == share.type && run->base + run->count * run->type->extent == share.base)
		run->count += share.count;
	else
		*run = share;
	if (!longest->type || run->count * run->type->size > longest->count * longest->type->size)
		*longest = *run;
}

static bool check_shares(struct call *c, struct operation *operation, const struct shares *shares, enum use use)
{
	int peers = c->comm->peers, count = 0;
	if (!check_counts(c, shares->counts, peers) || !check_pointer(c, shares->displacements.name, shares->displacements.at) ||
	    (shares->has_types && !check_pointer(c, shares->type_name, shares->types)))
		return false;
	struct span *spans = allocate(peers, sizeof *spans);
	double elements = 0, bytes = 0;
	struct region run = {0};
	for (int peer = 0; peer < peers && !c->faulty; peer++) {
		check_wrapped(c, shares, peer);
		struct region share = share_of(c, shares, peer);
		if (shares->buffer == abi.in_place)
			share.base = (uintptr_t)abi.in_place;
		if (!share.type || !check_region(c, &share, use))
			continue;
		watch_share(use == USE_RECEIVE ? &operation->written : &operation->read, &run, share);
		spans[count].peer = peer;
		region_bounds(&share, &spans[count].low, &spans[count].high);
		count++;
		elements += share.count;
		bytes += (double)share.count * share.type->size;
	}
	if (use == USE_RECEIVE && !c->faulty)
		check_disjoint(c, shares, spans, count);
	free(spans);
	if (!c->faulty)
		scale_check(c, shares->displacements.name, shares->has_types ? bytes : elements, bytes, !shares->displacements.wide);
	return !c->faulty;
}

/* Begins the collective; its parts follow. */
static struct parts begin_parts(struct call *c, struct operation *operation, bool rooted)
{
	operation_begin(c, operation);
	return (struct parts){c, operation, rooted || c->comm->size + c->comm->peers <= 2 * MAX_LISTED_PEERS, 0};
}

void record_part(const struct operation *operation, int peer, bool sent, const struct type *type, int64_t count)
{
	struct event part = {.kind = EVENT_PART, .site = operation->event.site, .slot = operation->event.slot, .peer = peer};
	*(sent ? &part.sent : &part.received) = amount_of(type ? type : basic_named("MPI_PACKED"), count);
	journal_event(&part);
}

static void add_part(struct parts *parts, int peer, bool sent, const struct type *type, int64_t count)
{
	const struct event *start = &parts->operation->event;
	int own = parts->c->comm->rank;
	if (!start->kind)
		return;
	if (!parts->listed) {
		uint64_t weight = hash_mix(hash_mix(1, sent ? own : peer), sent ? peer : own) | 1;
		parts->balance += (sent ? weight : -weight) * (type ? count * type->size : 0);
		return;
	}
	record_part(parts->operation, peer, sent, type, count);
}

static void add_shares(struct parts *parts, const struct shares *shares, bool sent)
{
	for (int peer = 0; parts->operation->event.kind && peer < parts->c->comm->peers; peer++) {
		struct region share = share_of(parts->c, shares, peer);
		add_part(parts, peer, sent, share.type, share.count);
	}
}

static void end_parts(const struct parts *parts)
{
	const struct event *start = &parts->operation->event;
	if (start->kind && !parts->listed)
		journal_event(&(struct event){.kind = EVENT_BALANCE, .slot = start->slot, .balance = parts->balance});
}

/* MPI_Gatherv if the ranks send to the root, and otherwise MPI_Scatterv. */
static void rooted(struct call *c, const struct data *leaf, const struct shares *shares, int root, bool leaves_send)
{
	struct operation *operation = collective_prepare(c, "root", root);
	if (!operation)
		return;
	bool at_root = collective_is_root(c, root);
	bool has_own = collective_is_leaf(c, root) && !(at_root && collective_in_place(c, leaf->buffer));
	struct region *own = leaves_send ? &operation->read : &operation->written;
	if (has_own)
		*own = check_data(c, leaf, leaves_send ? USE_SEND : USE_RECEIVE);
	if (at_root && check_shares(c, operation, shares, leaves_send ? USE_RECEIVE : USE_SEND) && collective_in_place(c, leaf->buffer))
		collective_keeps_own_share(operation, share_of(c, shares, root));
	struct parts parts = begin_parts(c, operation, true);
	if (has_own)
		add_part(&parts, root, leaves_send, own->type, own->count);
	if (at_root)
		add_shares(&parts, shares, !leaves_send);
}

void coll_gatherv(struct call *c, const struct data *send, const struct shares *receive, int root)
{
	rooted(c, send, receive, root, true);
}

void coll_scatterv(struct call *c, const struct shares *send, const struct data *receive, int root)
{
	rooted(c, receive, send, root, false);
}

void coll_allgatherv(struct call *c, const struct data *send, const struct shares *receive)
{
	struct operation *operation = collective_prepare(c, NULL, 0);
	bool in_place = collective_in_place(c, send->buffer);
	operation->event.tag = in_place;
	struct region own = {0};
	if (!in_place)
		own = operation->read = check_data(c, send, USE_SEND);
	if (check_shares(c, operation, receive, USE_RECEIVE) && in_place)
		collective_keeps_own_share(operation, own = share_of(c, receive, c->comm->rank));
	struct parts parts = begin_parts(c, operation, false);
	for (int peer = 0; peer < c->comm->peers; peer++)
		add_part(&parts, peer, true, own.type, own.count);
	add_shares(&parts, receive, false);
	end_parts(&parts);
}

void coll_alltoallv(struct call *c, const struct shares *send, const struct shares *receive)
{
	struct operation *operation = collective_prepare(c, NULL, 0);
	bool in_place = collective_in_place(c, send->buffer);
	operation->event.tag = in_place;
	if (in_place || check_shares(c, operation, send, USE_SEND))
		check_shares(c, operation, receive, USE_RECEIVE);
	struct parts parts = begin_parts(c, operation, false);
	add_shares(&parts, in_place ? receive : send, true);
	add_shares(&parts, receive, false);
	end_parts(&parts);
}

void coll_reduce_scatter(struct call *c, const void *sendbuf, const void *recvbuf, struct numbers counts, handle type, handle op)
{
	const struct comm *comm = c->comm;
	if (!check_counts(c, counts, comm->size))
		return;
	int64_t total = 0, own = number(counts, comm->rank);
	for (int i = 0; i < comm->size; i++)
		total += number(counts, i);
	struct operation *operation = collective_prepare(c, NULL, 0);
	bool in_place = collective_in_place(c, sendbuf);
	if (!in_place)
		operation->read = check_data(c, &(struct data){sendbuf, total, type, "sendbuf", counts.name, "datatype"}, USE_REDUCE);
	operation->written = check_data(c, &(struct data){recvbuf, in_place ? total : own, type, "recvbuf", counts.name, "datatype"}, USE_REDUCE_INTO);
	const struct type *element = operation->written.type;
	if (element)
		operation->event.op = check_op(c, op, element, OP_REDUCE);
	struct parts parts = begin_parts(c, operation, false);
	if (comm->inter)
		return;
	for (int peer = 0; peer < comm->size; peer++) {
		add_part(&parts, peer, true, element, number(counts, peer));
		add_part(&parts, peer, false, element, own);
	}
	end_parts(&parts);
}
