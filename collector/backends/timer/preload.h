// Finds the agent, and gets it into the programs that can load it.
#pragma once

#include <string>
#include <vector>

#include "collector/launch/environment.h"

namespace sepia::collector::timer {

// Relative to the executable. Throws Error.
std::string find_agent();

// Throws Error.
void preload(const std::string& library, Environment& environment);

// NAME=VALUE entries that add the agent to what this process's environment preloads. Throws Error.
std::vector<std::string> preload_environment(const std::string& agent);

// Such as "is statically linked"; empty where it can, or where that cannot be told, as for a script.
std::string why_it_cannot_load_the_agent(const std::string& program);

}  // namespace sepia::collector::timer
