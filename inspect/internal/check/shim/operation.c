/* Operations, from their start to their completion. */
#include "shim.h"

/* A slot is the number that names an operation in the journal. Reusing finished operations keeps these numbers small. */
static struct operation *spare;
static uint32_t slot_count;

/* The operation belongs to the call until a request or a window takes it. */
struct operation *operation_new(struct call *c, enum event_kind kind)
{
	struct operation *operation = spare;
	uint32_t slot;
	if (operation) {
		spare = operation->next;
		slot = operation->event.slot;
	} else {
		operation = allocate(1, sizeof *operation);
		slot = slot_count++;
	}
	uint64_t comm = c->comm ? c->comm->id : 0;
	operation->event = (struct event){.kind = comm ? kind : 0, .site = c->site, .slot = slot, .comm = comm};
	operation->read.type = operation->written.type = NULL;
	operation->window = NULL;
	operation->streak = 0;
	operation->in_place = false;
	operation->next = c->operations;
	return c->operations = operation;
}

/* Returns an operation that belongs to no call and is never freed. */
struct operation *operation_new_permanent(void)
{
	struct operation *operation = allocate(1, sizeof *operation);
	operation->event.slot = slot_count++;
	return operation;
}

/* For an operation that outlives its call: the program may free the datatypes. */
void operation_hold(struct operation *operation)
{
	if (operation->held)
		return;
	operation->held = true;
	if (operation->read.type)
		object_hold(&operation->read.type->object);
	if (operation->written.type)
		object_hold(&operation->written.type->object);
}

static void drop_types(struct operation *operation)
{
	operation->held = false;
	if (operation->read.type)
		object_drop(&operation->read.type->object);
	if (operation->written.type)
		object_drop(&operation->written.type->object);
}

void operations_free(struct operation *list)
{
	for (struct operation *operation = list, *next; operation; operation = next) {
		if (operation->watch || operation->store_watch)
			pending_forget(operation);
		if (operation->held)
			drop_types(operation);
		next = operation->next;
		operation->next = spare;
		spare = operation;
	}
}

void operation_post(struct call *c, struct operation *operation)
{
	if (process.thread_level == MPI_THREAD_MULTIPLE)
		operation->event.thread = c->thread->number;
	if (operation->event.kind)
		journal_event(&operation->event);
}

static void await(struct call *c, const struct operation *operation)
{
	c->thread->wait = WAIT_ALL;
	call_awaits(c, operation);
}

/* Starts an operation whose arguments have been checked, unless that is left to MPI_Start. */
void operation_begin(struct call *c, struct operation *operation)
{
	if (c->faulty) {
		operation->event.kind = 0;
		return;
	}
	enum form form = c->function->form;
	if (form == FORM_PERSISTENT && operation->event.kind != EVENT_COLLECTIVE)
		return;
	if (form != FORM_PERSISTENT)
		pending_check(c, operation);
	if (operation->event.kind == EVENT_COLLECTIVE)
		operation->event.flags |= ordering_collective_flags(c, operation->event.flags);
	operation_post(c, operation);
	if (form == FORM_BLOCKING)
		await(c, operation);
}

static bool is_wildcard(const struct event *event)
{
	return event->kind == EVENT_RECEIVE && (event->peer == ANY || event->tag == ANY);
}

bool operations_need_status(const struct operation *list)
{
	for (; list; list = list->next)
		if (is_wildcard(&list->event))
			return true;
	return false;
}

void operation_done(struct call *c, const struct operation *operation, unsigned how, const void *status)
{
	const struct event *start = &operation->event;
	if (!start->kind)
		return;
	struct event done = {
		.kind = EVENT_DONE, .flags = how, .site = c->site, .slot = start->slot,
		.peer = start->peer, .tag = ANY, .received = start->received,
	};
	if (is_wildcard(start) && status && !(how & (DONE_CANCELLED | DONE_FAILED))) {
		done.peer = ((const int *)status)[abi.status_source];
		done.tag = start->tag == ANY ? ((const int *)status)[abi.status_tag] : ANY;
	}
	journal_event(&done);
}

/* Ends the operations that a call still has when it returns. */
void operations_finish(struct call *c, unsigned how)
{
	for (struct operation *operation = c->operations; operation; operation = operation->next)
		if (c->function->form != FORM_PERSISTENT || operation->event.kind == EVENT_COLLECTIVE)
			operation_done(c, operation, how, c->status);
	operations_free(c->operations);
	c->operations = NULL;
}
