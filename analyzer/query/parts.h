// The parts of a result, visited one at a time so that memory does not grow with their number.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "analyzer/query/charging.h"
#include "analyzer/query/clock_range.h"
#include "analyzer/query/frame_view.h"
#include "common/result/part.h"

namespace sepia::analyzer {

struct DecodedPart;

class Parts {
public:
    // `result` is what -r takes. Throws Error where there is none.
    explicit Parts(const std::string& result, bool shows_progress = true, ClockRange range = {},
                   FrameView view = FrameView::mixed, Charging charging = {});
    Parts(std::string name, std::vector<result::Part> parts, FrameView view = FrameView::mixed,
          Charging charging = {});

    // From now on a run's command is its program alone. Whoever shows other arguments must ask.
    void hide_arguments();
    bool hides_arguments() const { return hides_arguments_; }

    void for_each(const std::function<void(const result::Part&)>& visit) const;

    // Every sample of a part that is being visited, within the range, and timed from the origin.
    void for_each_chunk(const result::Part& part,
                        const std::function<void(std::span<const result::Sample>)>& visit) const;

    const std::string& name() const { return name_; }
    const ClockRange& range() const { return range_; }
    const Charging& charging() const { return charging_; }

    // Null where the result has several, or for a range of clock time.
    const result::Part* whole_lone_part() const {
        return loaded_.size() == 1 && left_out_.empty() && range_.is_everything() ? loaded_.data() : nullptr;
    }

    bool has_ranks() const { return has_ranks_; }
    // By path, why a part was passed over; complete after one visit of all.
    const std::map<std::string, std::string>& left_out() const { return left_out_; }

    // Damage to a large part's samples shows only when some of them have been counted. Then this starts
    // `work` again, without that part.
    auto despite_damage(const auto& work) const {
        for (;;) {
            was_interrupted_ = false;
            try {
                return work();
            } catch (const Error&) {
                if (!was_interrupted_) throw;
            }
        }
    }

    // The origin is the start of the earliest part, or of the range where that is later.
    Nanoseconds origin() const { return origin_; }
    Nanoseconds since_origin(Nanoseconds realtime) const;

private:
    // Nothing for a part outside the range, or for one that cannot be read.
    std::optional<result::Part> read(const std::string& path) const;
    void change_stacks(result::Part& part) const;
    // False where nothing is left of it.
    bool cut_to_range(result::Run& run) const;

    std::string name_;
    ClockRange range_;
    FrameView view_ = FrameView::mixed;
    Charging charging_;
    Nanoseconds origin_ = 0;
    std::vector<std::string> paths_;
    // A lone part is read once, so that all passes see the same while it is still being collected.
    std::vector<result::Part> loaded_;
    bool shows_progress_ = false;
    bool has_ranks_ = false;
    bool hides_arguments_ = false;
    mutable std::map<std::string, std::string> left_out_;
    mutable bool was_interrupted_ = false;
    mutable const DecodedPart* visited_ = nullptr;
};

}  // namespace sepia::analyzer
