// Copies the stack of a blocked thread from outside. The thread is neither stopped nor woken, so its call
// goes on undisturbed; in return, most of its registers stay unknown.
#pragma once

#include <unordered_set>

#include "collector/backends/waits/open_files.h"
#include "collector/python/live_reader.h"
#include "collector/records/records.h"

namespace sepia::collector::waits {

class Snapshots {
public:
    Snapshots(uint32_t stack_bytes, bool follows_python) : buffer_(stack_bytes, '\0') {
        if (follows_python) python_.emplace();
    }

    // In order of time.
    void follow(const TaskRecord& record);

    // Nothing for a thread that is not blocked, or may not be read; `is_denied` tells the two apart.
    std::optional<WaitSnapshot> take(ThreadFiles& thread, bool& is_denied);

private:
    size_t copy_stack(uint32_t tid, RuntimeAddress start);

    std::string buffer_;
    OpenFiles files_;
    std::optional<python::LiveReader> python_;
    // Processes that have mapped nothing of Python's since their exec. A search in them would only delay the
    // next round.
    std::unordered_set<uint32_t> without_python_;
};

}  // namespace sepia::collector::waits
