/* The buffers of operations that are under way. */
#include "shim.h"

/* Each call is compared with all of them, so further ones are not watched. */
enum { MAX_WATCHED = 1024 };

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

static void compare(struct call *c, const struct region *own, const struct region *other, const struct operation *owner)
{
	if (!regions_overlap(own, other))
		return;
	report((struct finding){ERROR, "buffer_overlap", own->name, c->site, owner->event.site, "pending"},
	       "%s overlaps memory that a pending operation is %s", own->name, other == &owner->read ? "sending from" : "receiving into");
}

/* Any number of operations may read the same memory. */
void pending_check(struct call *c, const struct operation *operation)
{
	const struct region *read = &operation->read, *written = &operation->written;
	if (read->type && written->type && regions_overlap(read, written))
		REMARK(c, ERROR, "buffer_overlap", written->name, "%s overlaps %s%s", written->name, read->name,
		       operation->event.kind == EVENT_COLLECTIVE ? "; to use one buffer for both, pass MPI_IN_PLACE" : "");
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
	struct watched entry = {bounds_of(&operation->read), bounds_of(&operation->written), operation};
	if (operation->watch || pending_count == MAX_WATCHED || (!entry.read.high && !entry.written.high))
		return;
	operation->checksum = region_checksum(&operation->read);
	watched[pending_count++] = entry;
	operation->watch = pending_count;
}

void pending_verify(struct call *c, struct operation *operation)
{
	if (operation->watch && operation->checksum != region_checksum(&operation->read))
		report((struct finding){ERROR, "buffer_changed", operation->read.name, operation->event.site, c->site, "completed"},
		       "%s was changed while the operation was pending", operation->read.name);
}

void pending_forget(struct operation *operation)
{
	if (!operation->watch)
		return;
	struct watched *entry = &watched[operation->watch - 1];
	*entry = watched[--pending_count];
	entry->operation->watch = operation->watch;
	operation->watch = 0;
}

/* Synchronizing a window gives back the buffers of its transfers, also of those whose request is still open. */
void pending_complete_transfers(struct call *c, int target)
{
	for (int i = pending_count - 1; i >= 0; i--) {
		struct operation *operation = watched[i].operation;
		if (operation->window != c->window || (target != ANY && operation->target != target))
			continue;
		pending_verify(c, operation);
		pending_forget(operation);
	}
}
