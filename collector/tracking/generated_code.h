// The frames of one process's code that is in no file, traced from its memory while it lives.
#pragma once

#include "collector/unwind/frame_rule.h"
#include "common/containers/flat_map.h"
#include "common/os/clock.h"

namespace sepia::collector {

class GeneratedCode {
public:
    void set_time(Nanoseconds now) { now_ = now; }

    // `read` gives nothing once the process is gone, and what was known then stays.
    std::optional<arch::TracedFrame> frame_at(arch::CodePoint point, const arch::CodeReader& read);

    // For other threads. Null where that would take reading.
    const std::optional<arch::TracedFrame>* known_frame_at(arch::CodePoint point) const {
        const Traced* traced = points_.find(point.key());
        return traced != nullptr && now_ < traced->trusted_until ? &traced->frame : nullptr;
    }

private:
    struct Traced {
        std::optional<arch::TracedFrame> frame;
        size_t code_hash = 0;
        Nanoseconds trusted_until = 0;
    };

    FlatMap<Traced> points_;
    Nanoseconds now_ = 0;
};

}  // namespace sepia::collector
