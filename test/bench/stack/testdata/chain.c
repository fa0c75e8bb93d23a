/* Calls through every copy of unit.c, and waits. */
#include <stdio.h>
#include <unistd.h>

static int rest(int depth)
{
	puts("ready");
	fflush(stdout);
	return pause() + depth;
}

int (*chain)(int) = rest;

int main(void) { return chain(0); }
