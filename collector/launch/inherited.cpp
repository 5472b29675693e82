#include "collector/launch/inherited.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::collector {

InheritedDescriptors::InheritedDescriptors() {
    // MPICH's launcher kills a rank as soon as this socket closes, before a crash could be recorded.
    const char* launcher = std::getenv("PMI_FD");
    for (const std::string& name : os::list_directory("/proc/self/fd")) {
        if (launcher != nullptr && name == launcher) continue;
        const int descriptor = text::parse_integer<int>(name).value_or(STDERR_FILENO);
        struct stat status {};
        if (descriptor != STDERR_FILENO && ::fcntl(descriptor, F_GETFD) == 0 &&
            ::fstat(descriptor, &status) == 0 && !S_ISDIR(status.st_mode))
            descriptors_.push_back(descriptor);
    }
}

void InheritedDescriptors::let_go() {
    const os::Descriptor null(::open("/dev/null", O_RDWR | O_CLOEXEC));
    for (const int descriptor : std::exchange(descriptors_, {})) {
        if (descriptor > STDERR_FILENO) {
            ::close(descriptor);
        } else if (null) {
            ::dup2(null.get(), descriptor);  // Or the next file to be opened would take its place.
        }
    }
}

}  // namespace sepia::collector
