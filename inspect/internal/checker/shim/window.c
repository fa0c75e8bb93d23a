/* Windows and their epochs. */
#include "shim.h"

enum { TARGET_LOCKED = 1, TARGET_STARTED = 2 };

/* The reader sees MPI_Win_post and MPI_Win_complete as messages with these tags. */
enum { TAG_POST, TAG_COMPLETE };

#define OUT_OF_TURN(c, ...) REMARK(c, ERROR, "epoch", "win", __VA_ARGS__)

/* Nothing is known of the epochs of a window made out of sight, so it leaves c->window NULL. */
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
void window_made(struct call *c, const void *result, int64_t size, int64_t unit)
{
	handle value = abi_load(KIND_WIN, result, 0);
	struct window *window = object_add(KIND_WIN, value, sizeof *window, c->site);
	comm_copy(c, &window->comm, "window");
	window->dynamic = size < 0;
	window->access = allocate(window->comm.size, sizeof *window->access);
	errors_watch_window(value);
	if (window->comm.id && !window->dynamic)
		journal_event(&(struct event){.kind = EVENT_WINDOW, .site = c->site, .comm = window->comm.id, .bytes = size, .unit = unit});
}

void window_destroy(struct window *window)
{
	operations_free(window->transfers);
	operations_free(window->awaited_posts);
	operations_free(window->awaited_completes);
	free(window->access);
}

static const char *open_access(const struct window *window)
{
	if (window->locks || window->locked_all)
		return "a lock is still held";
	return window->started ? "MPI_Win_start has had no MPI_Win_complete" : NULL;
}

static const char *open_epoch(const struct window *window)
{
	return window->posted ? "MPI_Win_post has had no MPI_Win_wait" : open_access(window);
}

static void check_fence_closed(struct call *c)
{
	if (c->window->unfenced_site)
		report((struct finding){ERROR, "epoch", "win", c->site, c->window->unfenced_site, "issued"},
		       "a one-sided call was not completed by MPI_Win_fence");
}

void window_free(struct call *c)
{
	if (open_epoch(c->window))
		OUT_OF_TURN(c, "the window is freed while %s", open_epoch(c->window));
	check_fence_closed(c);
	operations_free(c->window->transfers);
	c->window->transfers = NULL;
	collective(c, 0, 0);
}

void window_attach(struct call *c)
{
	if (!c->window->dynamic)
		FAULT(c, "wrong_window", "win", "win was not made by MPI_Win_create_dynamic");
}

static void check_assertions(struct call *c, int assertions, int allowed)
{
	if (assertions & ~allowed)
		REMARK(c, ERROR, "invalid_argument", "assert", "assert is %d, which has flags that this call does not take", assertions);
}

void window_fence(struct call *c, int assertions)
{
	struct window *window = c->window;
	int shared = abi.mode_noprecede | abi.mode_nosucceed;
	check_assertions(c, assertions, shared | abi.mode_nostore | abi.mode_noput);
	if (open_epoch(window))
		OUT_OF_TURN(c, "a fence is called while %s", open_epoch(window));
	if (assertions & abi.mode_noprecede && window->unfenced_site)
		report((struct finding){ERROR, "epoch", "assert", c->site, window->unfenced_site, "issued"},
		       "assert has MPI_MODE_NOPRECEDE, but the fence completes a one-sided call");
	transfers_complete(c, ANY);
	window->unfenced_site = 0;
	window->fenced = !(assertions & abi.mode_nosucceed);
	collective(c, COLLECTIVE_FENCE | (assertions & abi.mode_noput ? COLLECTIVE_NO_PUT : 0), assertions & shared);
}

void window_lock(struct call *c, int type, int rank, int assertions)
{
	struct window *window = c->window;
	check_assertions(c, assertions, abi.mode_nocheck);
	if (type != abi.lock_exclusive && type != abi.lock_shared)
		FAULT(c, "invalid_argument", "lock_type", "lock_type is %d, neither MPI_LOCK_EXCLUSIVE nor MPI_LOCK_SHARED", type);
	if (!check_rank(c, "rank", rank, c->comm->size, ALLOW_PROC_NULL) || rank == abi.proc_null)
		return;
	check_fence_closed(c);
	if (window->started)
		OUT_OF_TURN(c, "a lock is taken while MPI_Win_start has had no MPI_Win_complete");
	if (window->locked_all || window->access[rank] & TARGET_LOCKED)
		OUT_OF_TURN(c, "this rank already holds a lock on rank %d", rank);
	window->locks += !(window->access[rank] & TARGET_LOCKED);
	window->access[rank] |= TARGET_LOCKED;
}

void window_unlock(struct call *c, int rank)
{
	struct window *window = c->window;
	if (!check_rank(c, "rank", rank, c->comm->size, ALLOW_PROC_NULL) || rank == abi.proc_null)
		return;
	if (!(window->access[rank] & TARGET_LOCKED)) {
		FAULT(c, "epoch", "win", "rank %d was not locked with MPI_Win_lock", rank);
		return;
	}
	window->access[rank] &= ~TARGET_LOCKED;
	window->locks--;
	transfers_complete(c, rank);
}

void window_lock_all(struct call *c, int assertions)
{
	check_assertions(c, assertions, abi.mode_nocheck);
	check_fence_closed(c);
	if (open_access(c->window))
		OUT_OF_TURN(c, "all ranks are locked while %s", open_access(c->window));
	c->window->locked_all = true;
}

void window_unlock_all(struct call *c)
{
	if (!c->window->locked_all)
		FAULT(c, "epoch", "win", "the window was not locked with MPI_Win_lock_all");
	c->window->locked_all = false;
	transfers_complete(c, ANY);
}

void window_flush(struct call *c, int rank, bool all)
{
	const struct window *window = c->window;
	if (!all && (!check_rank(c, "rank", rank, c->comm->size, ALLOW_PROC_NULL) || rank == abi.proc_null))
		return;
	if (!window->locked_all && !(all ? window->locks : window->access[rank] & TARGET_LOCKED))
		FAULT(c, "epoch", "win", "a flush is allowed only while a lock on its target is held");
	transfers_complete(c, all ? ANY : rank);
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
			FAULT(c, "invalid_group", "group", "rank %d of group has no part in the window", i);
			*count = 0;
		}
	return ranks;
}

static void signal_peer(struct call *c, enum event_kind kind, int peer, int tag)
{
	struct operation *operation = operation_new(c, kind);
	operation->event.peer = peer;
	operation->event.tag = tag;
	operation->event.flags = kind == EVENT_SEND ? SEND_BUFFERED | SEND_EPOCH : 0;
	operation_post(c, operation);
}

/* Returns a receive from each rank, which outlives the call. */
static struct operation *expect(struct call *c, const int *ranks, int count, int tag)
{
	for (int i = 0; i < count; i++)
		signal_peer(c, EVENT_RECEIVE, ranks[i], tag);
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

void window_post(struct call *c, handle group, int assertions)
{
	struct window *window = c->window;
	check_assertions(c, assertions, abi.mode_nocheck | abi.mode_nostore | abi.mode_noput);
	if (window->posted) {
		FAULT(c, "epoch", "win", "the last MPI_Win_post has had no MPI_Win_wait");
		return;
	}
	int count, *ranks = ranks_in_window(c, group, &count);
	window->posted = true;
	window->awaited_completes = expect(c, ranks, count, TAG_COMPLETE);
	for (int i = 0; i < count; i++)
		signal_peer(c, EVENT_SEND, ranks[i], TAG_POST);
	free(ranks);
}

/* Libraries wait for the matching posts here or in MPI_Win_complete, as they please. */
void window_start(struct call *c, handle group, int assertions)
{
	struct window *window = c->window;
	check_assertions(c, assertions, abi.mode_nocheck);
	check_fence_closed(c);
	if (open_access(window)) {
		FAULT(c, "epoch", "win", "an access epoch is started while %s", open_access(window));
		return;
	}
	int count, *ranks = ranks_in_window(c, group, &count);
	window->started = true;
	for (int i = 0; i < count; i++)
		window->access[ranks[i]] |= TARGET_STARTED;
	window->awaited_posts = expect(c, ranks, count, TAG_POST);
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
	transfers_complete(c, ANY);
	struct operation *posts = c->operations = window->awaited_posts;
	window->awaited_posts = NULL;
	await_all(c, posts);
	for (; posts; posts = posts->next) {
		window->access[posts->event.peer] &= ~TARGET_STARTED;
		signal_peer(c, EVENT_SEND, posts->event.peer, TAG_COMPLETE);
	}
}

void window_wait(struct call *c)
{
	if (!c->window->posted)
		FAULT(c, "epoch", "win", "there was no MPI_Win_post");
	else if (c->function->family == CALL_Win_wait)
		await_all(c, c->window->awaited_completes);
}

void window_waited(struct call *c)
{
	struct window *window = c->window;
	for (struct operation *operation = window->awaited_completes; operation; operation = operation->next)
		operation_done(c, operation, c->function->family == CALL_Win_wait ? DONE_WAITED : 0, NULL);
	operations_free(window->awaited_completes);
	window->awaited_completes = NULL;
	window->posted = false;
}

/* Checks that an epoch admits a transfer to the target, and says whether it is a fence's. */
bool window_admit(struct call *c, int target, bool *fenced)
{
	struct window *window = c->window;
	bool locked = window->locked_all || window->access[target] & TARGET_LOCKED;
	*fenced = !locked && !open_access(window) && window->fenced;
	if (c->function->form == FORM_NONBLOCKING && !locked)
		FAULT(c, "epoch", "win", "a one-sided call with a request is allowed only while a lock on its target is held");
	else if (*fenced)
		window->unfenced_site = c->site;
	else if (!locked && !(window->access[target] & TARGET_STARTED))
		FAULT(c, "epoch", "win", "no epoch gives access to rank %d: open one with a fence, a lock or MPI_Win_start", target);
	return !c->faulty;
}
