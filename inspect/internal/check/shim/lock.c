/* Passive epochs: locks and flushes. */
#include "shim.h"

/* A call with fewer bytes than this to transfer is not slow because of its data. */
enum { SMALL_EPOCH_BYTES = 1 << 20 };

static void request_lock(struct call *c, int target, bool exclusive, int assertions)
{
	struct operation *lock = operation_new(c, EVENT_LOCK);
	lock->event.peer = target;
	lock->event.flags = (exclusive ? LOCK_EXCLUSIVE : 0) | (assertions & abi.mode_nocheck ? LOCK_UNCHECKED : 0);
	operation_post(c, lock);
	c->operations = lock->next;
	lock->next = c->window->locks;
	c->window->locks = lock;
	lock_await(c, target);
}

/* A library may wait for a lock in any call up to the one that releases it. */
void lock_await(struct call *c, int target)
{
	const struct window *window = c->window;
	if (window->unflushed_bytes > SMALL_EPOCH_BYTES)
		return;
	c->thread->wait = WAIT_LOCK;
	for (const struct operation *lock = window->locks; lock; lock = lock->next)
		if (target == ANY || lock->event.peer == target || lock->event.peer == ANY)
			call_awaits(c, lock);
}

/* Moves the lock's operation to the call, so that it completes when the call returns. */
static void release_lock(struct call *c, int target)
{
	struct operation **link = &c->window->locks, *lock;
	while ((lock = *link) && lock->event.peer != target)
		link = &lock->next;
	if (!lock)
		return;
	*link = lock->next;
	lock->next = c->operations;
	c->operations = lock;
}

void window_lock(struct call *c, int type, int rank, int assertions)
{
	struct window *window = c->window;
	window_check_assertions(c, assertions, abi.mode_nocheck);
	if (type != abi.lock_exclusive && type != abi.lock_shared)
		FAULT(c, "invalid_argument", "lock_type", "lock_type is %d, neither MPI_LOCK_EXCLUSIVE nor MPI_LOCK_SHARED", type);
	if (!check_rank(c, "rank", rank, c->comm->size, ALLOW_PROC_NULL) || rank == abi.proc_null)
		return;
	window_check_fence_closed(c);
	if (window->started)
		EPOCH_ERROR(c, "a lock is taken while MPI_Win_start has not been followed by MPI_Win_complete");
	if (window->posted && rank == c->comm->rank)
		EPOCH_ERROR(c, "this rank locks its own window while MPI_Win_post has not been followed by MPI_Win_wait");
	if (window->locked_all || window->access[rank] & TARGET_LOCKED)
		EPOCH_ERROR(c, "this rank already holds a lock on rank %d", rank);
	if (window->access[rank] & TARGET_LOCKED)
		return;
	bool exclusive = type == abi.lock_exclusive;
	window->access[rank] |= TARGET_LOCKED | (exclusive ? TARGET_EXCLUSIVE : 0);
	if (exclusive)
		ordering_note_receive();
	request_lock(c, rank, exclusive, assertions);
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
	lock_await(c, rank);
	transfers_flush(c, rank, 0);
	if (window->access[rank] & TARGET_EXCLUSIVE)
		ordering_note_send();
	window->access[rank] &= ~(TARGET_LOCKED | TARGET_EXCLUSIVE);
	release_lock(c, rank);
}

void window_lock_all(struct call *c, int assertions)
{
	struct window *window = c->window;
	window_check_assertions(c, assertions, abi.mode_nocheck);
	window_check_fence_closed(c);
	if (window_open_access(window))
		EPOCH_ERROR(c, "all ranks are locked while %s", window_open_access(window));
	if (window->posted)
		EPOCH_ERROR(c, "this rank locks its own window while MPI_Win_post has not been followed by MPI_Win_wait");
	if (!window->locked_all)
		request_lock(c, ANY, false, assertions);
	window->locked_all = true;
}

void window_unlock_all(struct call *c)
{
	if (!c->window->locked_all) {
		FAULT(c, "epoch", "win", "the window was not locked with MPI_Win_lock_all");
		return;
	}
	c->window->locked_all = false;
	lock_await(c, ANY);
	transfers_flush(c, ANY, 0);
	release_lock(c, ANY);
}

void window_flush(struct call *c, int rank, bool all, unsigned flags)
{
	const struct window *window = c->window;
	if (!all && (!check_rank(c, "rank", rank, c->comm->size, ALLOW_PROC_NULL) || rank == abi.proc_null))
		return;
	if (!window->locked_all && !(all ? window->locks != NULL : window->access[rank] & TARGET_LOCKED))
		FAULT(c, "epoch", "win", "a flush is allowed only while a lock on its target is held");
	lock_await(c, all ? ANY : rank);
	transfers_flush(c, all ? ANY : rank, flags);
}
