// Copies the stack of a blocked thread from outside. The thread is neither stopped nor woken, so its call
// goes on undisturbed; in return, most of its registers stay unknown.
#pragma once

#include "collector/backends/waits/thread_files.h"
#include "collector/python/live_reader.h"
#include "collector/records/wait_records.h"

namespace sepia::collector::waits {

class Snapshots {
public:
    Snapshots(uint32_t stack_bytes, bool follows_python) : buffer_(stack_bytes, '\0') {
        if (follows_python) python_.emplace();
    }

    // Nothing for a thread that is not blocked, or may not be read; `is_denied` tells the two apart.
    std::optional<WaitSnapshot> take(ThreadFiles& thread, bool& is_denied);

private:
    size_t copy_stack(uint32_t tid, RuntimeAddress start);

    std::string buffer_;
    std::optional<python::LiveReader> python_;
};

}  // namespace sepia::collector::waits
