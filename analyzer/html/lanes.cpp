#include "analyzer/html/lanes.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "analyzer/query/event_choice.h"
#include "analyzer/query/selected_spans.h"
#include "analyzer/render/numbers.h"

namespace sepia::analyzer {
namespace {

constexpr uint32_t kMostOwnLanes = 200;
constexpr size_t kStates = 3;
constexpr size_t kMostSpansStartingInBin = 3;

// By lane, state and bin.
class StateTimes {
public:
    StateTimes(size_t lanes, const Cells& cells)
        : lanes_(lanes), bins_(cells.bins()), width_(cells.bin_microseconds()) {}

    void add(uint32_t lane, const result::Span& span) {
        times_.resize(lanes_ * kStates * bins_);
        const size_t row = lane * kStates +
                           (static_cast<size_t>(span.kind) - static_cast<size_t>(result::SpanKind::running));
        const uint64_t start = span.start_microseconds;
        const uint64_t end = start + span.microseconds;
        for (uint64_t bin = start / width_; bin < bins_ && bin * width_ < end; ++bin)
            times_[row * bins_ + bin] += std::min(end, (bin + 1) * width_) - std::max(start, bin * width_);
    }

    void write(Payload& payload) const {
        payload.add_column("statePercent", times_,
                           [this](uint64_t time) { return (100 * time + width_ / 2) / width_; });
    }

private:
    size_t lanes_;
    uint64_t bins_;
    uint64_t width_;
    std::vector<uint64_t> times_;  // Empty for a result without states.
};

}  // namespace

Lanes::ThreadKey Lanes::key_of(const result::Part& part, result::ThreadId id) {
    return {part.run.host, part.processes[part.threads[id].process].pid, part.threads[id].tid};
}

void Lanes::begin_part(const result::Part& part) {
    part_ = &part;
    part_numbers_.assign(part.threads.size(), kNone);
}

uint32_t Lanes::add(const WalkedSample& sample) {
    uint32_t& number = part_numbers_[sample.row.thread];
    if (number == kNone) {
        number = numbers_.try_emplace(key_of(*part_, sample.row.thread), threads_.size()).first->second;
        threads_.resize(numbers_.size());
        const result::Thread& thread = part_->threads[sample.row.thread];
        const std::string rank = part_->run.rank ? fmt::format("rank {}: ", *part_->run.rank) : "";
        threads_[number].name = fmt::format("{}{} ({})", rank, thread.name, thread.tid);
    }
    if (!is_wait(part_->events[sample.row.event])) ++threads_[number].running_samples;
    return number;
}

std::vector<uint32_t> Lanes::assign() {
    std::vector<uint32_t> order(threads_.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [this](uint32_t one, uint32_t other) {
        return threads_[one].running_samples > threads_[other].running_samples;
    });
    std::vector<uint32_t> lanes(threads_.size());
    for (const uint32_t number : order) {
        lanes[number] = threads_[number].lane = names_.size();
        if (names_.size() < kMostOwnLanes) names_.push_back(threads_[number].name);
    }
    if (order.size() > kMostOwnLanes) names_.push_back(counted(order.size() - kMostOwnLanes, "other thread"));
    return lanes;
}

void Lanes::write(const Parts& parts, const Query& query, const Cells& cells, Payload& payload) const {
    StateTimes states(names_.size(), cells);
    std::vector<std::string> spans;
    std::map<std::tuple<uint32_t, result::SpanKind, uint64_t>, size_t> starts;
    const uint64_t width = cells.bin_microseconds();
    parts.for_each([&](const result::Part& part) {
        std::vector<uint32_t> lanes;
        for (result::ThreadId id = 0; id < part.threads.size(); ++id) {
            const auto found = numbers_.find(key_of(part, id));
            lanes.push_back(found == numbers_.end() ? kMostOwnLanes : threads_[found->second].lane);
        }
        for (const result::Span& span :
             selected_spans(parts, part, query, std::vector<bool>(lanes.size(), true))) {
            const bool is_shared = span.thread == result::kEveryThread || span.kind <= result::SpanKind::mark;
            const uint32_t lane = is_shared ? kNone : lanes[span.thread];
            if (lane == kMostOwnLanes) continue;
            if (span.kind >= result::SpanKind::running) {
                if (!is_shared) states.add(lane, span);
            } else if (span.microseconds >= width ||
                       ++starts[{lane, span.kind, span.start_microseconds / width}] <=
                           kMostSpansStartingInBin) {
                spans.push_back(fmt::format(R"([{},"{}",{},{},{}])", json_id(lane), span_kind_name(span.kind),
                                            span.start_microseconds, span.microseconds,
                                            json_name(part.labels[span.label].value)));
            }
        }
    });
    payload.add_member("threads", json_array(names_, json_name));
    payload.add_member("spans", json_array(spans, std::identity()));
    payload.add_member("bins", std::to_string(cells.bins()));
    payload.add_member("binMicroseconds", std::to_string(width));
    states.write(payload);
}

}  // namespace sepia::analyzer
