// The last minute of a live collection.
#pragma once

#include <memory>
#include <vector>

#include "features/terminal/model/recording.h"

namespace sepia::terminal {

inline constexpr Nanoseconds kHistory = 60 * kSecond;

struct Interval;

class LiveRecording final : public Recording {
public:
    // `window` is how much of its end stands for "all of the time".
    LiveRecording(std::vector<std::shared_ptr<const Interval>> intervals, Nanoseconds window);

    // Parts that hold just the chosen time, as if nothing else had been collected. For any thread.
    std::vector<result::Part> cut(TimeRange chosen) const;

    TimeRange extent() const override;
    Opened open(const Choice& choice) const override;
    void measure(const Choice& choice, Activity& activity, const Interest& interest) const override;

private:
    TimeRange shown(TimeRange chosen) const;

    std::vector<std::shared_ptr<const Interval>> intervals_;
    Nanoseconds window_;
    mutable std::string opened_key_;
    mutable std::shared_ptr<const Parts> opened_;
};

class History {
public:
    // The next interval, or more of the last one. It forgets those that have grown too old.
    void add(result::Part part);

    std::shared_ptr<const LiveRecording> recording(Nanoseconds window) const;
    size_t intervals() const { return intervals_.size(); }

private:
    std::optional<Nanoseconds> start_;
    std::vector<std::shared_ptr<const Interval>> intervals_;
};

}  // namespace sepia::terminal
