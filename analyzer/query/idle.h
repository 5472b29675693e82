// Tells a thread that is parked until there is work from one whose work is held up. docs/latency.md has the
// rules.
#pragma once

#include <span>
#include <vector>

#include "common/result/part.h"

namespace sepia::analyzer {

inline constexpr const char* kIdle = "yes";
inline constexpr const char* kNotIdle = "no";

class IdleWaits {
public:
    explicit IdleWaits(const result::Part& part);

    // Of a wait.
    bool holds(result::StackId callers, result::LocationId leaf, result::LabelId labels) const;

    // Of any sample.
    bool holds(const result::Sample& sample) const {
        return part_.events[sample.event].state == result::ThreadState::blocked &&
               holds(sample.callers, sample.leaf, sample.labels);
    }

    // Of an idle one: it watches descriptors.
    bool awaits_events(const result::Sample& sample) const;

private:
    const result::Part& part_;
    // What each says for or against, as bits.
    std::vector<uint16_t> by_location_, by_stack_, by_labels_;
};

// A copy of a part in which each sample has the label `idle`, for a query that asks for it.
class IdleLabels {
public:
    explicit IdleLabels(const result::Part& stored);

    const result::Part& part() const { return part_; }

    // They last until the next call.
    std::span<const result::Sample> label(std::span<const result::Sample> samples);

private:
    IdleWaits idle_;
    result::Part part_;
    std::vector<result::Sample> labelled_;
};

// Whether it has the table of common/result/latency.h. What reports say of the first release's results is
// fixed.
bool has_single_waits(const result::Part& part);

}  // namespace sepia::analyzer
