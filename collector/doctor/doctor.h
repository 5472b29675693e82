// Finds out which backends work here, and what about this machine stands in the way of the others.
#pragma once

#include <string>
#include <vector>

namespace sepia::collector {

struct BackendHealth {
    std::string name;
    bool works = false;
    std::string detail;  // What it would sample, or why it cannot.
    std::string fix;
};

// Sets each one up on a child that never runs, just as `collect` would. It loads no module.
std::vector<BackendHealth> examine_backends();

struct MachineCheck {
    std::string key;
    std::string finding;
    std::string fix;  // Empty where nothing is in the way.
};

std::vector<MachineCheck> examine_machine();

}  // namespace sepia::collector
