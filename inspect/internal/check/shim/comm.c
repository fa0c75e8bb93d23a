/* Communicators. All members compute the same id without communicating, from the parent's id, the
 * number of collectives on the parent so far, and the list of members. */
#include "shim.h"

handle world_group;

/* Returns ranks of MPI_COMM_WORLD as "first:step:count" runs, or NULL if a member is outside the world. */
static char *describe_group(handle group, int size)
{
	int count, *ranks = group_ranks_in(group, world_group, &count);
	count = MIN(count, size); /* MPICH 5.0 gives a grid or graph on fewer ranks its parent's whole group */
	char *description;
	size_t length;
	FILE *text = open_memstream(&description, &length);
	if (!text)
		out_of_memory();
	bool outside_world = false;
	for (int i = 0; i < count; i++)
		outside_world |= ranks[i] == MPI_UNDEFINED;
	for (int first = 0, end; first < count; first = end) {
		int step = first + 1 < count ? ranks[first + 1] - ranks[first] : 1;
		for (end = first + 1; end < count && ranks[end] - ranks[end - 1] == step;)
			end++;
		fprintf(text, "%d:%d:%d ", ranks[first], step, end - first);
	}
	fclose(text);
	free(ranks);
	if (!outside_world)
		return description;
	free(description);
	return NULL;
}

static char *describe_members(handle comm, int size, int (*get_group)(handle, void *))
{
	handle group = 0;
	get_group(comm, &group);
	char *description = describe_group(group, size);
	PMPI(Group_free)(&group);
	return description;
}

static void measure(struct comm *comm)
{
	handle value = comm->object.value;
	int inter = 0;
	PMPI(Comm_rank)(value, &comm->rank);
	PMPI(Comm_size)(value, &comm->size);
	PMPI(Comm_test_inter)(value, &inter);
	comm->inter = inter;
	comm->peers = comm->size;
	if (inter)
		PMPI(Comm_remote_size)(value, &comm->peers);
}

static uint64_t hash_text(const char *text) { return text ? hash_bytes(1, text, strlen(text)) : 0; }

/* The hash is symmetric, so both sides of an intercommunicator agree. It is 0 if a member is outside the world. */
static uint64_t hash_members(struct comm *comm)
{
	if (!comm->members) {
		comm->members = describe_members(comm->object.value, comm->size, PMPI(Comm_group));
		if (comm->inter)
			comm->remote_members = describe_members(comm->object.value, comm->peers, PMPI(Comm_remote_group));
	}
	if (!comm->members || (comm->inter && !comm->remote_members))
		return 0;
	return hash_text(comm->members) + hash_text(comm->remote_members);
}

static void follow(struct comm *comm, uint64_t creation_key, const char *name)
{
	uint64_t members = creation_key ? hash_members(comm) : 0;
	if (!members)
		return;
	comm->id = hash_mix(creation_key, members) | 1;
	journal_text(RECORD_COMM, "%" PRIu64 "\t%d\t%s\t%s\t%u\t%s", comm->id, comm->rank, comm->members,
		     comm->inter ? comm->remote_members : "", comm->object.made_at, name);
}

void comms_register(void)
{
	PMPI(Comm_group)(abi.world, &world_group);
	object_predefine(KIND_GROUP, abi.group_empty, sizeof(struct object));

	struct comm *world = object_predefine(KIND_COMM, abi.world, sizeof *world);
	measure(world);
	if (asprintf(&world->members, "0:1:%d ", world->size) < 0)
		out_of_memory();
	follow(world, 1, "MPI_COMM_WORLD");

	struct comm *self = object_predefine(KIND_COMM, abi.self, sizeof *self);
	measure(self);
	follow(self, 2, "MPI_COMM_SELF");
}

void comm_destroy(struct comm *comm)
{
	free(comm->members);
	free(comm->remote_members);
}

static struct comm *add(struct call *c, handle value)
{
	return value == abi.null[KIND_COMM] ? NULL : object_add(KIND_COMM, value, sizeof(struct comm), c->site);
}

struct comm *check_comm(struct call *c, const char *name, handle value)
{
	struct object *object;
	value = abi_handle(KIND_COMM, value);
	if (!object_argument(c, name, KIND_COMM, value, &object))
		return NULL;
	struct comm *comm = (struct comm *)object;
	if (!comm) {
		comm = add(c, value);
		comm->object.borrowed = true;
		measure(comm);
	}
	if (!c->comm)
		c->comm = comm;
	return comm;
}

void check_file(struct call *c, const char *name, handle value)
{
	struct object *object;
	if (object_argument(c, name, KIND_FILE, value, &object))
		c->comm = (struct comm *)object;
}

bool check_intra(struct call *c)
{
	if (c->comm->inter)
		FAULT(c, "wrong_communicator", "comm", "comm is an intercommunicator, which this call does not take");
	return !c->comm->inter;
}

void check_inter(struct call *c)
{
	if (!c->comm->inter)
		FAULT(c, "wrong_communicator", "comm", "comm is not an intercommunicator");
}

/* Makes no MPI call, because the result of MPI_Comm_idup may not be used yet. */
void comm_copy(struct call *c, struct comm *copy, const char *name)
{
	const struct comm *parent = c->comm;
	copy->rank = parent->rank;
	copy->size = parent->size;
	copy->peers = parent->peers;
	copy->inter = parent->inter;
	if (!parent->id)
		return;
	copy->members = strdup(parent->members);
	copy->remote_members = parent->inter ? strdup(parent->remote_members) : NULL;
	follow(copy, c->creation_key, name);
}

void comm_duplicated(struct call *c, const void *result)
{
	struct comm *comm = add(c, abi_load(KIND_COMM, result, 0));
	if (comm)
		comm_copy(c, comm, "communicator");
}

void file_opened(struct call *c, const void *result)
{
	comm_copy(c, object_add(KIND_FILE, abi_load(KIND_FILE, result, 0), sizeof(struct comm), c->site), "file");
}

void comm_made(struct call *c, const void *result)
{
	struct comm *comm = add(c, abi_load(KIND_COMM, result, 0));
	if (!comm)
		return;
	measure(comm);
	follow(comm, c->creation_key, "communicator");
}

void comm_made_unfollowed(struct call *c, const void *result)
{
	handle value = abi_load(KIND_COMM, result, 0);
	const struct object *known = object_find(KIND_COMM, value);
	bool parent = c->function->family == CALL_Comm_get_parent;
	struct comm *comm = parent && known && known->references ? NULL : add(c, value);
	if (!comm)
		return;
	comm->object.borrowed = true;
	measure(comm);
	REMARK(c, NOTE, "not_checked", "", "communication on this communicator is not compared across ranks");
}

/* How often a key has been seen, this time included. */
static uint64_t occurrence(uint64_t key)
{
	static struct tally {
		uint64_t key, count;
		struct tally *next;
	} *buckets[256];
	struct tally **link = &buckets[key % LENGTH(buckets)];
	while (*link && (*link)->key != key)
		link = &(*link)->next;
	if (!*link) {
		*link = allocate(1, sizeof **link);
		(*link)->key = key;
	}
	return ++(*link)->count;
}

/* For a communicator whose members did not all call on one parent. */
void comm_made_without_parent(struct call *c, const void *result, int tag)
{
	struct comm *comm = add(c, abi_load(KIND_COMM, result, 0));
	if (!comm)
		return;
	measure(comm);
	uint64_t key = hash_mix(hash_mix(hash_members(comm), tag), comm->inter ? 0 : c->comm->id);
	follow(comm, hash_mix(key, occurrence(key)), "communicator");
}

void comm_split(struct call *c, int color)
{
	if (color < 0 && color != MPI_UNDEFINED)
		FAULT(c, "invalid_argument", "color", "color is %d; it must be MPI_UNDEFINED or not negative", color);
	else
		collective(c, 0, 0);
}

/* Each member adds its own hash and subtracts the next member's. The sum is 0 if all pass the same group. */
static uint64_t group_balance(const int *ranks, int count, int own)
{
	uint64_t group = hash_bytes(1, ranks, count * sizeof *ranks);
	for (int i = 0; i < count; i++)
		if (ranks[i] == own)
			return hash_mix(group, own) - hash_mix(group, ranks[(i + 1) % count]);
	return 0;
}

void comm_create(struct call *c, handle group, bool is_collective)
{
	handle own = 0;
	PMPI(Comm_group)(c->comm->object.value, &own);
	int count, *ranks = group_ranks_in(group, own, &count);
	PMPI(Group_free)(&own);
	for (int i = 0; i < count && !c->faulty; i++)
		if (ranks[i] == MPI_UNDEFINED)
			FAULT(c, "invalid_group", "group", "rank %d of group is not a member of comm", i);
	uint64_t balance = group_balance(ranks, count, c->comm->rank);
	free(ranks);
	if (is_collective && !c->faulty)
		collective_balance(c, balance);
}

void intercomm_create(struct call *c, int local_leader, handle peer, int remote_leader, int tag)
{
	if (!check_intra(c) || !collective_rooted(c, "local_leader", local_leader))
		return;
	if (c->comm->rank != local_leader) {
		handshake_follow(c, local_leader);
		return;
	}
	const struct comm *bridge = check_comm(c, "peer_comm", peer);
	if (bridge)
		check_rank(c, "remote_leader", remote_leader, bridge->peers, 0);
	if (check_tag(c, "tag", tag, 0) && !c->faulty)
		handshake_lead(c, bridge, remote_leader, tag);
}

/* As in group_balance, a group's values add up to 0 if all its members agree. */
void intercomm_merge(struct call *c, bool high)
{
	const struct comm *comm = c->comm;
	check_inter(c);
	uint64_t side = hash_mix(hash_text(comm->members), high);
	collective_balance(c, hash_mix(side, comm->rank) - hash_mix(side, (comm->rank + 1) % comm->size));
}

static void record_comm_event(const struct comm *comm, enum event_kind kind, unsigned flags)
{
	if (comm->id)
		journal_event(&(struct event){.kind = kind, .flags = flags, .comm = comm->id});
}

void comm_unfollow(const struct comm *comm, unsigned flags) { record_comm_event(comm, EVENT_UNFOLLOW, flags); }

void comm_record_free(const struct comm *comm) { record_comm_event(comm, EVENT_COMM_FREE, 0); }
