/* Stores into the buffer of a pending receive or get. MPI writes each byte once
 * at most, whenever it likes; so a byte that has changed twice was also written
 * by the program. The start of the buffer is looked at around every call. */
#include "shim.h"

/* Few enough to cost next to nothing. */
enum { MAX_ARRIVALS = 8, WORDS = 8 };

static struct arrival {
	struct operation *operation;
	const volatile uint64_t *start;
	int length;
	uint64_t own[WORDS]; /* the bits that belong to the buffer */
	uint64_t seen[WORDS];
	uint64_t changed[WORDS]; /* the top bit of each byte that has */
} arrivals[MAX_ARRIVALS];
int arrival_count;

static inline uint64_t load(const struct arrival *arrival, int word) { return arrival->start[word] & arrival->own[word]; }

static inline uint64_t nonzero_bytes(uint64_t word)
{
	const uint64_t low_bits = 0x7f7f7f7f7f7f7f7f;
	return (((word & low_bits) + low_bits) | word) & ~low_bits;
}

/* It reads whole words, lowest byte first, and stays within one page,
 * since programs give counts that their buffers have no room for. */
void arrival_watch(struct call *c, struct operation *operation)
{
	const struct region *region = &operation->written;
	const struct type *type = region->type;
	if (!type || !region->count || !type->layout.length || operation->arrival || arrival_count == MAX_ARRIVALS || process.device_memory)
		return;
	/* With so many buffers pending, an overlap could go unseen and be taken for a store. */
	if (c->faulty || c->overlaps || pending_count >= MAX_WATCHED)
		return;
	uintptr_t low = region->base + type->layout.blocks->offset, start = low - low % sizeof(uint64_t);
	uintptr_t high = low + (type->dense ? region->count * type->size : type->layout.blocks->bytes);
	high = MIN(MIN(high, low - low % FIRST_PAGE + FIRST_PAGE), start + sizeof arrivals->seen);
	struct arrival *arrival = &arrivals[arrival_count++];
	arrival->operation = operation;
	arrival->start = (const uint64_t *)start;
	arrival->length = (high - start + sizeof(uint64_t) - 1) / sizeof(uint64_t);
	for (int word = 0; word < arrival->length; word++) {
		arrival->own[word] = word == 0 ? ~0ULL << CHAR_BIT * (low - start) : ~0ULL;
		if (word == arrival->length - 1)
			arrival->own[word] &= ~0ULL >> CHAR_BIT * (-high % sizeof(uint64_t));
		arrival->seen[word] = load(arrival, word);
		arrival->changed[word] = 0;
	}
	operation->arrival = arrival_count;
}

void arrival_forget(struct operation *operation)
{
	struct arrival *arrival = &arrivals[operation->arrival - 1], *last = &arrivals[--arrival_count];
	if (arrival != last) {
		*arrival = *last;
		arrival->operation->arrival = operation->arrival;
	}
	operation->arrival = 0;
}

static inline bool changed_twice(struct arrival *arrival)
{
	uint64_t twice = 0;
	for (int word = 0; word < arrival->length; word++) {
		uint64_t now = load(arrival, word);
		if (now == arrival->seen[word])
			continue;
		uint64_t changed = nonzero_bytes(now ^ arrival->seen[word]);
		twice |= changed & arrival->changed[word];
		arrival->changed[word] |= changed;
		arrival->seen[word] = now;
	}
	return twice;
}

static void report_store(struct call *c, struct operation *operation)
{
	pending_check_scope(c, operation); /* which would explain it */
	if (!operation->arrival)
		return;
	report((struct finding){ERROR, "buffer_changed", operation->written.name, operation->event.site, c->site, "noticed"},
	       "the program wrote to %s while the operation was pending", operation->written.name);
	arrival_forget(operation);
}

void arrivals_look(struct call *c)
{
	for (int i = arrival_count - 1; i >= 0; i--)
		if (changed_twice(&arrivals[i]))
			report_store(c, arrivals[i].operation);
}
