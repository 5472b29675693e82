// Branches with known shares. It needs no library, so that a trace of every instruction is short.
// Each pattern repeats within 10 rounds, and the tests find lines by their comments.

#ifndef ROUNDS
#define ROUNDS 1000
#endif
#define APART __attribute__((noinline))

static volatile unsigned sink;
static volatile unsigned twelve = 12;

APART static void sixty(void) {
    sink += 60;
}

APART static void thirty(void) {
    sink += 30;
}

APART static void ten(void) {
    sink += 10;
}

static void (*volatile handlers[10])(void) = {sixty, thirty, sixty, sixty,  ten,
                                              sixty, thirty, sixty, thirty, sixty};
static void (*volatile only_handler)(void) = ten;

APART void skip_seventy(unsigned digit) {
    // In assembly, since a compiler may turn a condition round.
    __asm__ goto("cmp $7, %0\n jb %l1" : : "r"(digit) : "cc" : skipped);  // seventy
    sink += 3;
skipped:
    sink += 1;
}

APART void call_handler(unsigned digit) {
    handlers[digit]();  // split
    only_handler();     // single
    sink += 1;
}

static inline __attribute__((always_inline)) void inlined_step(unsigned step) {
    sink ^= step;  // inlined
}

APART void loop_twelve(void) {
    const unsigned steps = twelve;
#pragma GCC unroll 1
    for (unsigned step = 0; step < steps; ++step) inlined_step(step);  // twelve
}

APART void through_table(unsigned digit) {
    switch (digit / 2) {  // table
        case 0:
            sink += 5;
            break;
        case 1:
            sink ^= 6;
            __attribute__((fallthrough));
        case 2:
            sink *= 7;
            break;
        case 3:
            sink |= 8;
            break;
        case 4:
            sink >>= 1;
            break;
        default:
            sink = 0;  // never
    }
}

__attribute__((force_align_arg_pointer)) void _start(void) {
#pragma GCC unroll 1
    for (unsigned round = 0; round < ROUNDS; ++round) {
        skip_seventy(round % 10);
        call_handler(round % 10);
        loop_twelve();
        through_table(round % 10);
    }
    __asm__ volatile("syscall" : : "a"(60), "D"(0));
    __builtin_unreachable();
}
