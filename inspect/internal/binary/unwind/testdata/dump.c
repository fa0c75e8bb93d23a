/* Stops in a signal handler, and writes what a capture would copy, for a
 * machine on which ptrace is not to be had. The lines are:
 *   reg NUMBER VALUE | memory ADDRESS HEX | map LINE | return ADDRESS
 * The last are what libgcc's own unwinder finds. */
#define _GNU_SOURCE
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#define REAL __attribute__((noinline))

static volatile int after;
static char *stack_top;

static void dump_memory(const void *from, const void *to)
{
	printf("memory %p ", from);
	for (const unsigned char *byte = from; (const void *)byte < to; byte++)
		printf("%02x", *byte);
	putchar('\n');
}

static void dump(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info;
	const mcontext_t *stopped = &((ucontext_t *)context)->uc_mcontext;
	for (int i = 0; i < 31; i++)
		printf("reg %d %#llx\n", i, stopped->regs[i]);
	printf("reg 31 %#llx\nreg 32 %#llx\n", stopped->sp, stopped->pc);
	dump_memory((void *)stopped->sp, stack_top);

	void *returns[64];
	int depth = backtrace(returns, 64);
	/* The first two are this handler and its trampoline. */
	dump_memory(returns[1], (char *)returns[1] + 8);
	for (int i = 2; i < depth; i++)
		printf("return %p\n", returns[i]);

	FILE *maps = fopen("/proc/self/maps", "r");
	for (char line[4096]; fgets(line, sizeof line, maps);)
		printf("map %s", line);
	exit(0);
}

/* A leaf: its return address is in the link register alone. */
REAL void leaf(volatile int *nowhere) { *nowhere = 1; /* at: leaf */ }

static void handler(int number)
{
	leaf((int *)(long)after); /* at: handler */
	after += number;
}

static inline __attribute__((always_inline)) void interrupt(void)
{
	raise(SIGUSR1); /* at: interrupt */
	after++;
}

static int compare(const void *a, const void *b)
{
	interrupt(); /* at: compare */
	return *(const int *)a - *(const int *)b;
}

REAL void sort(int count)
{
	int values[count]; /* which makes the frame pointer the base of the frame */
	values[0] = values[1] = after;
	qsort(values, 2, sizeof *values, compare); /* at: sort */
}

REAL void leave_by_jump(void) { sort(after + 2); }

int main(int argc, char **argv)
{
	stack_top = (char *)argv;
	sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = dump, .sa_flags = SA_SIGINFO}, NULL);
	signal(SIGUSR1, handler);
	leave_by_jump(); /* at: main */
	return argc;
}
