/* MPI_Comm_create_group and MPI_Intercomm_create, whose ranks share no communicator
 * yet. So that a deadlock in them shows, the reader is told of their waits as
 * messages without data, between ranks of the world on a channel of their own. */
#include "shim.h"

/* No communicator has it, since their ids are odd. */
enum { CHANNEL = 2 };
/* Of a leader's word to its group that the other leader has come. */
enum { TAG_RELEASE };

static void shake(struct call *c, enum event_kind kind, int peer, int tag)
{
	static bool announced;
	if (!announced)
		journal_text(RECORD_COMM, "%d\t%d\t0:1:%d \t\t0\ta communicator that is being made", CHANNEL, process.rank, process.size);
	announced = true;
	struct operation *operation = operation_new(c, kind);
	operation->event.kind = kind;
	operation->event.comm = CHANNEL;
	operation->event.peer = peer;
	operation->event.tag = tag;
	operation->event.flags = kind == EVENT_SEND ? SEND_BUFFERED : 0;
	operation_post(c, operation);
	if (kind == EVENT_RECEIVE) {
		c->thread->wait = WAIT_ALL;
		call_awaits(c, operation);
	}
}

/* The world ranks of those that calls on a followed communicator address. The caller frees the array. */
static int *peers_of(const struct comm *comm)
{
	handle group = 0;
	(comm->inter ? PMPI(Comm_remote_group) : PMPI(Comm_group))(comm->object.value, &group);
	int count, *ranks = group_ranks_in(group, world_group, &count);
	PMPI(Group_free)(&group);
	return ranks;
}

/* Each member waits for the one before it. */
void handshake_in_group(struct call *c, handle group, int tag)
{
	if (c->faulty || !c->comm->id)
		return;
	int count, *ranks = group_ranks_in(group, world_group, &count);
	for (int i = 0; count > 1 && i < count; i++)
		if (ranks[i] == process.rank) {
			shake(c, EVENT_SEND, ranks[(i + 1) % count], tag);
			shake(c, EVENT_RECEIVE, ranks[(i + count - 1) % count], tag);
		}
	free(ranks);
}

/* A leader cannot know whether the other's own group is followed, so only the bridge decides. */
void handshake_lead(struct call *c, const struct comm *bridge, int remote_leader, int tag)
{
	if (!bridge->id)
		return;
	int *ranks = peers_of(bridge);
	shake(c, EVENT_SEND, ranks[remote_leader], tag);
	shake(c, EVENT_RECEIVE, ranks[remote_leader], tag);
	free(ranks);
}

void handshake_follow(struct call *c, int local_leader)
{
	if (!c->comm->id)
		return;
	int *ranks = peers_of(c->comm);
	shake(c, EVENT_RECEIVE, ranks[local_leader], TAG_RELEASE);
	free(ranks);
}

/* Once the leader's call has returned. */
void handshake_release(struct call *c, int local_leader)
{
	if (!c->comm->id || c->comm->rank != local_leader)
		return;
	operations_finish(c, DONE_WAITED);
	int *ranks = peers_of(c->comm);
	for (int i = 0; i < c->comm->size; i++)
		if (i != local_leader)
			shake(c, EVENT_SEND, ranks[i], TAG_RELEASE);
	free(ranks);
}
