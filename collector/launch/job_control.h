// A shell waits for the collector, and so must see it stop when the command does.
#pragma once

#include <sys/types.h>

namespace sepia::collector {

// Whether a shell with job control watches: the collector is in its terminal's foreground, or leads a job
// there.
bool is_job_of_a_shell();

// By a signal, and not by a tracer.
bool is_in_job_stop(pid_t child);

// Stops the collector with the signal that has stopped `child`. Returns once either is continued, and leaves
// both running.
void stop_beside(pid_t child, int signal);

}  // namespace sepia::collector
