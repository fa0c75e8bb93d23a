/* Groups. MPI may hand out one handle many times, so only references are counted. */
#include "shim.h"

static int group_size(handle group)
{
	int size = 0;
	PMPI(Group_size)(group, &size);
	return size;
}

/* Each member's rank in the other group, or MPI_UNDEFINED. The caller frees the array. */
int *group_ranks_in(handle group, handle other, int *count)
{
	*count = group_size(group);
	int *own = allocate(*count, sizeof *own), *translated = allocate(*count, sizeof *translated);
	for (int i = 0; i < *count; i++)
		own[i] = i;
	if (*count > 0)
		PMPI(Group_translate_ranks)(group, *count, own, other, translated);
	free(own);
	return translated;
}

void group_made(struct call *c, const void *result)
{
	handle value = abi_load(KIND_GROUP, result, 0);
	struct object *known = object_find(KIND_GROUP, value);
	if (known && known->references)
		known->references += !known->predefined;
	else if (value != abi.null[KIND_GROUP])
		object_add(KIND_GROUP, value, sizeof(struct object), c->site);
}

static bool choose(struct call *c, const char *name, bool *chosen, int size, int rank)
{
	if (rank < 0 || rank >= size)
		FAULT(c, "invalid_rank", name, "%s names rank %d, but the group has %d ranks", name, rank, size);
	else if (chosen && chosen[rank])
		FAULT(c, "invalid_rank", name, "%s names rank %d twice", name, rank);
	else if (chosen)
		chosen[rank] = true;
	return !c->faulty;
}

void group_select(struct call *c, handle group, int n, const int *ranks, bool distinct)
{
	if (!check_array(c, "ranks", ranks, n))
		return;
	int size = group_size(group);
	bool *chosen = distinct ? allocate(size, sizeof *chosen) : NULL;
	for (int i = 0; i < n && !c->faulty; i++)
		if (distinct || ranks[i] != abi.proc_null)
			choose(c, "ranks", chosen, size, ranks[i]);
	free(chosen);
}

void group_ranges(struct call *c, handle group, int n, const int *ranges)
{
	if (!check_array(c, "ranges", ranges, n))
		return;
	int size = group_size(group);
	bool *chosen = allocate(size, sizeof *chosen);
	for (int i = 0; i < n && !c->faulty; i++) {
		int first = ranges[3 * i], last = ranges[3 * i + 1], stride = ranges[3 * i + 2];
		if (stride == 0)
			FAULT(c, "invalid_argument", "ranges", "the stride of ranges[%d] is 0", i);
		for (int64_t rank = first; !c->faulty && (stride > 0 ? rank <= last : rank >= last); rank += stride)
			choose(c, "ranges", chosen, size, rank);
	}
	free(chosen);
}
