// Shows a signal handler the original address of an instruction that faulted in a copy. Runtimes look that
// address up, and exceptions unwind from it. If the handler returns, the thread is put back into the copy.
#pragma once

#include "features/counting/tracing/address_space.h"

namespace sepia::counting {

// Of one thread.
class Faults {
public:
    // Before the signal is delivered.
    void see_signal(pid_t tid, int signal, const AddressSpace& space, Outcome& outcome);

    // While this is so, the thread must stop at its system calls.
    bool are_being_handled() const { return !open_.empty(); }
    void see_call_stop(pid_t tid, const AddressSpace& space, Outcome& outcome);

private:
    struct Fault {
        const PlannedModule* module = nullptr;
        uint64_t address = 0;  // In the module,
        uint64_t shown = 0;    // in the process,
        uint64_t in_copy = 0;  // and where it really was.
    };

    std::map<uint64_t, Fault> open_;  // By the stack pointer.
};

}  // namespace sepia::counting
