/* Point-to-point calls. */
#include "shim.h"

/* Between MPI_Mprobe and MPI_Mrecv. */
struct message {
	struct object object;
	struct operation *operation;
};

static struct operation *address(struct call *c, enum event_kind kind, const char *peer_name, int peer, const char *tag_name, int tag)
{
	unsigned wildcards = kind == EVENT_SEND ? 0 : ALLOW_ANY;
	check_rank(c, peer_name, peer, c->comm->peers, ALLOW_PROC_NULL | wildcards);
	check_tag(c, tag_name, tag, wildcards);
	if (peer == abi.proc_null)
		return NULL;
	struct operation *operation = operation_new(c, kind);
	operation->event.peer = peer == abi.any_source ? ANY : peer;
	operation->event.tag = tag;
	return operation;
}

/* Nothing touches the buffer of a call whose peer is MPI_PROC_NULL. */
static struct operation *prepare_send(struct call *c, const struct data *data, int dest, const char *tag_name, int tag)
{
	struct operation *operation = address(c, EVENT_SEND, "dest", dest, tag_name, tag);
	if (!operation) {
		check_elements(c, data, USE_SEND);
		return NULL;
	}
	operation->read = check_data(c, data, USE_SEND);
	operation->event.sent = amount_of(operation->read.type, data->count);
	return operation;
}

static struct operation *prepare_receive(struct call *c, const struct data *data, int source, const char *tag_name, int tag)
{
	struct operation *operation = address(c, EVENT_RECEIVE, "source", source, tag_name, tag);
	if (!operation) {
		check_elements(c, data, USE_RECEIVE);
		return NULL;
	}
	operation->written = check_data(c, data, USE_RECEIVE);
	operation->event.flags = c->comm->probed ? RECEIVE_AFTER_PROBE : 0;
	operation->event.received = amount_of(operation->written.type, data->count);
	return operation;
}

void p2p_send(struct call *c, const struct data *data, int dest, int tag, unsigned flags)
{
	struct operation *operation = prepare_send(c, data, dest, "tag", tag);
	if (!operation)
		return;
	operation->event.flags = flags;
	if (flags & SEND_BUFFERED)
		bsend_check(c, &operation->read);
	operation_begin(c, operation);
}

void p2p_receive(struct call *c, const struct data *data, int source, int tag)
{
	struct operation *operation = prepare_receive(c, data, source, "tag", tag);
	if (!operation)
		return;
	operation_begin(c, operation);
	if (c->function->form == FORM_NONBLOCKING)
		store_watch_add(c, operation);
}

/* receive is NULL for MPI_Sendrecv_replace, which uses one buffer for both. */
void p2p_exchange(struct call *c, const struct data *send, int dest, int sendtag, const struct data *receive, int source, int recvtag)
{
	struct operation *in = prepare_receive(c, receive ? receive : send, source, "recvtag", recvtag);
	struct operation *out = prepare_send(c, send, dest, "sendtag", sendtag);
	if (in && out && !receive)
		out->read.type = NULL;
	else if (in && out && regions_overlap(&in->written, &out->read))
		REMARK(c, ERROR, "buffer_overlap", "recvbuf", "recvbuf overlaps sendbuf; use MPI_Sendrecv_replace");
	/* Libraries have left the status of the nonblocking form unset. */
	if (in && c->function->form == FORM_NONBLOCKING && operations_need_status(c->operations)) {
		comm_unfollow(c->comm, 0);
		in->event.kind = 0;
	}
	if (in)
		operation_begin(c, in);
	if (out)
		operation_begin(c, out);
}

void p2p_probe(struct call *c, int source, int tag, bool blocking)
{
	struct operation *operation = address(c, blocking ? EVENT_PROBE : 0, "source", source, "tag", tag);
	if (!blocking || source == abi.any_source || tag == MPI_ANY_TAG)
		c->comm->probed = true;
	if (operation && blocking)
		operation_begin(c, operation);
}

/* Only the arguments are checked: partitions become ready one by one, and match only partitioned calls. */
void p2p_partitioned(struct call *c, const struct data *data, const char *peer_name, int peer, int tag)
{
	check_rank(c, peer_name, peer, c->comm->peers, ALLOW_PROC_NULL);
	check_tag(c, "tag", tag, 0);
	check_elements(c, data, USE_SEND);
}

/* Only the status tells which message a wildcard took. */
void *status_for(struct call *c, void *status, bool needed)
{
	check_status(c, "status", status);
	if (status == abi.status_ignore && (needed || operations_need_status(c->operations)))
		status = &c->spare_status;
	return c->status = status;
}

/* A matched probe is a receive whose datatype comes later. */
void message_matched(struct call *c, const void *result)
{
	handle value = abi_load(KIND_MESSAGE, result, 0);
	if (value == abi.message_no_proc || value == abi.null[KIND_MESSAGE] || !c->operations)
		return;
	operations_finish(c, DONE_WAITED);
	struct operation *operation = operation_new(c, EVENT_RECEIVE);
	operation->event.peer = ((const int *)c->status)[abi.status_source];
	operation->event.tag = ((const int *)c->status)[abi.status_tag];
	operation->event.flags = c->comm->probed ? RECEIVE_AFTER_PROBE : 0;
	operation_post(c, operation);
	c->operations = NULL;
	struct message *message = object_add(KIND_MESSAGE, value, sizeof *message, c->site);
	message->operation = operation;
}

void message_receive(struct call *c, const struct data *data, const void *pointer)
{
	handle value = abi_load(KIND_MESSAGE, pointer, 0);
	struct object *object;
	if (value == abi.message_no_proc || !object_argument(c, "message", KIND_MESSAGE, value, &object))
		return;
	struct region region = check_data(c, data, USE_RECEIVE);
	if (!object)
		return;
	struct operation *operation = c->operations = ((struct message *)object)->operation;
	object_retire(object, c->site);
	operation->written = region;
	operation->event.received = amount_of(region.type, data->count);
	operation->event.site = c->site;
	if (operation->event.kind && region.type)
		record_part(operation, operation->event.peer, false, region.type, data->count);
	pending_check(c, operation);
	if (c->function->form == FORM_NONBLOCKING)
		store_watch_add(c, operation);
}

void check_packing(struct call *c, const struct data *data, const char *size_name, int64_t size, struct numbers position, bool unpack)
{
	struct operation *operation = operation_new(c, 0);
	struct region region = check_data(c, data, unpack ? USE_REDUCE_INTO : USE_LOCAL);
	*(unpack ? &operation->written : &operation->read) = region;
	if (!region.type || !check_size(c, size_name, size) || !check_counts(c, position, 1))
		return;
	pending_check(c, operation);
	int64_t bytes = region.count * region.type->size, left = size - number(position, 0);
	if (bytes > left)
		REMARK(c, ERROR, "pack_overflow", size_name, "the data has %" PRId64 " bytes, but only %" PRId64 " of %s are left", bytes, left, size_name);
}
