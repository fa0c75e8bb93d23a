/* Whether a rank may have passed word to another, or got word, since the last
 * collective of the whole world. Where it cannot have, nothing has put its
 * one-sided calls in order with those of others. Every call counts as both,
 * unless calls.txt says that it is quiet. */
#include "shim.h"

static bool heard, spoke;
/* So many calls that are not quiet had been made at the last such collective, and at the last flush. */
static unsigned calls_at_meeting, calls_at_flush;
/* Loads and stores can carry word unseen. */
static bool shares_memory;

static unsigned loud_calls(const struct call *c) { return c->thread->recent_count - c->thread->quiet_count; }

static bool several_threads(void) { return process.threads->next; }

void hearsay_hears(void) { heard = true; }

void hearsay_speaks(void) { spoke = true; }

void hearsay_share_memory(void) { shares_memory = true; }

unsigned hearsay_standing(const struct call *c)
{
	if (several_threads())
		return STANDING_THREADED;
	return heard || shares_memory || loud_calls(c) != calls_at_meeting ? STANDING_INFORMED : 0;
}

unsigned hearsay_flush(const struct call *c)
{
	unsigned flags = spoke || loud_calls(c) != calls_at_flush ? FLUSH_SPOKE : 0;
	spoke = false;
	calls_at_flush = loud_calls(c);
	return flags | (several_threads() ? FLUSH_THREADED : 0);
}

/* Returns the flags to add to a collective's. */
unsigned hearsay_meeting(const struct call *c, unsigned flags)
{
	if (c->function->form != FORM_BLOCKING || c->comm->inter || c->comm->size != process.size ||
	    flags & (COLLECTIVE_NEIGHBORS | COLLECTIVE_UNSYNCHRONIZED) || several_threads())
		return 0;
	bool before = spoke || loud_calls(c) - 1 != calls_at_flush;
	heard = spoke = false;
	calls_at_meeting = calls_at_flush = loud_calls(c);
	return COLLECTIVE_PHASE | (before && exposed_count ? COLLECTIVE_SPOKE : 0);
}
