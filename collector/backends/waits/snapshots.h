// Copies the stack of a blocked thread from outside. The thread is neither stopped nor woken, so its call
// goes on undisturbed; in return, most of its registers stay unknown.
#pragma once

#include "collector/backends/waits/thread_files.h"
#include "collector/records/wait_records.h"

namespace sepia::collector::waits {

class Snapshots {
public:
    explicit Snapshots(uint32_t stack_bytes) : buffer_(stack_bytes, '\0') {}

    // Nothing for a thread that is not blocked, or may not be read; `is_denied` tells the two apart.
    std::optional<WaitSnapshot> take(ThreadFiles& thread, bool& is_denied);

private:
    size_t copy_stack(uint32_t tid, RuntimeAddress start);

    std::string buffer_;
};

}  // namespace sepia::collector::waits
