/* Windows and their active epochs. lock.c has the passive ones. */
#include "shim.h"

/* The journal records MPI_Win_post and MPI_Win_complete as messages with these tags. */
enum { TAG_POST, TAG_COMPLETE };

/* Leaves c->window NULL for a window that an unwrapped function created, because its epochs are unknown. */
void check_window(struct call *c, const char *name, handle value)
{
	struct object *object;
	if (!object_argument(c, name, KIND_WIN, abi_handle(KIND_WIN, value), &object))
		return;
	c->window = (struct window *)object;
	c->comm = (struct comm *)object;
}

void window_create(struct call *c, const void *base, int64_t size, int64_t unit, bool has_base)
{
	if (!check_intra(c) || !check_size(c, "size", size))
		return;
	if (unit <= 0)
		FAULT(c, "invalid_argument", "disp_unit", "disp_unit is %" PRId64 "; it must be positive", unit);
	else if (has_base && !base && size > 0)
		REMARK(c, WARNING, "null_buffer", "base", "base is a null pointer, but size is %" PRId64, size);
	if (!c->faulty)
		collective(c, 0, 0);
}

/* A negative size means a dynamic window. */
void window_made(struct call *c, const void *result, const void *base, int64_t size, int64_t unit)
{
	handle value = abi_load(KIND_WIN, result, 0);
	struct window *window = object_add(KIND_WIN, value, sizeof *window, c->site);
	comm_copy(c, &window->comm, "window");
	window->dynamic = size < 0;
	window->allocated = c->function->family == CALL_Win_allocate || c->function->family == CALL_Win_allocate_shared;
	window->access = allocate(window->comm.size, sizeof *window->access);
	errors_watch_window(value);
	exposure_add(c, window, base, size);
	if (c->function->family == CALL_Win_allocate_shared)
		ordering_note_shared_memory();
	if (window->comm.id)
		journal_event(&(struct event){.kind = EVENT_WINDOW, .site = c->site, .comm = window->comm.id, .bytes = size, .unit = unit});
}

void window_destroy(struct window *window)
{
	exposure_end(window);
	operations_free(window->locks);
	operations_free(window->transfers);
	operations_free(window->awaited_posts);
	operations_free(window->awaited_completes);
	free(window->access);
}

const char *window_open_access(const struct window *window)
{
	if (window->locks)
		return "a lock is still held";
	return window->started ? "MPI_Win_start has not been followed by MPI_Win_complete" : NULL;
}

static const char *open_epoch(const struct window *window)
{
	return window->posted ? "MPI_Win_post has not been followed by MPI_Win_wait" : window_open_access(window);
}

void window_check_fence_closed(struct call *c)
{
	if (c->window->unfenced_site)
		report((struct finding){ERROR, "epoch", "win", c->site, c->window->unfenced_site, "issued"},
		       "a one-sided call was not completed by MPI_Win_fence");
}

void window_free(struct call *c)
{
	if (open_epoch(c->window))
		EPOCH_ERROR(c, "the window is freed while %s", open_epoch(c->window));
	window_check_fence_closed(c);
	operations_free(c->window->transfers);
	c->window->transfers = NULL;
	exposure_free(c);
	collective(c, 0, 0);
}

void window_attach(struct call *c)
{
	if (!c->window->dynamic)
		FAULT(c, "wrong_window", "win", "win was not made by MPI_Win_create_dynamic");
}

void window_check_assertions(struct call *c, int assertions, int allowed)
{
	if (assertions & ~allowed)
		REMARK(c, ERROR, "invalid_argument", "assert", "assert is %d, which has flags that this call does not take", assertions);
}

void window_fence(struct call *c, int assertions)
{
	struct window *window = c->window;
	int shared = abi.mode_noprecede | abi.mode_nosucceed;
	window_check_assertions(c, assertions, shared | abi.mode_nostore | abi.mode_noput);
	if (open_epoch(window))
		EPOCH_ERROR(c, "a fence is called while %s", open_epoch(window));
	if (assertions & abi.mode_noprecede && window->unfenced_site)
		report((struct finding){ERROR, "epoch", "assert", c->site, window->unfenced_site, "issued"},
		       "assert has MPI_MODE_NOPRECEDE, but the fence completes a one-sided call");
	exposure_check(c, window->unfenced_site || !(assertions & abi.mode_nosucceed));
	transfers_complete(c, ANY);
	window->unflushed_bytes = 0;
	window->unfenced_site = 0;
	window->fenced = !(assertions & abi.mode_nosucceed);
	collective(c, COLLECTIVE_FENCE | (assertions & abi.mode_noput ? COLLECTIVE_NO_PUT : 0), assertions & shared);
}

/* The caller frees the array. */
static int *ranks_in_window(struct call *c, handle group, int *count)
{
	handle own = 0;
	PMPI(Win_get_group)(c->comm->object.value, &own);
	int *ranks = group_ranks_in(group, own, count);
	PMPI(Group_free)(&own);
	for (int i = 0; i < *count; i++)
		if (ranks[i] == MPI_UNDEFINED) {
			FAULT(c, "invalid_group", "group", "rank %d of group is not in the window's group", i);
			*count = 0;
		}
	return ranks;
}

static void signal_peer(struct call *c, enum event_kind kind, int peer, int tag, unsigned flags)
{
	struct operation *operation = operation_new(c, kind);
	operation->event.peer = peer;
	operation->event.tag = tag;
	operation->event.flags = flags | (kind == EVENT_SEND ? SEND_BUFFERED | SEND_EPOCH : 0);
	operation_post(c, operation);
}

/* Returns a receive from each rank, which outlives the call. */
static struct operation *expect(struct call *c, const int *ranks, int count, int tag, unsigned flags)
{
	for (int i = 0; i < count; i++)
		signal_peer(c, EVENT_RECEIVE, ranks[i], tag, flags);
	struct operation *expected = c->operations;
	c->operations = NULL;
	return expected;
}

static void await_all(struct call *c, const struct operation *list)
{
	c->thread->wait = WAIT_ALL;
	for (; list; list = list->next)
		call_awaits(c, list);
}

static unsigned unchecked(int assertions) { return assertions & abi.mode_nocheck ? EPOCH_UNCHECKED : 0; }

void window_post(struct call *c, handle group, int assertions)
{
	struct window *window = c->window;
	window_check_assertions(c, assertions, abi.mode_nocheck | abi.mode_nostore | abi.mode_noput);
	if (window->posted) {
		FAULT(c, "epoch", "win", "the last MPI_Win_post has not been followed by MPI_Win_wait");
		return;
	}
	if (window->locked_all || window->access[c->comm->rank] & TARGET_LOCKED)
		EPOCH_ERROR(c, "the window is exposed while this rank holds a lock on it");
	exposure_check(c, true);
	ordering_note_send();
	int count, *ranks = ranks_in_window(c, group, &count);
	window->posted = true;
	window->awaited_completes = expect(c, ranks, count, TAG_COMPLETE, 0);
	for (int i = 0; i < count; i++)
		signal_peer(c, EVENT_SEND, ranks[i], TAG_POST, unchecked(assertions) | (assertions & abi.mode_noput ? SEND_NO_PUT : 0));
	free(ranks);
}

/* A library may wait for the matching posts here or in MPI_Win_complete. */
void window_start(struct call *c, handle group, int assertions)
{
	struct window *window = c->window;
	window_check_assertions(c, assertions, abi.mode_nocheck);
	window_check_fence_closed(c);
	if (window_open_access(window)) {
		FAULT(c, "epoch", "win", "an access epoch is started while %s", window_open_access(window));
		return;
	}
	int count, *ranks = ranks_in_window(c, group, &count);
	window->started = true;
	for (int i = 0; i < count; i++)
		window->access[ranks[i]] |= TARGET_STARTED;
	window->awaited_posts = expect(c, ranks, count, TAG_POST, unchecked(assertions));
	await_all(c, window->awaited_posts);
	free(ranks);
}

void window_complete(struct call *c)
{
	struct window *window = c->window;
	if (!window->started) {
		FAULT(c, "epoch", "win", "there was no MPI_Win_start");
		return;
	}
	window->started = false;
	transfers_flush(c, ANY, 0);
	struct operation *posts = c->operations = window->awaited_posts;
	window->awaited_posts = NULL;
	await_all(c, posts);
	for (; posts; posts = posts->next) {
		window->access[posts->event.peer] &= ~TARGET_STARTED;
		signal_peer(c, EVENT_SEND, posts->event.peer, TAG_COMPLETE, 0);
	}
}

void window_wait(struct call *c)
{
	if (!c->window->posted)
		FAULT(c, "epoch", "win", "there was no MPI_Win_post");
	else if (c->function->family == CALL_Win_wait)
		await_all(c, c->window->awaited_completes);
}

/* Runs after an MPI_Win_test that found the epoch incomplete. */
void window_polled(struct call *c)
{
	if (poll_failed(c, c->window))
		for (struct operation *operation = c->window->awaited_completes; operation; operation = operation->next)
			poll_awaits(c, operation);
}

void window_waited(struct call *c)
{
	struct window *window = c->window;
	thread_count_action(c->thread);
	for (struct operation *operation = window->awaited_completes; operation; operation = operation->next)
		operation_done(c, operation, c->function->family == CALL_Win_wait ? DONE_WAITED : 0, NULL);
	operations_free(window->awaited_completes);
	window->awaited_completes = NULL;
	window->posted = false;
}

/* Checks that an epoch admits a transfer to the target, and adds the flag for its kind. */
bool window_admit(struct call *c, int target, unsigned *flags)
{
	struct window *window = c->window;
	bool locked = window->locked_all || window->access[target] & TARGET_LOCKED;
	bool fenced = !locked && !window_open_access(window) && window->fenced;
	*flags |= fenced ? ACCESS_FENCED : locked ? 0 : ACCESS_STARTED;
	if (c->function->form == FORM_NONBLOCKING && !locked)
		FAULT(c, "epoch", "win", "a one-sided call with a request is allowed only while a lock on its target is held");
	else if (fenced)
		window->unfenced_site = c->site;
	else if (!locked && !(window->access[target] & TARGET_STARTED))
		FAULT(c, "epoch", "win", "no epoch gives access to rank %d: open one with a fence, a lock or MPI_Win_start", target);
	return !c->faulty;
}
