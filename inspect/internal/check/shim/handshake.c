/* The ranks in MPI_Comm_create_group and MPI_Intercomm_create share no communicator yet. To make
 * deadlocks in these calls visible, their waits are recorded as empty messages between world ranks, on
 * a reserved communicator id. */
#include "shim.h"

/* Real communicators have odd ids. */
enum { CHANNEL = 2 };
/* The tag with which a leader tells its group that the other leader has arrived. */
enum { TAG_RELEASE };

static void post_message(struct call *c, enum event_kind kind, int peer, int tag)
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

/* Returns the world ranks of the peers on a followed communicator. The caller frees the array. */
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
			post_message(c, EVENT_SEND, ranks[(i + 1) % count], tag);
			post_message(c, EVENT_RECEIVE, ranks[(i + count - 1) % count], tag);
		}
	free(ranks);
}

/* A leader cannot know whether the other leader's group is tracked, so only the bridge communicator
 * decides. */
void handshake_lead(struct call *c, const struct comm *bridge, int remote_leader, int tag)
{
	if (!bridge->id)
		return;
	int *ranks = peers_of(bridge);
	post_message(c, EVENT_SEND, ranks[remote_leader], tag);
	post_message(c, EVENT_RECEIVE, ranks[remote_leader], tag);
	free(ranks);
}

void handshake_follow(struct call *c, int local_leader)
{
	if (!c->comm->id)
		return;
	int *ranks = peers_of(c->comm);
	post_message(c, EVENT_RECEIVE, ranks[local_leader], TAG_RELEASE);
	free(ranks);
}

/* Runs after the leader's call has returned. */
void handshake_release(struct call *c, int local_leader)
{
	if (!c->comm->id || c->comm->rank != local_leader)
		return;
	operations_finish(c, DONE_WAITED);
	int *ranks = peers_of(c->comm);
	for (int i = 0; i < c->comm->size; i++)
		if (i != local_leader)
			post_message(c, EVENT_SEND, ranks[i], TAG_RELEASE);
	free(ranks);
}
