// What the tracer does to a stopped thread: makes it call the kernel, and changes its process's memory.
#pragma once

#include <sys/types.h>

#include <array>
#include <optional>
#include <string>

#include "arch/traced_thread.h"
#include "common/os/descriptor.h"

namespace sepia::counting {

std::string proc_path(pid_t tid, std::string_view name);

// A number of /proc/TID/status, or 0.
uint64_t status_number(pid_t tid, std::string_view key);

// A filter of its own might kill it for a call that it does not make by itself.
bool is_sandboxed(pid_t tid);

class Tracee {
public:
    // A thread that is new, or has just made an exec, leads no others.
    explicit Tracee(pid_t tid, bool may_lead_others = false) : tid_(tid), may_lead_others_(may_lead_others) {}
    Tracee(const Tracee&) = delete;
    Tracee& operator=(const Tracee&) = delete;

    pid_t tid() const { return tid_; }

    // Also where the process itself may only read and execute. No file changes, as its mappings are private.
    bool write(uint64_t address, std::string_view bytes);
    std::string read(uint64_t address, size_t size);

    // Runs on to the next start or end of a call. False where it was killed.
    bool step_to_call_stop();

    // By the instruction at `site`. It is left with its registers and signals as they were.
    std::optional<uint64_t> call(uint64_t site, uint64_t number, const std::array<uint64_t, 6>& arguments);

private:
    int memory();

    pid_t tid_;
    bool may_lead_others_;
    os::Descriptor memory_;
    bool was_told_to_stop_ = false;
};

}  // namespace sepia::counting
