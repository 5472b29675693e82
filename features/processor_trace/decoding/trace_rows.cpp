#include "features/processor_trace/decoding/trace_rows.h"

#include <fmt/format.h>

namespace sepia::collector::pt {
namespace {

using features::TracedCall;

constexpr uint64_t kSteps = 256;
constexpr size_t kSamplesForEachStep = 1 << 16;  // Then steps grow twice as long.
constexpr size_t kMostSamplesByInstruction = 1 << 20;
constexpr size_t kMostSamples = 4 << 20;
constexpr size_t kMostCalls = 1 << 20;
constexpr size_t kMostGaps = 1 << 16;

}  // namespace

TraceRows::TraceRows(LedgerContext& context, TracedCode& code, result::EventId instructions, Nanoseconds end)
    : context_(context),
      code_(code),
      instructions_(instructions),
      start_(context.timeline().part_start()),
      step_(std::max(since_start(end) / kSteps, kMicrosecond)),
      samples_at_next_step_(kSamplesForEachStep) {}

void TraceRows::add(result::ThreadId thread, Tally& tally) {
    if (samples_.size() >= kMostSamplesByInstruction && !by_block_since_)
        by_block_since_ = since_start(tally.start);
    result::Sample row{
        .microseconds = since_start(tally.start) / kMicrosecond, .thread = thread, .cpu = tally.cpu};
    const auto add_row = [&](result::EventId event, result::LocationId leaf, uint64_t count) {
        row.event = event;
        row.leaf = leaf;
        row.period = count;
        samples_.push_back(row);
    };
    for (const auto& [callers, number, count] : tally.entries) {
        Place& place = code_[number];
        row.callers = callers;
        if (place.instructions == 0) {
            add_row(instructions_ + 1, code_.location_of(place), count);
        } else if (by_block_since_ || code_.instructions_of(place).empty()) {
            add_row(instructions_, code_.location_of(place), count * place.instructions);
        } else {
            for (const result::LocationId leaf : code_.instructions_of(place))
                add_row(instructions_, leaf, count);
        }
    }
    tally.entries.clear();
    tally.indexes = {};
    if (samples_.size() < samples_at_next_step_) return;
    samples_at_next_step_ *= 2;
    step_ *= 2;
}

bool TraceRows::is_full() const {
    return samples_.size() >= kMostSamples;
}

void TraceRows::add(TracedCall call) {
    call.start = since_start(call.start);
    if (call.length < shortest_call_) {
        ++calls_left_out_;
        return;
    }
    calls_.push_back(call);
    if (calls_.size() == 2 * kMostCalls) drop_shortest_calls();
}

void TraceRows::drop_shortest_calls() {
    if (calls_.size() <= kMostCalls) return;
    std::ranges::nth_element(calls_, calls_.begin() + kMostCalls, std::greater{}, &TracedCall::length);
    shortest_call_ = calls_[kMostCalls].length + 1;
    calls_left_out_ +=
        std::erase_if(calls_, [this](const TracedCall& call) { return call.length < shortest_call_; });
}

void TraceRows::add(features::TraceGap gap) {
    gap.start = since_start(gap.start);
    if (gaps_.size() < kMostGaps) gaps_.push_back(gap);
}

void TraceRows::write(features::TraceFacts facts) {
    std::ranges::stable_sort(samples_, {}, &result::Sample::microseconds);
    for (const result::Sample& sample : std::exchange(samples_, {})) context_.add_sample(sample);
    drop_shortest_calls();
    // A caller ends after its callees, and must come before one that has the same times.
    std::ranges::reverse(calls_);
    std::ranges::stable_sort(calls_, {}, &TracedCall::start);
    for (const TracedCall& call : calls_) context_.rows().append(call);
    std::ranges::sort(gaps_, {}, &features::TraceGap::start);
    for (const features::TraceGap& gap : gaps_) context_.rows().append(gap);
    facts.calls_left_out = calls_left_out_;
    context_.rows().append(facts);
    if (by_block_since_) {
        context_.add_note(
            fmt::format("From {:.3f} s on, the instructions of a straight run of code are all charged to its "
                        "first. Calls and "
                        "the totals of functions stay exact; those of lines and of inlined functions do not.",
                        to_seconds(*by_block_since_)));
    }
}

}  // namespace sepia::collector::pt
