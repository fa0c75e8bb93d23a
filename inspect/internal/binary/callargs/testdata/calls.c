/* Each subject calls probe, which writes out the registers, the stack and the
 * subject's CFA. Argument n has the value 1000 + n. There is no C library, so
 * that the program runs under an emulator too. */
#define ARGUMENTS long a, int b, long c, int d, long e, int f, long g, int h, long i, int j
#define SUBJECT(name) __attribute__((noipa)) long name(ARGUMENTS)
#define PROBE() (record.cfa = (long)__builtin_dwarf_cfa(), probe())

struct {
    long registers[32], return_address, cfa;
    long stack[64]; /* the CFA is in the middle */
} record;

void probe(void);
long system_call(long, long, long, long number);

#if defined __x86_64__
enum { WRITE = 1, EXIT = 60 };
__asm__(".text; probe: mov %rbx, record+24(%rip); mov %rbp, record+48(%rip); mov %r12, record+96(%rip);"
        "mov %r13, record+104(%rip); mov %r14, record+112(%rip); mov %r15, record+120(%rip);"
        "mov (%rsp), %rax; mov %rax, record+256(%rip); jmp report;"
        "system_call: mov %rcx, %rax; syscall; ret");
#else
enum { WRITE = 64, EXIT = 93 };
__asm__(".text; probe: adrp x0, record; add x0, x0, :lo12:record; stp x19, x20, [x0, 152]; stp x21, x22, [x0, 168];"
        "stp x23, x24, [x0, 184]; stp x25, x26, [x0, 200]; stp x27, x28, [x0, 216]; str x29, [x0, 232];"
        "str x30, [x0, 256]; b report;"
        "system_call: mov x8, x3; svc 0; ret");
#endif

void report(void) {
    for (int n = 0; n < 64; n++) record.stack[n] = ((volatile long *)record.cfa)[n - 32];
    system_call(1, (long)&record, sizeof record, WRITE);
}

__attribute__((noipa)) long use(ARGUMENTS) { return a + b + c + d + e + f + g + h + i + j; }
__attribute__((noipa)) void change(int *p) { *p = 5; }

SUBJECT(keeps_all) {
    PROBE();
    return use(a, b, c, d, e, f, g, h, i, j) + 1;
}

SUBJECT(changes_some) {
    if (a > 5) b = 7;
    while (c > 900) c -= e;
    PROBE();
    return use(a, b, c, d, e, f, g, h, i, j) + 1;
}

SUBJECT(lends_one) {
    change(&d);
    PROBE();
    return use(a, b, c, d, e, f, g, h, i, j) + 1;
}

SUBJECT(switches) {
    switch (a - 997) {
    case 0: change(0); break;
    case 1: f = 3; break;
    case 2: g *= 3; break;
    case 3: b = 9; PROBE(); break;
    case 4: h ^= 5; break;
    case 5: i += c; break;
    case 6: j -= d; break;
    }
    return use(a, b, c, d, e, f, g, h, i, j) + 1;
}

int level;
__attribute__((noipa)) void getter(int *out) { *out = level; }

__attribute__((noipa)) void run(void) {
    long (*subjects[])(ARGUMENTS) = {keeps_all, changes_some, lends_one, switches};
    for (int n = 0; n < 4; n++) subjects[n](1000, 1001, 1002, 1003, 1004, 1005, 1006, 1007, 1008, 1009);
    system_call(0, 0, 0, EXIT);
}

#if defined __x86_64__
__asm__(".text; .globl _start; _start: sub $512, %rsp; call run");
#else
__asm__(".text; .globl _start; _start: sub sp, sp, 512; bl run");
#endif
