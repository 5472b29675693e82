// Puts names to the nodes of a profile, and picks the stack that stands for many samples.
#pragma once

#include <map>

#include "analyzer/query/profile.h"

namespace sepia::analyzer::latency {

// All are empty where there is none.
struct NamedStack {
    std::vector<std::string> names;  // The outermost first.
    std::string function;            // The innermost that is not system code, if there is one.
    std::string callee;              // The system code that it called.
    std::string site;                // "pthread_mutex_lock < transfer < worker"
    std::string short_site;          // The same, up to the first of the user's functions that has a name.
};

// Nanoseconds, by the node that they were spent in. They may be differences.
using TimeByNode = std::map<NodeId, double>;

class NamedStacks {
public:
    NamedStacks(const Parts& parts, const Profile& profile);

    // `node` may be kNone.
    NamedStack name(NodeId node) const;

    // Follows the calls for as long as one of them has half of its caller's time. Removes what lies under the
    // node at which that ends, and returns it with that time; kNone where there is none.
    std::pair<NodeId, double> take_heaviest(TimeByNode& times) const;

private:
    bool is_interpreters(FrameId frame) const;
    bool is_own(FrameId frame) const {
        return profile_.frames[frame].kind == FrameKind::code && !is_system_[frame];
    }

    const Profile& profile_;
    std::vector<bool> is_system_;
};

}  // namespace sepia::analyzer::latency
