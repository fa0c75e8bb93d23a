/* Ranks that are cheap to keep around. Each prints "rank R pid P" and then:
 *   idle      sleeps; rank 1 holds 100 MB and the file held.dat
 *   grow      the same, but rank 1 takes 1 MB more every 50 ms
 *   deadlock  sleeps until SIGUSR1, then receives from its neighbour for ever
 * SIGUSR1 is acknowledged, and SIGUSR2 ends the program in good order. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static volatile sig_atomic_t poked, finished;
static void on_signal(int signal) { *(signal == SIGUSR1 ? &poked : &finished) = 1; }

/* Open MPI yields as it waits. This makes it doze instead of spinning. */
int sched_yield(void) { return usleep(2000); }

static void take(size_t bytes) {
  volatile char *memory = malloc(bytes);
  for (size_t i = 0; i < bytes; i += 4096) memory[i] = 1;
}

int main(int argc, char **argv) {
  int rank, size, message;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (getenv("UNDUMPABLE")) prctl(PR_SET_DUMPABLE, 0);
  signal(SIGUSR1, on_signal);
  signal(SIGUSR2, on_signal);
  if (rank == 1 && !strcmp(argv[1], "idle")) {
    take(100 << 20);
    if (!fopen("held.dat", "w")) return 1;
  }
  printf("rank %d pid %d\n", rank, getpid());
  fflush(stdout);
  for (int step = 0; !finished; step++) {
    usleep(50000);
    if (rank == 1 && step < 600 && !strcmp(argv[1], "grow")) take(1 << 20);
    if (!poked) continue;
    poked = 0;
    printf("poked %d\n", rank);
    fflush(stdout);
    if (!strcmp(argv[1], "deadlock"))
      MPI_Recv(&message, 1, MPI_INT, (rank + 1) % size, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  return MPI_Finalize();
}
