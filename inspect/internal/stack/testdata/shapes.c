/* Each mode comes to rest with a stack of a different shape. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define REAL __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

/* Counting after a call keeps it from becoming a jump. */
static volatile int after, never;

REAL void rest(void)
{
	puts("ready");
	fflush(stdout);
	while (!never)
		pause(); /* at: rest */
}

INLINED void inner(void)
{
	rest(); /* at: inner */
	after++;
}

INLINED void outer(void)
{
	inner(); /* at: outer */
	after++;
}

REAL void inlining(void)
{
	outer(); /* at: inlining */
	after++;
}

static void handler(int number)
{
	rest(); /* at: handler */
	after += number;
}

REAL void crash(void (*volatile nowhere)(void))
{
	static char own_stack[1 << 16];
	sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, NULL);
	sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
	nowhere(); /* at: crash */
	after++;
}

REAL void recurse(int depth)
{
	if (depth == 0)
		rest();
	else
		recurse(depth - 1);
	after++;
}

REAL void large_frame(void)
{
	volatile char array[4 << 20];
	array[after] = 1;
	rest();
	after += array[0];
}

REAL void smash(void)
{
	memset(__builtin_frame_address(0), 'A', 64 + after);
	rest();
	after++;
}

REAL void in_kernel(void)
{
	puts("ready");
	fflush(stdout);
	if (vfork() == 0) /* at: in_kernel */
		_exit(pause());
}

REAL void tell_time(void)
{
	puts("ready");
	fflush(stdout);
	for (struct timespec now; !never;)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

static void *worker(void *unused)
{
	while (!never)
		pause();
	return unused;
}

enum phase { SETUP, SOLVE = -3 };
struct grid { int rows, columns; };

REAL void solve(int steps, const char *label, struct grid shape, enum phase phase)
{
	static unsigned calls;
	volatile double residual = 0.125;
	volatile bool converged = false;
	const short limit = -12;
	int halves[2] = {steps / 2, shape.rows};
	for (long step = steps; step < 1000; step += after) {
		calls++;
		rest();
		printf("%s %d %d %g %d %d %u\n", label, phase, halves[after], residual, converged, limit, calls);
	}
}

/* Optimised, it keeps its argument nowhere: only its caller knows it. */
REAL void forget(int tag)
{
	after = tag;
	solve(after, after ? "north" : "south", (struct grid){after, 2}, after ? SOLVE : SETUP);
	after++;
}

int main(int argc, char **argv)
{
	const char *mode = argv[argc - 1];
	pthread_t thread;
	if (!strcmp(mode, "threads"))
		for (int i = 0; i < 3; i++)
			pthread_create(&thread, NULL, worker, NULL);
	if (!strcmp(mode, "crash"))
		crash(NULL); /* at: main-crash */
	if (!strcmp(mode, "recurse"))
		recurse(40);
	if (!strcmp(mode, "runaway"))
		recurse(5000);
	if (!strcmp(mode, "large"))
		large_frame();
	if (!strcmp(mode, "smash"))
		smash();
	if (!strcmp(mode, "kernel"))
		in_kernel(); /* at: main-kernel */
	if (!strcmp(mode, "time"))
		tell_time();
	if (!strcmp(mode, "variables"))
		forget(41);
	inlining(); /* at: main */
	return after;
}
