/* The buffers of operations that are under way. */
#include "shim.h"

struct bounds {
	uintptr_t low, high;
};

static struct watched {
	struct bounds read, written;
	struct operation *operation;
} watched[MAX_WATCHED];
int pending_count;

static struct bounds bounds_of(const struct region *region)
{
	struct bounds bounds;
	region_bounds(region, &bounds.low, &bounds.high);
	return bounds;
}

static bool meet(struct bounds a, struct bounds b) { return a.low < b.high && b.low < a.high; }

static void compare(struct call *c, const struct region *own, const struct region *other, struct operation *owner)
{
	if (!regions_overlap(own, other))
		return;
	if (owner->store_watch)
		store_watch_remove(owner); /* the overlap explains any change in its buffer */
	c->overlaps = true;
	report((struct finding){ERROR, "buffer_overlap", own->name, c->site, owner->event.site, "pending"},
	       "%s overlaps memory that a pending operation is %s", own->name, other == &owner->read ? "sending from" : "receiving into");
}

/* The buffers of a call that another thread is in are in use too. */
static void compare_threads(struct call *c, struct operation *operation)
{
	operation_hold(operation); /* so that other threads can compare their buffers with it */
	for (const struct thread *thread = process.threads; thread; thread = thread->next) {
		const struct call *call = call_of_other_thread(c, thread);
		for (struct operation *other = call ? call->operations : NULL; other; other = other->next) {
			if (!other->held)
				continue;
			compare(c, &operation->read, &other->written, other);
			compare(c, &operation->written, &other->written, other);
			compare(c, &operation->written, &other->read, other);
		}
	}
}

/* Any number of operations may read the same memory. */
void pending_check(struct call *c, struct operation *operation)
{
	const struct region *read = &operation->read, *written = &operation->written;
	if (read->type && written->type && regions_overlap(read, written))
		REMARK(c, ERROR, "buffer_overlap", written->name, "%s overlaps %s%s", written->name, read->name,
		       operation->event.kind == EVENT_COLLECTIVE ? "; to use one buffer for both, pass MPI_IN_PLACE" : "");
	if (exposed_count)
		exposure_use(c, operation);
	if (process.thread_level == MPI_THREAD_MULTIPLE && process.threads->next)
		compare_threads(c, operation);
	if (pending_count == 0)
		return;
	struct bounds reads = bounds_of(read), writes = bounds_of(written);
	for (const struct watched *other = watched; other < watched + pending_count; other++) {
		if (meet(reads, other->written))
			compare(c, read, &other->operation->written, other->operation);
		if (meet(writes, other->written))
			compare(c, written, &other->operation->written, other->operation);
		if (meet(writes, other->read))
			compare(c, written, &other->operation->read, other->operation);
	}
}

void pending_watch(struct operation *operation)
{
	if (operation->watch || pending_count == MAX_WATCHED)
		return;
	struct watched *entry = &watched[pending_count];
	region_bounds(&operation->read, &entry->read.low, &entry->read.high);
	region_bounds(&operation->written, &entry->written.low, &entry->written.high);
	if (!entry->read.high && !entry->written.high)
		return;
	entry->operation = operation;
	operation->checksum = region_checksum(&operation->read);
	operation->watch = ++pending_count;
}

void pending_verify(struct call *c, struct operation *operation)
{
	if (operation->watch && operation->read.type && operation->checksum != region_checksum(&operation->read))
		report((struct finding){ERROR, "buffer_changed", operation->read.name, operation->event.site, c->site, "completed"},
		       "%s was changed while the operation was pending", operation->read.name);
}

void pending_forget(struct operation *operation)
{
	if (operation->store_watch)
		store_watch_remove(operation);
	if (!operation->watch)
		return;
	struct watched *entry = &watched[operation->watch - 1], *last = &watched[--pending_count];
	if (entry != last) {
		*entry = *last;
		entry->operation->watch = operation->watch;
	}
	operation->watch = 0;
}

/* Returns the name of the operation's buffer that begins within the bounds, or NULL. */
static const char *starting_in(const struct watched *entry, struct bounds bounds)
{
	if (meet(entry->read, bounds) && region_starts_in(&entry->operation->read, bounds.low, bounds.high))
		return entry->operation->read.name;
	if (meet(entry->written, bounds) && region_starts_in(&entry->operation->written, bounds.low, bounds.high))
		return entry->operation->written.name;
	return NULL;
}

void pending_check_scope(struct call *c, struct operation *operation)
{
	if (!operation->watch)
		return;
	const struct watched *entry = &watched[operation->watch - 1];
	bool read = memory_out_of_scope(c, entry->read.low);
	if (!read && !memory_out_of_scope(c, entry->written.low))
		return;
	const char *name = read ? operation->read.name : operation->written.name;
	report((struct finding){ERROR, "buffer_freed", name, operation->event.site, c->site, "noticed"},
	       "%s is a local variable of a function that returned while the operation was pending", name);
	pending_forget(operation);
}

bool pending_starts_in(uintptr_t low, uintptr_t high)
{
	for (const struct watched *entry = watched; entry < watched + pending_count; entry++)
		if (starting_in(entry, (struct bounds){low, high}))
			return true;
	return false;
}

void pending_freed(uintptr_t low, uintptr_t high, uint32_t site)
{
	for (int i = pending_count - 1; i >= 0; i--) {
		struct operation *operation = watched[i].operation;
		const char *name = starting_in(&watched[i], (struct bounds){low, high});
		if (!name)
			continue;
		report((struct finding){ERROR, "buffer_freed", name, operation->event.site, site, "freed"}, "%s was freed while the operation was pending", name);
		pending_forget(operation);
	}
}

/* Explains a crash at this address. */
void pending_faulted(struct call *c, uintptr_t address)
{
	struct bounds byte = {address, address + 1};
	for (const struct watched *entry = watched; entry < watched + pending_count; entry++) {
		const struct operation *operation = entry->operation;
		const struct region *region = meet(entry->read, byte) ? &operation->read : meet(entry->written, byte) ? &operation->written : NULL;
		if (region && region->type->dense)
			report((struct finding){ERROR, "invalid_buffer", region->name, operation->event.site, c->site, "noticed"},
			       "%s cannot be accessed: it was unmapped while the operation was pending, or is shorter than the count says", region->name);
	}
}

/* Synchronizing a window releases the buffers of its transfers, even if their requests have not been completed. */
void pending_complete_transfers(struct call *c, int target)
{
	for (int i = pending_count - 1; i >= 0; i--) {
		struct operation *operation = watched[i].operation;
		if (operation->window != c->window || (target != ANY && operation->target != target))
			continue;
		pending_check_scope(c, operation);
		pending_verify(c, operation);
		pending_forget(operation);
	}
}
