/* Prints the flags after cmpxchg8b and cmpxchg16b. Each sets ZF, and must keep the rest from an addition. */
#include <inttypes.h>
#include <stdio.h>

/* After POPF an emulator holds the flags as they are; after ADD it holds only the operands. */
#define PRINT_FLAGS_AFTER(exchange)                                                          \
    do {                                                                                     \
        _Alignas(16) uint64_t memory[2] = {0, 0};                                            \
        uint64_t flags = UINT64_MAX;                                                         \
        __asm__ volatile("lea -128(%%rsp), %%rsp; pushf; popf; add $0x4000000, %0;" exchange \
                         " (%1);"                                                            \
                         "pushf; pop %0; add $128, %%rsp"                                    \
                         : "+&r"(flags)                                                      \
                         : "S"(memory), "a"(0), "b"(0), "c"(0), "d"(0)                       \
                         : "memory", "cc");                                                  \
        printf("%" PRIx64 "\n", flags);                                                      \
    } while (0)

int main(void) {
    PRINT_FLAGS_AFTER("cmpxchg8b");
    PRINT_FLAGS_AFTER("lock cmpxchg8b");
    PRINT_FLAGS_AFTER("cmpxchg16b");
    PRINT_FLAGS_AFTER("lock cmpxchg16b");
    return 0;
}
