// Begins a function with an inlined call, and opens a library as it runs.
#include <dlfcn.h>

static volatile int scale = 3;

static inline int inner(int n) { return scale * n; }

__attribute__((noipa)) int outer(int given) { return inner(given); }

int main(int argc, char **argv) {
    int (*in_library)(int) = (int (*)(int))dlsym(dlopen(argv[1], RTLD_NOW), "in_library");
    return in_library(outer(argc)) != 7;
}
