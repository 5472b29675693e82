// Beside perf, takes the agent out of the environment of a program that could not load it.
#include "runtime/agent/agent.h"
#include "runtime/interpose/next_program.h"

bool changes_preload(const char* program, bool is_searched, char* const* environment, struct Preload* found) {
    if (!process.is_beside_perf) return false;
    *found = find_in_preload(environment, "libsepia-agent.so");
    if (found->start == NULL) return false;
    // A sandbox may kill for any of the calls below.
    return process.is_sandboxed ||
           !may_preload(found->start, (size_t)(found->end - found->start), environment) ||
           kind_of_program(program, is_searched) == PROGRAM_FOREIGN;
}
