// Shows what a process was given, and then ends as its first argument says.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int total;
struct { int count; double cells[3]; } block;
char large[4096];
const char *markup = "<script>alert(1)</script>\033[2J";
static volatile sig_atomic_t caught;

static void catch(int number) { caught += number > 0; }

static int twice(int n) {
    int local = -1;
    local = 2 * n; // assign
    total += local; // add
    return local;
}

static void show(const char *field) {
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (!strncmp(line, field, strlen(field))) fputs(line, stdout);
    fclose(status);
}

int main(int argc, char **argv) {
    const char *how = argc > 1 ? argv[1] : "";
    if (!strcmp(how, "tracer")) {
        printf("%s ", getenv("PMI_RANK"));
        show("TracerPid");
        return 0;
    }
    if (!strcmp(how, "hot")) {
        for (long i = atol(argv[2]); i > 0; i--) twice(i & 1);
        return 0;
    }
    if (!strcmp(how, "pause")) {
        printf("%d paused\n", getpid());
        fflush(stdout);
    }
    show("SigIgn");
    show("SigBlk");
    for (int i = 1; i < argc; i++) printf("[%s]", argv[i]);
    for (int c; (c = getchar()) != EOF;) putchar(c);
    int numbers[] = {SIGUSR1, SIGINT, SIGTRAP, SIGSEGV, SIGTERM};
    for (int i = 0; i < 5; i++) {
        signal(numbers[i], catch);
        raise(numbers[i]);
    }
    for (int i = 1; i <= 4; i++) twice(i);
    if (fork() == 0) _exit(twice(0));
    int children = 0;
    while (wait(NULL) > 0) children++;
    printf("caught %d, total %d, children %d\n", caught, total, children);
    fflush(stdout);
    if (!strcmp(how, "abort")) abort(); // abort
    if (!strcmp(how, "exit")) exit(5); // exit
    return atoi(how);
}
