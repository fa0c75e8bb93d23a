/* The time of a traced call. Asking the clock costs a fifth of a short message,
 * so it is asked once in a stretch of calls, and the processor's counter fills in. */
#include "shim.h"

#include <fcntl.h>

/* Together these keep the error below the time that any message takes. */
enum {
	STRETCH_NS = 50000,
	GAUGE_NS = 1000000,   /* over which the counter's rate is measured */
	READING_COUNTS = 200, /* a reading that took more does not show what the counter said at that time */
};

enum { RATE_BITS = 32 };

#if defined(__x86_64__)
static inline uint64_t counter(void) { return __builtin_ia32_rdtsc(); }
#else
static inline uint64_t counter(void) { return 0; }
#endif

static struct reading {
	int64_t nanoseconds;
	uint64_t count; /* 0 if it is not known */
} first_reading, last_reading;

static bool counting;
static uint64_t rate;    /* nanoseconds to a count, as a binary fraction */
static uint64_t stretch; /* in counts; 0 until the rate is known */

/* The counter serves only if the kernel trusts it: it then runs evenly, and alike on all cores. */
void clock_start(void)
{
	char source[8] = "";
	int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	counting = read(fd, source, sizeof source - 1) > 0 && strcmp(source, "tsc\n") == 0;
	close(fd);
}

static struct reading read_clock(clockid_t which)
{
	struct timespec now;
	uint64_t before = counting ? counter() : 0;
	clock_gettime(which, &now);
	uint64_t took = counting ? counter() - before : 0;
	return (struct reading){now.tv_sec * 1000000000LL + now.tv_nsec, took <= READING_COUNTS ? before + took / 2 : 0};
}

/* By the monotonic clock, since the other can be stepped. */
static void gauge(void)
{
	struct reading now = read_clock(CLOCK_MONOTONIC);
	if (!first_reading.count)
		first_reading = now;
	int64_t elapsed = now.nanoseconds - first_reading.nanoseconds;
	if (elapsed < GAUGE_NS || now.count <= first_reading.count)
		return;
	double per_count = (double)elapsed / (now.count - first_reading.count);
	rate = per_count * (1ULL << RATE_BITS);
	stretch = STRETCH_NS / per_count;
}

static __attribute__((noinline)) int64_t begin_stretch(void)
{
	if (counting && !stretch)
		gauge();
	last_reading = read_clock(CLOCK_REALTIME);
	return last_reading.nanoseconds;
}

int64_t clock_now(void)
{
	uint64_t counts = stretch ? counter() - last_reading.count : 0;
	return counts < stretch ? last_reading.nanoseconds + (int64_t)(counts * rate >> RATE_BITS) : begin_stretch();
}
