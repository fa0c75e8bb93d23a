/* The buffers of persistent requests. A buffer may be freed while its request is inactive, as long as
 * the request is not started again. */
#include "shim.h"

/* Each free is compared with every persistent buffer, so only this many are watched. */
enum { MAX_PERSISTENT = 256 };

static struct {
	uintptr_t start;
	struct request *request;
} listed[MAX_PERSISTENT];
int persistent_count;

void persistent_add(struct request *request)
{
	const struct operation *operation = request->operations;
	if (!operation)
		return;
	const struct region *regions[] = {&operation->read, &operation->written};
	for (int i = 0; i < LENGTH(regions) && persistent_count < MAX_PERSISTENT; i++) {
		const struct region *region = regions[i];
		if (region->type && region->count > 0 && region->type->layout.length > 0) {
			listed[persistent_count].start = region->base + region->type->layout.blocks->offset;
			listed[persistent_count++].request = request;
		}
	}
}

void persistent_remove(const struct request *request)
{
	for (int i = persistent_count - 1; i >= 0; i--)
		if (listed[i].request == request)
			listed[i] = listed[--persistent_count];
}

bool persistent_starts_in(uintptr_t low, uintptr_t high)
{
	for (int i = 0; i < persistent_count; i++)
		if (listed[i].start - low < high - low)
			return true;
	return false;
}

void persistent_freed(uintptr_t low, uintptr_t high, uint32_t site)
{
	for (int i = persistent_count - 1; i >= 0; i--)
		if (listed[i].start - low < high - low) {
			listed[i].request->lost_at = site;
			listed[i] = listed[--persistent_count];
		}
}
