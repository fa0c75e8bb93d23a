/* A copy of each rank's output in a file of its own. */
#include "shim.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio_ext.h>
#include <sys/wait.h>

/* tee is a process, so what a rank wrote just before it died is still copied.
 * It is no child of the rank, and it outlasts signals sent to the whole job. */
static const char script[] = "trap '' HUP INT QUIT TERM USR1 USR2 ALRM XCPU; command -v tee >/dev/null || exit;"
			     "exec 3<&0; tee -a \"$0\" <&3 3<&- 2>/dev/null &";

static bool start_tee(int from, int to, char *path)
{
	char *arguments[] = {"sh", "-c", (char *)script, path, NULL}, *environment[] = {"PATH=/usr/bin:/bin", NULL};
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, from, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, to, STDOUT_FILENO);
	pid_t shell;
	int status = -1;
	if (posix_spawn(&shell, "/bin/sh", &actions, NULL, arguments, environment) == 0)
		while (waitpid(shell, &status, 0) < 0 && errno == EINTR)
			continue;
	posix_spawn_file_actions_destroy(&actions);
	return status == 0;
}

static void copy_stream(int fd, const char *suffix)
{
	char path[PATH_MAX + 32];
	snprintf(path, sizeof path, "%s/output/%d.%s", process.folder, process.rank, suffix);
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return;
	if (start_tee(ends[0], fd, path))
		dup2(ends[1], fd);
	close(ends[0]);
	close(ends[1]);
}

void output_keep_apart(void)
{
	char folder[PATH_MAX + 16];
	snprintf(folder, sizeof folder, "%s/output", process.folder);
	if (access(folder, W_OK) != 0)
		return;
	/* A stream not yet used would see a pipe, and hold lines back that a terminal shows. */
	if (isatty(STDOUT_FILENO) && __fbufsize(stdout) == 0)
		setvbuf(stdout, NULL, _IOLBF, 0);
	copy_stream(STDOUT_FILENO, "out");
	copy_stream(STDERR_FILENO, "err");
}
