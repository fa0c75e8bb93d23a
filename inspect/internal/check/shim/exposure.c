/* The memory that this rank has in windows. */
#include "shim.h"

/* Each buffer is compared with every exposed region, so only this many are watched. */
enum { MAX_EXPOSED = 64 };

static struct exposed {
	uintptr_t low, high;
	struct window *window;
	uint32_t site;
} exposed[MAX_EXPOSED];
int exposed_count;

/* Even a window without memory gets an entry, so that exposed_count says whether there are windows. */
void exposure_add(struct call *c, struct window *window, const void *base, int64_t size)
{
	if (exposed_count < MAX_EXPOSED)
		exposed[exposed_count++] = (struct exposed){(uintptr_t)base, (uintptr_t)base + (base ? size : 0), window, c->site};
	else
		window->unlisted = true;
}

void exposure_attach(struct call *c, const void *base, int64_t size)
{
	for (const struct exposed *e = exposed; e < exposed + exposed_count; e++)
		if (e->window == c->window && size > 0 && e->low < e->high && e->low < (uintptr_t)base + size && (uintptr_t)base < e->high)
			report((struct finding){ERROR, "buffer_overlap", "base", c->site, e->site, "attached"}, "base overlaps memory that is attached to this window");
}

void exposure_detach(struct call *c, const void *base)
{
	for (int i = exposed_count - 1; base && i >= 0; i--)
		if (exposed[i].window == c->window && exposed[i].low == (uintptr_t)base) {
			exposed[i] = exposed[--exposed_count];
			return;
		}
	if (base && !c->window->unlisted)
		FAULT(c, "invalid_argument", "base", "base is not the start of memory that is attached to this window");
}

void exposure_free(struct call *c)
{
	exposure_check(c, false);
	for (const struct exposed *e = exposed; e < exposed + exposed_count; e++)
		if (e->window == c->window && c->window->allocated && e->low < e->high)
			pending_freed(e->low, e->high, c->site);
	exposure_end(c->window);
}

void exposure_end(const struct window *window)
{
	for (int i = exposed_count - 1; i >= 0; i--)
		if (exposed[i].window == window)
			exposed[i] = exposed[--exposed_count];
}

/* A call whose buffer is in a window accesses that window. The monitor compares it with the other ranks' accesses. */
static void record_use(struct event use, uintptr_t low, uintptr_t high)
{
	for (const struct exposed *e = exposed; e < exposed + exposed_count && low < high; e++) {
		const struct window *window = e->window;
		if (!window->comm.id || low < e->low || e->high < high)
			continue;
		bool exclusive = window->access[window->comm.rank] & TARGET_EXCLUSIVE;
		journal_event(&(struct event){
			.kind = EVENT_ACCESS, .flags = use.flags | (window->fenced ? ACCESS_FENCED : 0), .site = use.site, .slot = use.slot,
			.comm = window->comm.id, .peer = window->comm.rank, .first = low - (window->dynamic ? 0 : e->low), .bytes = high - low, .contiguous = high - low,
			.tag = use.tag | CONTEXT_LOCAL | (window->posted ? CONTEXT_POSTED : 0) | (exclusive ? CONTEXT_EXCLUSIVE : 0),
		});
	}
}

static void record_region(const struct operation *operation, const struct region *region, struct event use)
{
	uintptr_t low, high;
	region_bounds(region, &low, &high);
	if (low == high || !region->type->dense)
		return;
	if (operation->in_place) {
		record_use(use, low, MIN(high, operation->own_low));
		low = MAX(low, operation->own_high);
	}
	record_use(use, low, high);
}

void exposure_use(struct call *c, const struct operation *operation)
{
	/* A call reads its buffer before it receives anything, and writes it afterwards. */
	unsigned own = !(c->function->traits & TRAIT_LOCAL);
	c->thread->local_count += own;
	unsigned context = ordering_context(c);
	c->thread->local_count -= own;
	record_region(operation, &operation->read, (struct event){.site = c->site, .tag = context});
	struct event write = {.flags = ACCESS_WRITES, .site = c->site, .tag = context | CONTEXT_AFTER_RECEIVE};
	if (operation->event.kind == EVENT_RECEIVE) {
		write.flags |= ACCESS_RECEIVES;
		write.slot = operation->event.slot;
	}
	record_region(operation, &operation->written, write);
}

static void report_lost(struct exposed *e, uint32_t site, const char *how)
{
	struct window *window = e->window;
	report((struct finding){window->posted || window->unfenced_site ? ERROR : WARNING, "window_memory", "", site, e->site, "exposed"},
	       "the memory of a window %s before %s", how, window->dynamic ? "MPI_Win_detach" : "MPI_Win_free");
	if (!window->dynamic)
		window->lost_site = site;
	window->unlisted = true;
	e->low = e->high = 0;
}

bool exposure_starts_in(uintptr_t low, uintptr_t high)
{
	for (const struct exposed *e = exposed; e < exposed + exposed_count; e++)
		if (e->low < e->high && low <= e->low && e->low < high)
			return true;
	return false;
}

void exposure_freed(uintptr_t low, uintptr_t high, uint32_t site)
{
	for (struct exposed *e = exposed; e < exposed + exposed_count; e++)
		if (e->low < e->high && low <= e->low && e->low < high)
			report_lost(e, site, "is freed");
}

/* Runs before a call that opens the window to other ranks, or frees it. */
void exposure_check(struct call *c, bool opens)
{
	if (opens && c->window->lost_site)
		report((struct finding){ERROR, "window_memory", "win", c->site, c->window->lost_site, "lost"}, "the window is still in use, but its memory is gone");
	for (struct exposed *e = exposed; e < exposed + exposed_count; e++)
		if (e->window == c->window && e->low < e->high && memory_out_of_scope(c, e->low))
			report_lost(e, c->site, "is a local variable of a function that has returned");
}
