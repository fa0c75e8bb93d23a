/* Passes a token round a ring of processes, through named pipes in the current
 * folder. It hangs: rank 0 waits for the token to come back without having sent it. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

static int pipe_to(int rank)
{
	char name[32];

	snprintf(name, sizeof name, "pipe-%d", rank);
	mkfifo(name, 0600);
	return open(name, O_RDWR);
}

static void pass_token_on(int from, int to)
{
	char token;

	if (read(from, &token, 1) != 1 || write(to, &token, 1) != 1)
		exit(1);
}

static void await_token(int from)
{
	char token;

	if (read(from, &token, 1) != 1)
		exit(1);
}

int main(void)
{
	int rank = atoi(getenv("PMI_RANK")), size = atoi(getenv("PMI_SIZE"));
	int from = pipe_to(rank), to = pipe_to((rank + 1) % size);

	/* On desktops, Yama lets only a parent look into a process. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	printf("rank %d is ready\n", rank);
	fflush(stdout);
	if (rank == 0)
		await_token(from);
	else
		pass_token_on(from, to);
	return 0;
}
