#include "features/counting/tracing/faults.h"

#include <csignal>

namespace sepia::counting {

void Faults::see_signal(pid_t tid, int signal, const AddressSpace& space, Outcome& outcome) {
    constexpr int kCancellation = 32;  // By which glibc ends a thread, unwinding its stack.
    const bool is_fault = signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL;
    siginfo_t details{};
    if ((!is_fault && signal != kCancellation) || ::ptrace(PTRACE_GETSIGINFO, tid, 0, &details) != 0 ||
        (is_fault && details.si_code <= 0))
        return;
    arch::TracedRegisters registers(tid);
    for (const auto& [start, installed] : space.installed()) {
        const auto address = installed.original_of(registers.pc());
        if (!address) continue;
        const Fault fault{is_fault ? installed.module : nullptr, *address, installed.bias + *address,
                          registers.pc()};
        open_[registers.sp()] = fault;
        ++outcome.faults[{fault.module, fault.address}];
        if (is_fault && details.si_addr == reinterpret_cast<void*>(fault.in_copy)) {
            details.si_addr = reinterpret_cast<void*>(fault.shown);
            ::ptrace(PTRACE_SETSIGINFO, tid, 0, &details);
        }
        registers.set_pc(fault.shown);
        return registers.store();
    }
}

void Faults::see_call_stop(pid_t tid, const AddressSpace& space, Outcome& outcome) {
    arch::TracedRegisters registers(tid);
    if (!registers.has_returned_from_handler()) return;
    const auto closed = open_.extract(registers.sp());
    if (!closed) return;
    if (const Fault& fault = closed.mapped(); registers.pc() == fault.shown) {
        --outcome.faults[{fault.module, fault.address}];
        registers.set_pc(fault.in_copy);
        return registers.store();
    }
    for (const auto& [start, installed] : space.installed()) {
        if (const auto in_copy = installed.copy_of(registers.pc())) {
            registers.set_pc(*in_copy);
            return registers.store();
        }
    }
}

}  // namespace sepia::counting
