// The descriptors that the collector was given for its command's sake.
#pragma once

#include <vector>

namespace sepia::collector {

// While the collector holds a pipe too, the other end sees no end of file and no broken pipe, and a lock that
// the command gives up stays taken.
class InheritedDescriptors {
public:
    // Before any is opened without O_CLOEXEC.
    InheritedDescriptors();

    // Once the command has them. The standard error stays, for the summary; and directories, which paths
    // may lead through.
    void let_go();

private:
    std::vector<int> descriptors_;
};

}  // namespace sepia::collector
