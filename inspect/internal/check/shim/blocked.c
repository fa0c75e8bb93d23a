/* Detects threads that only another thread of the process can wake: those at an OpenMP barrier, on a
 * mutex, or in pthread_join. Waits with a timeout do not count, nor do semaphores, which a signal
 * handler may post. */
#include "shim.h"

#include <fcntl.h>
#include <linux/futex.h>

static bool read_task(pid_t id, const char *name, char *text, size_t size)
{
	char path[64];
	snprintf(path, sizeof path, "/proc/self/task/%d/%s", id, name);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	ssize_t length = read(fd, text, size - 1);
	close(fd);
	text[length > 0 ? length : 0] = '\0';
	return length > 0;
}

static bool is_own_thread(unsigned long id) { return id > 0 && syscall(SYS_tgkill, getpid(), (pid_t)id, 0) == 0; }

/* Returns 0 unless the thread is blocked in this way, and otherwise a number that changes whenever it has run. */
uint64_t blocked_thread_state(pid_t id)
{
	static const char counter[] = "\nvoluntary_ctxt_switches:";
	static char text[16 << 10];
	long call;
	unsigned long operation, value, limit;
	if (!read_task(id, "syscall", text, sizeof text) || sscanf(text, "%ld %*x %lx %lx %lx", &call, &operation, &value, &limit) != 4 ||
	    call != SYS_futex || limit)
		return 0;
	bool joins = (operation == FUTEX_WAIT || operation == (FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME)) && is_own_thread(value);
	if (operation != FUTEX_WAIT_PRIVATE && !joins)
		return 0;
	const char *switches = read_task(id, "status", text, sizeof text) ? strstr(text, counter) : NULL;
	return switches ? hash_mix(id, strtoull(switches + strlen(counter), NULL, 10)) | 1 : 0;
}
