// Signal handlers as the kernel takes and calls them, for a signal that glibc's sigaction refuses. C.
#pragma once

#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "arch/x86_64/sampled_registers.h"

// Newer architectures have only signalfd4.
enum { SEPIA_OLD_SIGNALFD_CALL = SYS_signalfd };

typedef void (*SignalHandler)(int, siginfo_t*, void*);

struct KernelAction {
    SignalHandler handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

// Unwinders know a signal frame by exactly these instructions, where the byte before has no unwind table.
// One source of a library says DEFINE_RETURN_FROM_SIGNAL.
__attribute__((visibility("hidden"))) void return_from_signal(void);
#define DEFINE_RETURN_FROM_SIGNAL              \
    __asm__(                                   \
        ".pushsection .text\n"                 \
        "nop\n"                                \
        ".hidden return_from_signal\n"         \
        ".globl return_from_signal\n"          \
        "return_from_signal: movq $15, %rax\n" \
        "syscall\n"                            \
        ".popsection\n")

static inline struct KernelAction kernel_action(SignalHandler handler, unsigned long flags, uint64_t mask) {
    const unsigned long has_restorer = 0x04000000;
    return (struct KernelAction){handler, flags | has_restorer, return_from_signal, mask};
}

// `number` is in the order of sampled_registers.h.
static inline uint64_t interrupted_register(const ucontext_t* context, int number) {
    static const uint8_t places[SEPIA_REGISTERS] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                                    REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                    REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    return (uint64_t)context->uc_mcontext.gregs[places[number]];
}
