// Gives threads and processes their rows when something first refers to them, so that a storm of short ones
// costs the result nothing.
#pragma once

#include "collector/tables/increment.h"
#include "collector/tracking/task_table.h"

namespace sepia::collector {

class ThreadRows {
public:
    ThreadRows(Increment& output, TaskTable& tasks) : output_(output), tasks_(tasks) {}

    result::ThreadId row_of(TrackedThread& thread) { return thread.row ? *thread.row : write(thread); }

    // After it was tracked: keeps a row's name up to date.
    void apply(const TaskRecord& record);

    // For a new part.
    void start_afresh();

private:
    result::ThreadId write(TrackedThread& thread);

    Increment& output_;
    TaskTable& tasks_;
    result::ProcessId next_process_ = 0;
    result::ThreadId next_thread_ = 0;
};

}  // namespace sepia::collector
