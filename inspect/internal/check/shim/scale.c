/* Buffers that hold a share for every rank, and so grow with the job. */
#include "shim.h"

#include <sys/resource.h>

static double memory_limit(void)
{
	static double limit;
	if (limit > 0)
		return limit;
	limit = (double)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	struct rlimit address_space;
	if (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur < limit)
		limit = address_space.rlim_cur;
	return limit;
}

/* The smallest number of ranks whose shares exceed the limit, or 0 if that is beyond the scale of interest. */
static int64_t ranks_at_limit(double total, int ranks, double limit)
{
	double fitting = total > 0 ? limit * ranks / total : process.scale;
	return fitting < process.scale ? (int64_t)fitting + 1 : 0;
}

/* The totals are for this run. Each rank's share is assumed to stay the same in a larger one. */
void scale_check(struct call *c, const char *argument, double elements, double bytes, bool int_limited)
{
	int ranks = c->comm->peers;
	if (ranks == 1 && process.size > 1)
		return;
	int64_t overflow = int_limited ? ranks_at_limit(elements, ranks, INT_MAX) : 0;
	if (overflow)
		REMARK(c, WARNING, "scale_overflow", argument,
		       "with %.0f elements for each rank, the total and the displacements overflow an int at %" PRId64 " ranks",
		       elements / ranks, overflow);
	int64_t exhaustion = ranks_at_limit(bytes, ranks, memory_limit());
	if (exhaustion)
		REMARK(c, WARNING, "scale_memory", argument,
		       "with %.0f bytes for each rank, this buffer alone outgrows the %.1f GiB of memory here at %" PRId64 " ranks",
		       bytes / ranks, memory_limit() / (1 << 30), exhaustion);
}
