// What is being browsed: a result, or the recent seconds of a live collection. It never changes.
#pragma once

#include <memory>
#include <vector>

#include "features/terminal/model/choice.h"
#include "features/terminal/model/later.h"

namespace sepia::terminal {

// What a report would be given for a choice.
struct Opened {
    std::shared_ptr<const Parts> parts;
    Query query;
    TimeRange time;       // What these cover of the recording,
    uint64_t origin = 0;  // and the time in it from which the parts count.
};

// How much weight there is in each of some equal steps of time.
struct Activity {
    TimeRange axis;
    std::vector<double> steps;

    // Evenly over that time; what lies outside the axis is left out.
    void add(uint64_t from, uint64_t to, double weight);
    void add_samples(const Parts& parts, Query query, const Interest& interest);
};

// Times are microseconds from its start. Its methods are for the reading lane alone, and may throw Error.
class Recording {
public:
    virtual ~Recording() = default;

    virtual TimeRange extent() const = 0;
    virtual Opened open(const Choice& choice) const = 0;

    // Of the chosen samples, whatever the chosen time.
    virtual void measure(const Choice& choice, Activity& activity, const Interest& interest) const = 0;
};

// Throws Error where there is no such result.
class StoredRecording final : public Recording {
public:
    // `read` gives the parts with a choice's frames.
    using Reader = std::function<Parts(const Choice&)>;
    StoredRecording(Reader read, const Choice& first);

    const std::string& name() const { return name_; }

    TimeRange extent() const override;
    Opened open(const Choice& choice) const override;
    void measure(const Choice& choice, Activity& activity, const Interest& interest) const override;

private:
    Reader read_;
    mutable std::shared_ptr<const Parts> parts_;
    mutable std::string stacks_key_;
    mutable std::optional<TimeRange> extent_;
    std::string name_;
};

}  // namespace sepia::terminal
