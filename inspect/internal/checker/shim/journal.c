#include "shim.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/uio.h>

enum {
	BUFFER_BYTES = 256 << 10,
	SEGMENT_BYTES = 1 << 20, /* the reader deletes each segment that it has read */
	SEGMENTS_AHEAD = 8,      /* a rank further ahead than this waits for the reader */
	READER_PATIENCE_MS = 60000,
	HISTORY = 512, /* the longest loop, in events, that folds into a count */
};

static struct {
	char stem[PATH_MAX];
	unsigned segment;
	size_t segment_bytes;
	uint64_t total; /* the last that was written */
	atomic_bool open;
	_Atomic pid_t writer; /* a lock that a signal handler can take */
} file;

/* MPI calls append at head; whoever holds file.writer sends from tail. */
static struct {
	char bytes[BUFFER_BYTES];
	_Atomic size_t head;
	size_t tail;
} buffer;

static struct {
	uint64_t past[HISTORY];        /* digests */
	uint64_t seen_at[2 * HISTORY]; /* by digest: the total just after such an event */
	uint32_t distance;             /* of the repeat under way, or 0 */
	_Atomic uint64_t total;
} events;

static uint32_t header(enum record kind, size_t length) { return (uint32_t)length << 8 | kind; }

/* Fails only in a signal handler that interrupted this thread's own write. */
static bool take_file(void)
{
	pid_t me = thread_id(), holder = 0;
	while (!atomic_compare_exchange_strong(&file.writer, &holder, me)) {
		if (holder == me || !file.open)
			return false;
		holder = 0;
		sleep_ms(1);
	}
	return true;
}

static void segment_path(char *path, size_t size, unsigned segment)
{
	snprintf(path, size, "%s.%u", file.stem, segment);
}

/* If the reader is gone the journal ends, and the job goes on unchecked. */
static void next_segment(void)
{
	file.segment++;
	file.segment_bytes = 0;
	if (file.segment < SEGMENTS_AHEAD)
		return;
	char oldest[PATH_MAX + 16];
	segment_path(oldest, sizeof oldest, file.segment - SEGMENTS_AHEAD);
	for (int64_t give_up = now_ms() + READER_PATIENCE_MS; file.open && access(oldest, F_OK) == 0; sleep_ms(10))
		file.open = now_ms() < give_up;
}

/* Closing the file each time is what makes NFS show it to other nodes. */
static void append(const struct iovec *pieces, int count)
{
	size_t length = 0;
	for (int i = 0; i < count; i++)
		length += pieces[i].iov_len;
	if (length == 0 || !file.open)
		return;
	char path[PATH_MAX + 16];
	segment_path(path, sizeof path, file.segment);
	int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0 || writev(fd, pieces, count) != (ssize_t)length) {
		dprintf(STDERR_FILENO, "perch check: this rank goes on unchecked: cannot write %s: %m\n", path);
		file.open = false;
	}
	if (fd >= 0)
		close(fd);
	file.segment_bytes += length;
	if (file.segment_bytes >= SEGMENT_BYTES)
		next_segment();
}

/* Writes what is buffered and then, unless it is empty, one more record. */
static void drain(enum record kind, const char *text, size_t length)
{
	int saved_errno = errno;
	/* In this order: a total must never get ahead of the record that explains it. */
	uint64_t total = atomic_load_explicit(&events.total, memory_order_acquire);
	size_t head = atomic_load_explicit(&buffer.head, memory_order_acquire);
	uint32_t total_header = header(RECORD_TOTAL, sizeof total), text_header = header(kind, length);
	bool grew = total != file.total;
	struct iovec pieces[] = {
		{buffer.bytes + buffer.tail, head - buffer.tail},
		{&total_header, grew ? sizeof total_header : 0},
		{&total, grew ? sizeof total : 0},
		{&text_header, length ? sizeof text_header : 0},
		{(void *)text, length},
	};
	append(pieces, LENGTH(pieces));
	buffer.tail = head;
	file.total = total;
	errno = saved_errno;
}

void journal_send(enum record kind, const char *text, size_t length)
{
	if (!take_file())
		return;
	drain(kind, text, length);
	file.writer = 0;
}

void journal_flush(void) { journal_send(0, NULL, 0); }

static COLD size_t empty_buffer(void)
{
	bool taken = take_file();
	if (taken)
		drain(0, NULL, 0);
	buffer.head = buffer.tail = 0;
	if (taken)
		file.writer = 0;
	return 0;
}

static inline void put_record(uint32_t word, const void *body, size_t length)
{
	size_t head = atomic_load_explicit(&buffer.head, memory_order_relaxed);
	if (head + sizeof word + length > BUFFER_BYTES)
		head = empty_buffer();
	memcpy(buffer.bytes + head, &word, sizeof word);
	memcpy(buffer.bytes + head + sizeof word, body, length);
	atomic_store_explicit(&buffer.head, head + sizeof word + length, memory_order_release);
}

static inline void put(enum record kind, const void *body, size_t length) { put_record(header(kind, length), body, length); }

static inline uint64_t fold(uint64_t a, uint64_t b)
{
	__uint128_t product = (__uint128_t)a * b;
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t join(uint32_t high, uint32_t low) { return (uint64_t)high << 32 | low; }

/* Events with the same digest count as equal. The constants are digits of pi. Each field is loaded by itself:
 * a load that spans several fresh stores must wait for all earlier ones, MPI's to another core included. */
uint64_t journal_digest(const struct event *e)
{
	return fold(join(e->kind << 24 | e->flags << 16 | e->thread, e->site) ^ 0x243f6a8885a308d3, join(e->slot, e->peer) ^ 0x13198a2e03707344) +
	       fold(join(e->tag, e->op) ^ 0xa4093822299f31d0, e->comm ^ 0x082efa98ec4e6c89) +
	       fold(e->sent.signature ^ 0x452821e638d01377, e->sent.count ^ 0xbe5466cf34e90c6c) +
	       fold(e->received.signature ^ 0xc0ac29b7c97c50dd, e->received.count ^ 0x3f84d5b5b5470917);
}

/* Ends the repeat under way, and starts another if the event is a recent one. */
static __attribute__((noinline)) void put_unexpected(const struct event *event, uint64_t digest, uint64_t total)
{
	if (events.distance)
		put(RECORD_TOTAL, &total, sizeof total);
	uint64_t *seen_at = &events.seen_at[digest % LENGTH(events.seen_at)];
	uint64_t distance = total + 1 - *seen_at;
	if (*seen_at && distance < HISTORY && digest == events.past[(total - distance) % HISTORY]) {
		events.distance = distance;
		put(RECORD_REPEAT, &events.distance, sizeof events.distance);
	} else {
		events.distance = 0;
		put(RECORD_EVENT, event, sizeof *event);
	}
	*seen_at = total + 1;
}

static inline void count_event(uint64_t digest, uint64_t total)
{
	events.past[total % HISTORY] = digest;
	atomic_store_explicit(&events.total, total + 1, memory_order_release);
}

/* Counts an event by its digest alone, if it is the next of the repeat under way. */
bool journal_repeats(uint64_t digest)
{
	uint64_t total = atomic_load_explicit(&events.total, memory_order_relaxed);
	if (!events.distance || digest != events.past[(total - events.distance) % HISTORY])
		return false;
	count_event(digest, total);
	return true;
}

void journal_digested(const struct event *event, uint64_t digest)
{
	if (journal_repeats(digest))
		return;
	uint64_t total = atomic_load_explicit(&events.total, memory_order_relaxed);
	put_unexpected(event, digest, total);
	count_event(digest, total);
}

void journal_event(const struct event *event) { journal_digested(event, journal_digest(event)); }

void journal_trace(uint32_t site)
{
	static uint64_t last;
	uint64_t ticks = (uint64_t)clock_now() / TICK_NANOSECONDS, step = ticks - last;
	last = ticks;
	if (step < 1 << STEP_TICK_BITS && site < 1 << STEP_SITE_BITS) {
		put_record(header(RECORD_STEP, site << STEP_TICK_BITS | step), "", 0);
		return;
	}
	struct __attribute__((packed)) {
		int64_t nanoseconds;
		uint32_t site;
	} entry = {ticks * TICK_NANOSECONDS, site};
	put(RECORD_TRACE, &entry, sizeof entry);
}

void journal_text(enum record kind, const char *format, ...)
{
	char *text;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		out_of_memory();
	if (length < BUFFER_BYTES / 2)
		put(kind, text, length);
	else
		journal_send(kind, text, length);
	free(text);
}

/* Names sort by the time of the first call, which keeps successive launches apart. */
bool journal_open(const char *folder)
{
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	int length = snprintf(file.stem, sizeof file.stem, "%s/journal/%011ld%09ld-%d", folder, now.tv_sec, now.tv_nsec, getpid());
	file.open = length < (int)sizeof file.stem;
	return file.open;
}

void journal_disown(void) { file.open = false; }
