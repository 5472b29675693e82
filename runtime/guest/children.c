// Takes the shim out of the environment of a program that could not load it.
#include "runtime/guest/guest.h"
#include "runtime/interpose/next_program.h"

bool changes_preload(const char* program, bool is_searched, char* const* environment, struct Preload* found) {
    *found = find_in_preload(environment, sepia_shim_names.library);
    if (found->start == NULL) return false;
    // A sandbox may kill for any of the calls below.
    return sepia_guest.is_sandboxed ||
           !may_preload(found->start, (size_t)(found->end - found->start), environment) ||
           kind_of_program(program, is_searched) == PROGRAM_FOREIGN;
}
