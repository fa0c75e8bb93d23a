/* Each mode puts the process in a state that an inspection could disturb. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <unistd.h>

static volatile sig_atomic_t received, finished;

static void say(const char *line)
{
	puts(line);
	fflush(stdout);
}

static void count(int number) { received += number == SIGRTMIN; }
static void finish(int number) { finished = number; }

/* Signals itself without a break, so that stops often catch a signal in flight. */
static void signals(void)
{
	signal(SIGRTMIN, count);
	say("ready");
	int sent = 0;
	for (; !finished; sent++)
		raise(SIGRTMIN);
	printf("lost %d\n", sent - received);
}

static void wait_in_epoll(void)
{
	struct epoll_event event;
	int poller = epoll_create1(0);
	say("ready");
	epoll_wait(poller, &event, 1, -1);
	say(finished ? "woken by the signal" : "woken for nothing");
}

/* The parent of vfork sleeps uninterruptibly until the child ends. */
static void wait_in_kernel(void)
{
	say("ready");
	if (vfork() == 0) {
		char end;
		_exit(read(STDIN_FILENO, &end, 1));
	}
	say("went on");
}

static void *brief(void *unused) { return unused; }

static void *idle(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void churn_threads(void)
{
	say("ready");
	for (pthread_t thread; !finished;)
		if (pthread_create(&thread, NULL, brief, NULL) == 0)
			pthread_join(thread, NULL);
	say("went on");
}

int main(int argc, char **argv)
{
	const char *mode = argv[argc - 1];
	pthread_t thread;
	signal(SIGUSR1, finish);
	if (!strcmp(mode, "signals")) {
		signals();
	} else if (!strcmp(mode, "epoll")) {
		wait_in_epoll();
	} else if (!strcmp(mode, "vfork")) {
		wait_in_kernel();
	} else if (!strcmp(mode, "churn")) {
		churn_threads();
	} else {
		pthread_create(&thread, NULL, idle, NULL);
		if (!strcmp(mode, "traced"))
			ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		if (!strcmp(mode, "undumpable"))
			prctl(PR_SET_DUMPABLE, 0);
		say("ready");
		if (!strcmp(mode, "headless"))
			pthread_exit(NULL);
		idle(NULL);
	}
	return 0;
}
