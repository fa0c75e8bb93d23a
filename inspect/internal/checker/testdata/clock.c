/* Prints by how many nanoseconds the trace's time ever lay outside two readings of the clock around it. */
#include "../shim/clock.c"

static int64_t truth(void)
{
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(void)
{
	int64_t worst = 0;
	clock_start();
	for (int i = 0; i < 300000; i++) {
		int64_t before = truth(), traced = clock_now(), after = truth();
		worst = MAX(worst, MAX(before - traced, traced - after));
		if (i % 100000 == 0)
			sleep_ms(2);
	}
	printf("%" PRId64 "\n", worst);
}
