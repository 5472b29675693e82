// Reads Python's frames and code from outside a living process. Each function copes with its being gone.
#pragma once

#include <optional>
#include <unordered_map>

#include "collector/python/walker.h"
#include "common/os/process_memory.h"

namespace sepia::collector::python {

class LiveReader final : private Subject {
public:
    // The items of a thread that is stopped or blocked; none for a process with no Python. Without its thread
    // pointer, a thread is found only under glibc.
    std::string frames_of(uint32_t pid, uint32_t thread, std::optional<RuntimeAddress> thread_pointer);

    // As Walker's.
    std::string describe(uint32_t pid, uint32_t thread, const WantedCode& code);

    // A BPF program cannot read a page that the process has not touched since its fork. Afterwards it can.
    bool finds_interpreter(uint32_t pid, uint32_t thread);

    // Whether the last call could read its process at all.
    bool could_read() const { return could_read_; }

private:
    struct Program {
        RuntimeAddress headers = 0;
        RuntimeAddress random = 0;  // Of the bytes that the kernel makes up at each exec,
        uint64_t image = 0;         // and the first of them.
    };

    bool turn_to(uint32_t pid, uint32_t thread);
    bool read_directly(void* to, RuntimeAddress address, size_t bytes) const;
    bool read(void* to, RuntimeAddress address, size_t bytes) override;
    bool is_thread(RuntimeAddress pthread) override;
    uint32_t own_id_of_thread();

    Walker walker_;
    bool could_read_ = false;
    std::unordered_map<uint32_t, Program> programs_;  // By pid.
    std::unordered_map<uint32_t, uint32_t> own_ids_;  // What each thread is called in its pid namespace.
    std::optional<RuntimeAddress> thread_pointer_;
    os::ProcessMemory memory_{4096, 64};  // Whole pages, as frames lie close together.
};

}  // namespace sepia::collector::python
