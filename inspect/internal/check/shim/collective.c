/* Collectives in which every rank has the same share. An argument is checked
 * only on the ranks where the standard gives it a meaning. */
#include "shim.h"

static struct operation *prepare(struct call *c)
{
	struct operation *operation = operation_new(c, EVENT_COLLECTIVE);
	operation->event.peer = ANY;
	if (c->comm && process.thread_level == MPI_THREAD_MULTIPLE)
		call_check_collective_race(c);
	if (c->comm && c->comm->id)
		c->creation_key = hash_mix(c->comm->id, ++c->comm->collectives) | 1;
	return operation;
}

/* A collective without data. All ranks must pass the same value of agreed. */
struct operation *collective(struct call *c, unsigned flags, int agreed)
{
	struct operation *operation = prepare(c);
	operation->event.flags = flags;
	operation->event.tag = agreed;
	operation_begin(c, operation);
	return operation;
}

/* A collective without data. The ranks' balances are checksums that add up to 0 if their arguments agree. */
void collective_balance(struct call *c, uint64_t balance)
{
	const struct event *start = &collective(c, 0, 0)->event;
	if (start->kind)
		journal_event(&(struct event){.kind = EVENT_BALANCE, .slot = start->slot, .balance = balance});
}

/* A read or a write, which is collective if the ranks make it together. */
void file_transfer(struct call *c, const struct data *data, unsigned how)
{
	struct region region = check_data(c, data, USE_LOCAL);
	if (c->faulty)
		return;
	struct operation *operation = how & FILE_TOGETHER ? prepare(c) : operation_new(c, 0);
	operation->event.flags = COLLECTIVE_UNSYNCHRONIZED;
	*(how & FILE_READS ? &operation->written : &operation->read) = region;
	operation_begin(c, operation);
}

struct operation *collective_prepare(struct call *c, const char *root_name, int root)
{
	const struct comm *comm = c->comm;
	bool in_root_group = comm->inter && (root == abi.root || root == abi.proc_null);
	if (root_name && !in_root_group && (root < 0 || root >= comm->peers)) {
		FAULT(c, "invalid_root", root_name, "%s is %d, but the ranks are 0 to %d", root_name, root, comm->peers - 1);
		return NULL;
	}
	struct operation *operation = prepare(c);
	if (root_name && !in_root_group)
		operation->event.peer = root;
	else if (root_name && root == abi.root)
		operation->event.peer = ROOT_HERE;
	return operation;
}

struct operation *collective_rooted(struct call *c, const char *name, int root)
{
	struct operation *operation = collective_prepare(c, name, root);
	if (operation)
		operation_begin(c, operation);
	return operation;
}

bool collective_is_root(const struct call *c, int root) { return root == (c->comm->inter ? abi.root : c->comm->rank); }

/* True on the ranks that exchange data with the root, which in an intracommunicator is one of them. */
bool collective_is_leaf(const struct call *c, int root) { return !c->comm->inter || root >= 0; }

bool collective_in_place(struct call *c, const void *buffer) { return buffer == abi.in_place && !c->comm->inter; }

void collective_keeps_own_share(struct operation *operation, struct region own)
{
	operation->in_place = true;
	region_bounds(&own, &operation->own_low, &operation->own_high);
}

static struct region own_share(const struct call *c, struct region all, int64_t count)
{
	all.base += all.type ? c->comm->rank * count * all.type->extent : 0;
	all.count = count;
	return all;
}

/* The buffer holds data->count elements, "times" times over. */
static void sends(struct call *c, struct operation *operation, const struct data *data, int times, enum use use)
{
	operation->read = check_data(c, data, use);
	operation->read.count *= times;
	operation->event.sent = amount_of(operation->read.type, data->count);
}

static void receives(struct call *c, struct operation *operation, const struct data *data, int times, enum use use)
{
	operation->written = check_data(c, data, use);
	operation->written.count *= times;
	if (times > 1 && operation->written.type && !operation->written.type->dense)
		check_region(c, &operation->written, use); /* the shares may overlap */
	operation->event.received = amount_of(operation->written.type, data->count);
}

static void check_scale(struct call *c, const struct data *data, const struct region *all)
{
	if (all->type)
		scale_check(c, data->count_name, all->count, (double)all->count * all->type->size, true);
}

void coll_bcast(struct call *c, const struct data *data, int root)
{
	struct operation *operation = collective_prepare(c, "root", root);
	if (!operation)
		return;
	if (collective_is_root(c, root))
		sends(c, operation, data, 1, USE_SEND);
	else if (collective_is_leaf(c, root))
		receives(c, operation, data, 1, USE_RECEIVE);
	operation_begin(c, operation);
}

void coll_gather(struct call *c, const struct data *send, const struct data *receive, int root)
{
	struct operation *operation = collective_prepare(c, "root", root);
	if (!operation)
		return;
	bool at_root = collective_is_root(c, root);
	if (collective_is_leaf(c, root) && !(at_root && collective_in_place(c, send->buffer)))
		sends(c, operation, send, 1, USE_SEND);
	if (at_root) {
		receives(c, operation, receive, c->comm->peers, USE_RECEIVE);
		check_scale(c, receive, &operation->written);
		if (collective_in_place(c, send->buffer))
			collective_keeps_own_share(operation, own_share(c, operation->written, receive->count));
	}
	operation_begin(c, operation);
}

void coll_scatter(struct call *c, const struct data *send, const struct data *receive, int root)
{
	struct operation *operation = collective_prepare(c, "root", root);
	if (!operation)
		return;
	bool at_root = collective_is_root(c, root);
	if (at_root) {
		sends(c, operation, send, c->comm->peers, USE_SEND);
		check_scale(c, send, &operation->read);
		if (collective_in_place(c, receive->buffer))
			collective_keeps_own_share(operation, own_share(c, operation->read, send->count));
	}
	if (collective_is_leaf(c, root) && !(at_root && collective_in_place(c, receive->buffer)))
		receives(c, operation, receive, 1, USE_RECEIVE);
	operation_begin(c, operation);
}

/* MPI_Allgather or, if each peer gets its own data, MPI_Alltoall. */
void coll_to_all(struct call *c, const struct data *send, const struct data *receive, bool per_peer)
{
	struct operation *operation = prepare(c);
	operation->event.tag = collective_in_place(c, send->buffer);
	if (!operation->event.tag)
		sends(c, operation, send, per_peer ? c->comm->peers : 1, USE_SEND);
	receives(c, operation, receive, c->comm->peers, USE_RECEIVE);
	check_scale(c, receive, &operation->written);
	if (operation->event.tag && !per_peer)
		collective_keeps_own_share(operation, own_share(c, operation->written, receive->count));
	operation_begin(c, operation);
}

/* send or receive is NULL on ranks that ignore it. */
static void reduce(struct call *c, struct operation *operation, const struct data *send, int times, const struct data *receive, handle op)
{
	if (send)
		sends(c, operation, send, times, USE_REDUCE);
	if (receive)
		receives(c, operation, receive, 1, USE_REDUCE_INTO);
	const struct type *type = send ? operation->read.type : operation->written.type;
	if (type)
		operation->event.op = check_op(c, op, type, OP_REDUCE);
	operation_begin(c, operation);
}

void coll_reduce(struct call *c, const struct data *send, const struct data *receive, handle op, int root)
{
	struct operation *operation = collective_prepare(c, "root", root);
	if (!operation)
		return;
	bool at_root = collective_is_root(c, root);
	bool contributes = collective_is_leaf(c, root) && !(at_root && collective_in_place(c, send->buffer));
	reduce(c, operation, contributes ? send : NULL, 1, at_root ? receive : NULL, op);
}

void coll_allreduce(struct call *c, const struct data *send, const struct data *receive, handle op)
{
	struct operation *operation = prepare(c);
	operation->event.tag = collective_in_place(c, send->buffer);
	reduce(c, operation, operation->event.tag ? NULL : send, 1, receive, op);
}

/* Rank 0 gets no result from MPI_Exscan. */
void coll_scan(struct call *c, const struct data *send, const struct data *receive, handle op, bool exclusive)
{
	if (!check_intra(c))
		return;
	bool in_place = collective_in_place(c, send->buffer), idle = exclusive && c->comm->rank == 0 && !in_place;
	reduce(c, prepare(c), in_place ? NULL : send, 1, idle ? NULL : receive, op);
}

void coll_reduce_scatter_block(struct call *c, const struct data *send, const struct data *receive, handle op)
{
	struct operation *operation = prepare(c);
	if (c->comm->inter)
		operation->event.flags = COLLECTIVE_UNEVEN;
	reduce(c, operation, collective_in_place(c, send->buffer) ? NULL : send, c->comm->size, receive, op);
}
