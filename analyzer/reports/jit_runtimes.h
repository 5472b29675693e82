// The runtimes that generate code, and how each is made to name it and to keep its stacks walkable.
#pragma once

#include <set>
#include <string>

#include "common/result/part.h"

namespace sepia::analyzer {

struct JitRuntime;

// By the names of its programs and libraries.
void add_jit_runtimes(const result::Part& part, std::set<const JitRuntime*>& runtimes);

// Each is a sentence or a few, also where no runtime is known.
std::string jit_names_fix(const std::set<const JitRuntime*>& runtimes);
std::string jit_stacks_fix(const std::set<const JitRuntime*>& runtimes);

}  // namespace sepia::analyzer
