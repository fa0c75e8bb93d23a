/* A send or a receive that repeats an earlier one, but perhaps for its buffer
 * and tag, needs next to no new checks, unless something that they depend on has
 * changed. Nor does a wait for one plain request. Such calls do only the
 * bookkeeping here, which keeps the latency of short messages low. */
#include "shim.h"

struct shortcut {
	struct repeat arguments;
	uint64_t generation;
	const struct function *function;
	ptrdiff_t caller_at; /* behind a language binding: see struct site */
	uintptr_t caller;
	bool wildcard;       /* a blocking receive whose end depends on its status */
	unsigned tag_limit;  /* below which a tag needs no remark that has not been made */
	uintptr_t low, high; /* the bounds of the data, from the buffer */
	struct region region;
	struct comm *comm;
	uint64_t start_digest, done_digest;
	struct event start, done; /* as they last went to the journal */
};

#define FLAT __attribute__((flatten))

static struct shortcut shortcuts[256];
static uint64_t generation = 1;

void shortcuts_forget(void) { generation++; }

static inline struct shortcut *entry_for(const struct repeat *a)
{
	uint64_t key = (uintptr_t)a->return_address + ((uint64_t)a->peer << 40) + (a->count << 20);
	return &shortcuts[key * 0x9e3779b97f4a7c15 >> 56];
}

static inline bool plain_address(const void *address) { return (intptr_t)address >= FIRST_PAGE; }

static inline bool passes_as(const struct repeat *a, const struct shortcut *shortcut)
{
	const struct repeat *b = &shortcut->arguments;
	return a->return_address == b->return_address && a->count == b->count && a->type == b->type && a->comm == b->comm &&
	       a->peer == b->peer && (a->tag == b->tag || (unsigned)a->tag < shortcut->tag_limit) &&
	       (a->result == b->result || plain_address(a->result)) &&
	       (a->buffer == b->buffer || (plain_address(a->buffer) && !exposed_count));
}

/* Follows a call that went the long way and succeeded. */
void shortcut_learn(struct call *c, const struct repeat *arguments)
{
	const struct operation *operation = c->operations;
	if (process.threaded || c->thread->depth > 1 || !operation || !operation->event.kind)
		return;
	const struct region *region = operation->event.kind == EVENT_SEND ? &operation->read : &operation->written;
	uintptr_t low, high;
	region_bounds(region, &low, &high);
	if (exposure_meets(low, high))
		return;
	const struct site *site = site_of(c->function - functions, arguments->return_address);
	struct shortcut *shortcut = entry_for(arguments);
	*shortcut = (struct shortcut){
		.arguments = *arguments, .generation = generation, .function = c->function,
		.caller_at = site->caller_at, .caller = ((const uintptr_t *)c->frame)[site->caller_at],
		.wildcard = operations_need_status(operation),
		.low = low - region->base, .high = high - region->base, .region = *region, .comm = c->comm, .start = operation->event,
	};
	shortcut->start.slot = SHORTCUT_SLOT;
	if (arguments->tag != ANY) {
		shortcut->tag_limit = 1u + (arguments->tag > PORTABLE_TAG_LIMIT ? process.tag_limit : PORTABLE_TAG_LIMIT);
		shortcut->start.flags |= TAG_RELATIVE;
	}
	shortcut->start_digest = journal_digest(&shortcut->start);
	shortcut->done = operation_ending(&shortcut->start, c->site, DONE_WAITED, NULL);
	shortcut->done_digest = journal_digest(&shortcut->done);
}

static inline struct thread *lone_thread(void)
{
	struct thread *thread = this_thread;
	return thread && !thread->depth && !process.threaded && !process.passive ? thread : NULL;
}

/* Fills in only what a call needs as long as all goes well. */
static inline struct call *begin_call(struct thread *thread, const struct function *function, uint32_t site, const void *frame)
{
	struct call *c = thread->calls;
	thread->depth = 1;
	c->function = function;
	c->thread = thread;
	c->frame = frame;
	c->site = site;
	c->faulty = false;
	thread_begins(thread, site);
	thread_acts(thread);
	return c;
}

static inline void wait_for(struct call *c, uint32_t slot)
{
	struct thread *thread = c->thread;
	thread->wait = WAIT_ALL;
	thread->waits[0] = slot;
	thread->wait_count = 1;
	if (arrival_count)
		arrivals_look(c);
	thread_advance(thread, true);
}

/* Fills in the rest, for a call that must end the long way: it failed, or a second thread has appeared meanwhile. */
static COLD struct call *resume(struct comm *comm, struct operation *operations)
{
	struct call *c = this_thread->calls;
	*c = (struct call){.function = c->function, .thread = c->thread, .frame = c->frame, .site = c->site, .faulty = c->faulty, .spare_status = c->spare_status};
	c->comm = comm;
	c->operations = operations;
	call_lock(c->thread);
	return c;
}

static inline struct shortcut *begin_known(enum call_id id, const struct repeat *arguments, const void *frame)
{
	struct shortcut *shortcut = entry_for(arguments);
	struct thread *thread = lone_thread();
	uintptr_t buffer = (uintptr_t)arguments->buffer;
	if (shortcut->generation != generation || shortcut->function != &functions[id] || !passes_as(arguments, shortcut) || !thread ||
	    (shortcut->caller_at && ((const uintptr_t *)frame)[shortcut->caller_at] != shortcut->caller) ||
	    (pending_count && pending_meets(buffer + shortcut->low, buffer + shortcut->high, shortcut->start.kind == EVENT_RECEIVE)))
		return NULL;
	begin_call(thread, shortcut->function, shortcut->start.site, frame);
	return shortcut;
}

static inline void journal_start(struct shortcut *shortcut, uint32_t slot, int tag)
{
	struct event *start = &shortcut->start;
	int32_t step = tag == ANY ? ANY : tags_step(start->site, tag);
	if (step != start->tag || slot != start->slot) {
		start->tag = step;
		start->slot = slot;
		shortcut->start_digest = journal_digest(start);
	}
	journal_digested(start, shortcut->start_digest);
}

static void journal_end(const struct shortcut *shortcut, unsigned how, const void *status)
{
	struct event start = shortcut->start;
	start.tag = shortcut->arguments.tag;
	struct event done = operation_ending(&start, start.site, how, status);
	journal_event(&done);
}

/* Only the status tells which message a wildcard took. */
void *shortcut_status(const struct shortcut *shortcut, void *status)
{
	return shortcut->wildcard && status == abi.status_ignore ? &this_thread->calls->spare_status : status;
}

/* Each of the three pairs below does all that a wrapper does before MPI's
 * function, or returns NULL; and then all that it does after. */

FLAT const struct shortcut *shortcut_block(enum call_id id, const struct repeat *arguments, const void *frame)
{
	struct shortcut *shortcut = begin_known(id, arguments, frame);
	if (!shortcut)
		return NULL;
	journal_start(shortcut, SHORTCUT_SLOT, arguments->tag);
	wait_for(this_thread->calls, SHORTCUT_SLOT);
	return shortcut;
}

FLAT int shortcut_blocked(const struct shortcut *shortcut, const void *status, int result)
{
	struct thread *thread = this_thread;
	if (result != MPI_SUCCESS || process.threaded) {
		struct call *c = resume(shortcut->comm, NULL);
		operation_new(c, 0); /* tells errors_returned that a message was at stake */
		journal_end(shortcut, call_returned(c, result) ? DONE_WAITED : DONE_FAILED, status);
		return call_leave(c);
	}
	thread_advance(thread, false);
	if (shortcut->wildcard)
		journal_end(shortcut, DONE_WAITED, status);
	else
		journal_digested(&shortcut->done, shortcut->done_digest);
	if (arrival_count)
		arrivals_look(thread->calls);
	thread->depth = 0;
	return result;
}

static inline void post(struct call *c, struct shortcut *shortcut, const struct repeat *arguments)
{
	c->comm = NULL;
	c->operations = NULL;
	c->overlaps = false;
	struct operation *operation = operation_new(c, 0);
	journal_start(shortcut, operation->event.slot, arguments->tag);
	operation->digest = shortcut->start_digest;
	operation->event = shortcut->start;
	operation->event.tag = arguments->tag;
	operation->event.flags &= ~TAG_RELATIVE;
	struct region *region = operation->event.kind == EVENT_SEND ? &operation->read : &operation->written;
	*region = shortcut->region;
	region->base = (uintptr_t)arguments->buffer;
}

/* A send goes out first, and is booked while it is on its way. */
FLAT struct shortcut *shortcut_start(enum call_id id, const struct repeat *arguments, const void *frame)
{
	struct shortcut *shortcut = begin_known(id, arguments, frame);
	if (!shortcut)
		return NULL;
	struct call *c = this_thread->calls;
	if (shortcut->start.kind == EVENT_RECEIVE) {
		if (arrival_count)
			arrivals_look(c);
		post(c, shortcut, arguments);
		arrival_watch(c, c->operations);
	}
	thread_advance(c->thread, true);
	return shortcut;
}

FLAT int shortcut_started(struct shortcut *shortcut, const struct repeat *arguments, int result)
{
	struct thread *thread = this_thread;
	struct call *c = thread->calls;
	call_lock(thread);
	if (shortcut->start.kind == EVENT_SEND)
		post(c, shortcut, arguments);
	if (result != MPI_SUCCESS) {
		call_returned(resume(shortcut->comm, c->operations), result);
		return call_leave(c);
	}
	thread_advance(thread, false);
	request_made(c, arguments->result);
	if (arrival_count)
		arrivals_look(c);
	thread->depth = 0;
	call_unlock(thread);
	return result;
}

FLAT struct request *shortcut_wait(const void *pointer, const void *status, const void *return_address, const void *frame)
{
	struct thread *thread = lone_thread();
	if (!thread || !pointer || process.phase != PHASE_RUNNING || (status != abi.status_ignore && !plain_address(status)))
		return NULL;
	struct site *site = site_of(CALL_Wait, return_address);
	struct request *request = site->origin < FROM_PROFILER ? request_claim_plain(abi_load(KIND_REQUEST, pointer, 0)) : NULL;
	if (!request)
		return NULL;
	struct call *c = begin_call(thread, &functions[CALL_Wait], site->number ? site->number : site_in_program(site, frame), frame);
	pending_check_scope(c, request->operations);
	wait_for(c, request->operations->event.slot);
	return request;
}

FLAT int shortcut_waited(struct request *request, const void *pointer, int result)
{
	struct thread *thread = this_thread;
	struct call *c = thread->calls;
	if (result != MPI_SUCCESS || process.threaded) {
		request_claimed_by(resume(NULL, NULL), request, pointer);
		if (call_returned(c, result))
			requests_completed(c, 1, NULL, DONE_WAITED);
		return call_leave(c);
	}
	thread_advance(thread, false);
	if (arrival_count)
		arrivals_look(c);
	request_end_plain(c, request);
	thread->depth = 0;
	return result;
}
