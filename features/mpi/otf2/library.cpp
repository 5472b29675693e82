#include "features/mpi/otf2/library.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "common/os/error.h"

static_assert(OTF2_VERSION_MAJOR == 3, "The definitions are written with the calls of OTF2 3.");

namespace sepia::analyzer::mpi {
namespace {

// Debian has its own name for it. Both are OTF2 3.
void* open_otf2() {
    for (const char* name : {"libopen-trace-format2.so.10", "libotf2.so.10"}) {
        if (void* library = ::dlopen(name, RTLD_LAZY | RTLD_LOCAL)) return library;
    }
    return nullptr;
}

}  // namespace

void* find_in_otf2(const char* name) {
    static void* const library = open_otf2();
    void* function = library != nullptr ? ::dlsym(library, name) : nullptr;
    if (function == nullptr) {
        throw Error(
            "libotf2 3 is not installed. Install libopen-trace-format2-10 (Debian) or otf2 (Fedora), or use "
            "'sepia export trace'.");
    }
    return function;
}

void check(OTF2_ErrorCode code) {
    if (code == OTF2_SUCCESS) return;
    throw Error(
        fmt::format("cannot write the OTF2 archive: {}. See that its directory is writable and has room.",
                    OTF2(Error_GetDescription)(code)));
}

}  // namespace sepia::analyzer::mpi
