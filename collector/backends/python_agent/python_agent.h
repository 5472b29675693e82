// Python's frames beside the perf backend. They change within microseconds, and perf can copy nothing but the
// stack, so a Python process samples itself: the agent takes each sample of its user side, with the frames.
#pragma once

#include "collector/backends/backend.h"

namespace sepia::collector::python_agent {

// Returns `backend` itself where no Python can be reached so.
std::unique_ptr<Backend> add_to(std::unique_ptr<Backend> backend, const Plan& plan, const Target& target);

// Whether it has Python in it, or can start or load other code. Only such a program is given the agent, and
// never a static one, which would pass it on to children that cannot load it.
bool may_run_python(const std::string& program);

}  // namespace sepia::collector::python_agent
