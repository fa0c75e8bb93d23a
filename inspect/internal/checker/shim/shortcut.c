/* A blocking send or receive that repeats an earlier one needs no new checks,
 * unless something that they depend on has changed. It then costs little more
 * than counting its two events, which keeps the latency of short messages low. */
#include "shim.h"

struct shortcut {
	struct repeat arguments;
	uint64_t generation;
	const struct function *function;
	ptrdiff_t caller_at; /* behind a language binding: see struct site */
	uintptr_t caller;
	uint64_t start_digest, done_digest;
	struct comm *comm;
	struct event start, done;
};

static struct shortcut shortcuts[256];
static uint64_t generation = 1;

void shortcuts_forget(void) { generation++; }

static inline struct shortcut *entry_for(const struct repeat *a)
{
	uint64_t key = (uintptr_t)a->return_address + (uintptr_t)a->buffer + ((uint64_t)a->peer << 40) + ((uint64_t)a->tag << 20);
	return &shortcuts[key * 0x9e3779b97f4a7c15 >> 56];
}

static inline bool same_arguments(const struct repeat *a, const struct repeat *b)
{
	return a->return_address == b->return_address && a->buffer == b->buffer && a->count == b->count &&
	       a->type == b->type && a->comm == b->comm && a->peer == b->peer && a->tag == b->tag && a->status == b->status;
}

/* Follows a call that went the long way and succeeded. */
void shortcut_learn(struct call *c, const struct repeat *arguments)
{
	const struct operation *operation = c->operations;
	if (process.threaded || c->thread->depth > 1 || !operation || !operation->event.kind || operations_need_status(operation))
		return;
	uintptr_t low, high;
	region_bounds(operation->read.type ? &operation->read : &operation->written, &low, &high);
	if (exposure_meets(low, high))
		return;
	const struct site *site = site_of(c->function - functions, arguments->return_address);
	struct shortcut *shortcut = entry_for(arguments);
	*shortcut = (struct shortcut){
		.arguments = *arguments, .generation = generation, .function = c->function,
		.caller_at = site->caller_at, .caller = ((const uintptr_t *)c->frame)[site->caller_at],
		.comm = c->comm, .start = operation->event,
	};
	shortcut->start.slot = SHORTCUT_SLOT;
	shortcut->done = operation_ending(&shortcut->start, c->site, DONE_WAITED);
	shortcut->start_digest = journal_digest(&shortcut->start);
	shortcut->done_digest = journal_digest(&shortcut->done);
}

/* Does all that a wrapper does before MPI's function, or returns NULL. */
const struct shortcut *shortcut_take(enum call_id id, const struct repeat *arguments, const void *frame)
{
	const struct shortcut *shortcut = entry_for(arguments);
	struct thread *thread = this_thread;
	if (shortcut->generation != generation || shortcut->function != &functions[id] || !same_arguments(&shortcut->arguments, arguments) ||
	    !thread || thread->depth || process.threaded || process.passive || pending_count > 0 ||
	    (shortcut->caller_at && ((const uintptr_t *)frame)[shortcut->caller_at] != shortcut->caller))
		return NULL;

	struct call *c = &thread->calls[thread->depth++];
	c->function = shortcut->function;
	c->thread = thread;
	c->frame = frame;
	c->site = shortcut->start.site;
	c->faulty = false;
	thread_begins(thread, c->site);
	thread_acts(thread);
	thread->wait = WAIT_ALL;
	thread->waits[thread->wait_count++] = SHORTCUT_SLOT;
	journal_digested(&shortcut->start, shortcut->start_digest);
	thread_advance(thread, true);
	return shortcut;
}

static __attribute__((noinline)) int fail(struct call *c, const struct shortcut *shortcut, int result)
{
	*c = (struct call){.function = c->function, .thread = c->thread, .frame = c->frame, .site = c->site, .comm = shortcut->comm};
	operation_new(c, 0); /* tells errors_returned that a message was at stake */
	call_returned(c, result);
	struct event failed = operation_ending(&shortcut->start, c->site, DONE_FAILED);
	journal_event(&failed);
	return call_leave(c);
}

int shortcut_return(const struct shortcut *shortcut, int result)
{
	struct thread *thread = this_thread;
	if (result != MPI_SUCCESS)
		return fail(&thread->calls[0], shortcut, result);
	thread_advance(thread, false);
	call_lock(thread); /* a second thread may have appeared meanwhile */
	journal_digested(&shortcut->done, shortcut->done_digest);
	thread->depth = 0;
	call_unlock(thread);
	return result;
}
