/* One-sided transfers. */
#include "shim.h"

/* An epoch may last for ever; past this many transfers, buffers go unwatched. */
enum { MAX_KEPT = 256 };
/* What a transfer costs beyond its data, in bytes. */
enum { OVERHEAD = 1024 };

/* Returns NULL if nothing is transferred. */
static struct type *check_target(struct call *c, const struct target_data *target, unsigned *flags)
{
	struct data data = {NULL, target->count, target->type, NULL, "target_count", "target_datatype"};
	struct type *type = check_elements(c, &data, USE_LOCAL);
	if (!check_rank(c, "target_rank", target->rank, c->comm->size, ALLOW_PROC_NULL) || target->rank == abi.proc_null)
		return NULL;
	if (target->displacement < 0 && !c->window->dynamic)
		FAULT(c, "window_range", "target_disp", "target_disp is negative: %" PRId64, target->displacement);
	else if (c->window->dynamic && type && target->count > 0 && type->size > 0 && (uint64_t)(target->displacement + type->true_lb) < FIRST_PAGE)
		FAULT(c, "window_range", "target_disp", "target_disp is %" PRId64 ", but in a dynamic window it is an address, from MPI_Get_address on the target",
		      target->displacement);
	return window_admit(c, target->rank, flags) ? type : NULL;
}

static void record_pair(struct call *c, struct amount sent, struct amount received)
{
	journal_event(&(struct event){.kind = EVENT_PAIR, .site = c->site, .sent = sent, .received = received});
}

static int64_t contiguous_bytes(const struct region *region)
{
	const struct type *type = region->type;
	if (type->dense)
		return region->count * type->size;
	return region->count && type->layout.length && type->layout.blocks->offset == type->true_lb ? type->layout.blocks->bytes : 0;
}

static uint32_t element_code(const struct type *type)
{
	const struct basic *element = signature_element(&type->signature);
	return element ? element->class << 8 | (uint8_t)type->signature.runs->size : 0;
}

static void record_access(struct call *c, const struct target_data *target, const struct region *region, unsigned flags)
{
	uintptr_t low, high;
	region_bounds(region, &low, &high);
	if (!c->comm->id)
		return;
	bool exclusive = c->window->access[target->rank] & TARGET_EXCLUSIVE;
	if (c->function->form != FORM_BLOCKING)
		flags |= ACCESS_REQUESTED;
	journal_event(&(struct event){
		.kind = EVENT_ACCESS, .flags = flags, .site = c->site, .slot = flags & ACCESS_ATOMIC ? element_code(region->type) : 0, .comm = c->comm->id,
		.peer = target->rank, .op = target->op, .displacement = target->displacement, .first = low, .bytes = high - low,
		.contiguous = contiguous_bytes(region), .tag = ordering_context(c) | (exclusive ? CONTEXT_EXCLUSIVE : 0),
	});
}

/* Without a request, the buffers are in use until the window is synchronized. */
static void keep(struct call *c, struct operation *operation)
{
	struct window *window = c->window;
	if (c->function->form != FORM_BLOCKING || window->transfer_count == MAX_KEPT)
		return;
	c->operations = operation->next;
	operation_hold(operation);
	pending_watch(operation);
	operation->next = window->transfers;
	window->transfers = operation;
	window->transfer_count++;
}

static struct operation *new_transfer(struct call *c, int target)
{
	struct operation *operation = operation_new(c, 0);
	operation->window = c->window;
	operation->target = target;
	return operation;
}

/* Returns the target's datatype, or NULL if nothing is transferred. */
static struct type *transfer(struct call *c, const struct data *origin, const struct data *result, const struct target_data *target, unsigned flags)
{
	struct region remote = {0, target->count, check_target(c, target, &flags), "the target"};
	if (!remote.type)
		return NULL;
	struct operation *operation = new_transfer(c, target->rank);
	if (origin)
		operation->read = check_data(c, origin, USE_LOCAL);
	if (result)
		operation->written = check_data(c, result, USE_REDUCE_INTO);
	if (c->faulty)
		return NULL;
	if (origin && remote.count > 0 && region_overlaps_itself(&remote))
		REMARK(c, ERROR, "overlapping_datatype", "target_datatype", "target_datatype has entries that overlap");
	struct amount there = amount_of(remote.type, remote.count);
	if (origin)
		record_pair(c, amount_of(operation->read.type, origin->count), there);
	if (result)
		record_pair(c, there, amount_of(operation->written.type, result->count));
	/* A get into a longer buffer fills only the first part of it. */
	if (result && remote.count * remote.type->size < result->count * operation->written.type->size)
		operation->written.count = howmany(remote.count * remote.type->size, operation->written.type->size);
	/* A put into a longer target writes only the first part of it. */
	if (origin && origin->count * operation->read.type->size < remote.count * remote.type->size)
		remote.count = origin->count * operation->read.type->size / remote.type->size;
	record_access(c, target, &remote, flags | (result ? ACCESS_FETCHES : 0));
	pending_check(c, operation);
	if (!(flags & ACCESS_ATOMIC)) /* an atomic call may write its result several times */
		store_watch_add(c, operation);
	if (origin)
		ordering_note_send();
	c->window->fetching |= result != NULL;
	c->window->unflushed_bytes += OVERHEAD + remote.count * remote.type->size;
	lock_await(c, target->rank);
	keep(c, operation);
	return remote.type;
}

void transfer_put(struct call *c, const struct data *origin, const struct target_data *target)
{
	transfer(c, origin, NULL, target, ACCESS_WRITES);
}

void transfer_get(struct call *c, const struct data *origin, const struct target_data *target)
{
	transfer(c, NULL, origin, target, 0);
}

/* With MPI_NO_OP the origin's arguments are ignored. */
void transfer_accumulate(struct call *c, const struct data *origin, const struct data *result, const struct target_data *target, handle op)
{
	struct target_data combined = *target;
	combined.op = op_code(op);
	bool reads_only = result && combined.op == CODE_NO_OP;
	const struct type *type = transfer(c, reads_only ? NULL : origin, result, &combined, ACCESS_ATOMIC | (reads_only ? 0 : ACCESS_WRITES));
	if (type)
		check_op(c, op, type, result ? OP_FETCH : OP_ACCUMULATE);
}

void transfer_swap(struct call *c, const struct data *origin, const void *compare, const struct data *result, const struct target_data *target)
{
	struct type *type = transfer(c, origin, result, target, ACCESS_ATOMIC | ACCESS_WRITES);
	if (!type || !check_pointer(c, "compare_addr", compare) || !type->basic)
		return;
	if (compare != result->buffer) {
		struct operation *comparison = new_transfer(c, target->rank);
		comparison->read = (struct region){(uintptr_t)compare, 1, type, "compare_addr"};
		pending_check(c, comparison);
		keep(c, comparison);
	}
	enum type_class class = type->basic->class;
	if (class == CLASS_REAL || class == CLASS_COMPLEX || class == CLASS_PAIR)
		REMARK(c, ERROR, "op_datatype", "datatype", "compare-and-swap is not defined for %s", type->basic->name);
}

/* Runs before the call that completes the transfers, because other ranks may write to the window once that has begun. */
void transfers_complete(struct call *c, int target)
{
	struct window *window = c->window;
	store_watches_check(c);
	pending_complete_transfers(c, target);
	for (struct operation **link = &window->transfers, *operation; (operation = *link);) {
		if (target != ANY && operation->target != target) {
			link = &operation->next;
			continue;
		}
		*link = operation->next;
		operation->next = NULL;
		operations_free(operation);
		window->transfer_count--;
	}
}

/* The same for a flush, an unlock or MPI_Win_complete, which are also recorded in the journal. */
void transfers_flush(struct call *c, int target, unsigned flags)
{
	struct window *window = c->window;
	transfers_complete(c, target);
	if (window->fetching)
		ordering_note_receive();
	if (target == ANY || (window->locks && !window->locks->next && !window->locked_all)) {
		window->fetching = false;
		if (!(flags & FLUSH_LOCAL))
			window->unflushed_bytes = 0;
	}
	if (c->comm->id)
		journal_event(&(struct event){.kind = EVENT_FLUSH, .flags = flags | ordering_flush_flags(c), .site = c->site, .comm = c->comm->id, .peer = target});
}
