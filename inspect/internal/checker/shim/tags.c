/* The journal has a message's tag as the step from the last tag at the same
 * site, so that a loop that counts in its tags still repeats itself. Where the
 * count starts again and again, as with i % 1000, the steps go round a ring. */
#include "shim.h"

/* Tags that have risen this often and then fall are taken to have come round. */
enum { RISES = 8 };

static struct dial {
	int32_t tag, rise; /* the last of each */
	uint32_t rises;
	int32_t low;
	uint32_t size; /* of the ring, or 0 */
} *dials;

/* Sites are numbered in turn, from 1. */
void tags_add_site(uint32_t site)
{
	if ((site & (site - 1)) == 0 && !(dials = realloc(dials, 2 * site * sizeof *dials)))
		out_of_memory();
	dials[site] = (struct dial){0};
}

static COLD void set_ring(uint32_t site, int32_t low, uint32_t size)
{
	dials[site].low = low;
	dials[site].size = size;
	dials[site].rises = 0;
	journal_event(&(struct event){.kind = EVENT_RING, .site = site, .first = low, .bytes = size});
}

int32_t tags_step(uint32_t site, int32_t tag)
{
	struct dial *dial = &dials[site];
	int32_t step = tag - dial->tag;
	dial->tag = tag;
	if (dial->size && (uint32_t)(tag - dial->low) >= dial->size)
		set_ring(site, 0, 0);
	if (step > 0) {
		dial->rise = step;
		dial->rises++;
	} else if (step < 0) {
		if (!dial->size && dial->rises >= RISES && (int64_t)dial->rise - step <= INT32_MAX)
			set_ring(site, tag, dial->rise - step);
		dial->rises = 0;
		step += dial->size;
	}
	return step;
}

void tags_relate(struct event *event)
{
	if (event->tag == ANY || process.thread_level == MPI_THREAD_MULTIPLE)
		return;
	event->tag = tags_step(event->site, event->tag);
	event->flags |= TAG_RELATIVE;
}
