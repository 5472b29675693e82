// A shell waits for the collector, and so must see it stop when the command does.
#pragma once

#include <sys/types.h>

namespace sepia::collector {

// Whether a shell with job control is waiting: the collector is in its terminal's foreground.
bool is_foreground_job();

// Stops the collector with the signal that has stopped `child`. Returns once either is continued, and leaves
// both running.
void stop_beside(pid_t child, int signal);

}  // namespace sepia::collector
