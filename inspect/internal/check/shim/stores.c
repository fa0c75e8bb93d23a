/* Detects stores into the buffer of a pending receive or get. MPI writes each byte at most once, at
 * any time, so a byte that changes twice was also written by the program. The start of each buffer is
 * compared before and after every MPI call. */
#include "shim.h"

/* Small, to keep the cost negligible. */
enum { MAX_STORE_WATCHES = 8, WORDS = 8 };

static struct store_watch {
	struct operation *operation;
	const volatile uint64_t *start;
	int length;
	uint64_t own[WORDS]; /* the bits that belong to the buffer */
	uint64_t seen[WORDS];
	uint64_t changed[WORDS]; /* the top bit is set in each byte that has changed */
} store_watches[MAX_STORE_WATCHES];
int store_watch_count;

static inline uint64_t load(const struct store_watch *watch, int word) { return watch->start[word] & watch->own[word]; }

static inline uint64_t nonzero_bytes(uint64_t word)
{
	const uint64_t low_bits = 0x7f7f7f7f7f7f7f7f;
	return (((word & low_bits) + low_bits) | word) & ~low_bits;
}

/* The watch reads whole little-endian words. It stays within one page, because a receive's count may
 * exceed its buffer. */
void store_watch_add(struct call *c, struct operation *operation)
{
	const struct region *region = &operation->written;
	const struct type *type = region->type;
	if (!type || !region->count || !type->layout.length || operation->store_watch || store_watch_count == MAX_STORE_WATCHES || process.device_memory)
		return;
	/* With so many buffers pending, an overlap could go unseen and be taken for a store. */
	if (c->faulty || c->overlaps || pending_count >= MAX_WATCHED)
		return;
	uintptr_t low = region->base + type->layout.blocks->offset, start = low - low % sizeof(uint64_t);
	uintptr_t high = low + (type->dense ? region->count * type->size : type->layout.blocks->bytes);
	high = MIN(MIN(high, low - low % FIRST_PAGE + FIRST_PAGE), start + sizeof store_watches->seen);
	struct store_watch *watch = &store_watches[store_watch_count++];
	watch->operation = operation;
	watch->start = (const uint64_t *)start;
	watch->length = (high - start + sizeof(uint64_t) - 1) / sizeof(uint64_t);
	for (int word = 0; word < watch->length; word++) {
		watch->own[word] = word == 0 ? ~0ULL << CHAR_BIT * (low - start) : ~0ULL;
		if (word == watch->length - 1)
			watch->own[word] &= ~0ULL >> CHAR_BIT * (-high % sizeof(uint64_t));
		watch->seen[word] = load(watch, word);
		watch->changed[word] = 0;
	}
	operation->store_watch = store_watch_count;
}

void store_watch_remove(struct operation *operation)
{
	struct store_watch *watch = &store_watches[operation->store_watch - 1], *last = &store_watches[--store_watch_count];
	if (watch != last) {
		*watch = *last;
		watch->operation->store_watch = operation->store_watch;
	}
	operation->store_watch = 0;
}

static inline bool changed_twice(struct store_watch *watch)
{
	uint64_t twice = 0;
	for (int word = 0; word < watch->length; word++) {
		uint64_t now = load(watch, word);
		if (now == watch->seen[word])
			continue;
		uint64_t changed = nonzero_bytes(now ^ watch->seen[word]);
		twice |= changed & watch->changed[word];
		watch->changed[word] |= changed;
		watch->seen[word] = now;
	}
	return twice;
}

static void report_store(struct call *c, struct operation *operation)
{
	pending_check_scope(c, operation); /* a buffer that went out of scope changes too */
	if (!operation->store_watch)
		return;
	report((struct finding){ERROR, "buffer_changed", operation->written.name, operation->event.site, c->site, "noticed"},
	       "the program wrote to %s while the operation was pending", operation->written.name);
	store_watch_remove(operation);
}

void store_watches_check(struct call *c)
{
	for (int i = store_watch_count - 1; i >= 0; i--)
		if (changed_twice(&store_watches[i]))
			report_store(c, store_watches[i].operation);
}
