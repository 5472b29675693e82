// Reads a result's OpenCL calls, puts them on its timeline, and selects them as a query selects samples.
#pragma once

#include <functional>
#include <optional>

#include "analyzer/query/sample_walk.h"
#include "common/result/offload.h"

namespace sepia::analyzer::gpu {

inline constexpr const char* kAnalysis = "gpu-offload";

// In nanoseconds from the origin.
struct Stretch {
    Nanoseconds from = 0;
    Nanoseconds to = 0;

    Nanoseconds length() const { return to - from; }
    Stretch within(Stretch range) const;
};

struct PlacedCall {
    result::Offload row;
    // Neither is cut to the range. A merged row has only its moment on the host.
    Stretch host;
    std::optional<Stretch> device;
    NodeId node = kNone;  // Of its stack, where the query selects it.

    bool is_selected() const { return node != kNone; }
};

struct PartCalls {
    const result::Part& part;
    Stretch range;                  // That was asked for.
    std::vector<PlacedCall> calls;  // In order of their start.

    const std::string& name_of(const PlacedCall& call) const { return part.labels[call.row.labels].value; }
    const std::string& queue_of(const PlacedCall& call) const { return part.labels[call.row.queue].value; }
    const std::string& device_of(const PlacedCall& call) const {
        return part.labels[part.labels[call.row.queue].outer].value;
    }
};

bool has_calls(const Parts& parts);

// `see_calls` comes once for each part, and `see_sample`, which may be empty, for its CPU samples after that.
// The frames of the profile are source lines, and equal walks give equal nodes.
Profile walk_calls(const Parts& parts, const Query& query,
                   const std::function<void(const PartCalls&)>& see_calls,
                   const SampleVisitor& see_sample = {});

// The innermost of the user's code on a stack, or failing that the innermost that is not OpenCL's.
class CallSites {
public:
    CallSites(const Parts& parts, const Profile& profile);

    struct Site {
        std::string function;
        std::string source_line;  // "PATH:LINE", or empty.
    };

    Site site_of(NodeId node) const;
    // The outermost first.
    std::vector<std::string> stack_of(NodeId node) const;

private:
    std::string function_of(FrameId frame) const;

    const Profile& profile_;
    std::vector<bool> is_system_;
};

}  // namespace sepia::analyzer::gpu
