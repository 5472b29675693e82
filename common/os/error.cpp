#include "common/os/error.h"

#include <cerrno>
#include <system_error>

namespace sepia {

std::string errno_text(int number) {
    return std::generic_category().message(number) + (number == EMFILE ? " (raise 'ulimit -n')" : "");
}

void throw_errno(const std::string& what) {
    const int number = errno;
    throw Error(what + ": " + errno_text(number));
}

}  // namespace sepia
