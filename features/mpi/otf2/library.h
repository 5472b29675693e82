// libotf2, which is opened on first use, so that every other command runs without it.
#pragma once

#include <otf2/otf2.h>

// The library's function of that name, with its own prototype. Throws Error.
#define OTF2(function)                                                                     \
    ([] {                                                                                  \
        static const auto found =                                                          \
            reinterpret_cast<decltype(&OTF2_##function)>(find_in_otf2("OTF2_" #function)); \
        return found;                                                                      \
    }())

namespace sepia::analyzer::mpi {

void* find_in_otf2(const char* name);

// Throws Error for a failure.
void check(OTF2_ErrorCode code);

template <class Handle>
Handle* checked(Handle* handle) {
    if (handle == nullptr) check(OTF2_ERROR_FILE_CAN_NOT_OPEN);
    return handle;
}

}  // namespace sepia::analyzer::mpi
