/* Tracks whether a rank may have sent or received any information since the last collective of the
 * whole world. If it cannot have, nothing orders its one-sided calls with those of other ranks. Every
 * call counts as both sending and receiving, unless calls.txt marks it +local. */
#include "shim.h"

static bool may_have_received, may_have_sent;
/* The number of communicating calls at the last such collective, and at the last flush. */
static unsigned calls_at_collective, calls_at_flush;
/* With a shared-memory window, ranks can communicate through loads and stores, which are not seen. */
static bool shares_memory;

static unsigned communicating_calls(const struct call *c) { return c->thread->recent_count - c->thread->local_count; }

static bool several_threads(void) { return process.threads->next; }

void ordering_note_receive(void) { may_have_received = true; }

void ordering_note_send(void) { may_have_sent = true; }

void ordering_note_shared_memory(void) { shares_memory = true; }

unsigned ordering_context(const struct call *c)
{
	if (several_threads())
		return CONTEXT_THREADED;
	return may_have_received || shares_memory || communicating_calls(c) != calls_at_collective ? CONTEXT_AFTER_RECEIVE : 0;
}

unsigned ordering_flush_flags(const struct call *c)
{
	unsigned flags = may_have_sent || communicating_calls(c) != calls_at_flush ? FLUSH_AFTER_SEND : 0;
	may_have_sent = false;
	calls_at_flush = communicating_calls(c);
	return flags | (several_threads() ? FLUSH_THREADED : 0);
}

/* Returns the flags to add to a collective's. */
unsigned ordering_collective_flags(const struct call *c, unsigned flags)
{
	if (c->function->form != FORM_BLOCKING || c->comm->inter || c->comm->size != process.size ||
	    flags & (COLLECTIVE_NEIGHBORS | COLLECTIVE_UNSYNCHRONIZED) || several_threads())
		return 0;
	bool before = may_have_sent || communicating_calls(c) - 1 != calls_at_flush;
	may_have_received = may_have_sent = false;
	calls_at_collective = calls_at_flush = communicating_calls(c);
	return COLLECTIVE_PHASE | (before && exposed_count ? COLLECTIVE_AFTER_SEND : 0);
}
