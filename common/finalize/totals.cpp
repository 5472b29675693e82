#include "common/finalize/totals.h"

#include "common/result/function_sums.h"

namespace sepia::finalize {
namespace {

using namespace result;

void add_event(const Part& part, EventId event, const EventSamples& samples, Totals& totals) {
    FunctionSums sums(part);
    for (const auto& [key, amount] : samples.by_stack)
        sums.add(key >> 32, static_cast<LocationId>(key), amount.samples, amount.weight);
    for (FunctionTotal& function : sums.finish()) {
        function.event = event;
        if (function.self_samples != 0 || function.total_weight != 0) totals.functions.push_back(function);
    }
    for (const auto& [thread, amount] : samples.by_thread) {
        totals.threads.push_back({event, thread, amount.samples, amount.weight});
    }
}

}  // namespace

SampleSums sum_samples(const Part& part) {
    SampleSums by_event(part.events.size());
    for_each_sample_chunk(part, [&](std::span<const Sample> samples) {
        // Neighbours are often alike, and then share their look-ups.
        for (auto first = samples.begin(), next = first; first != samples.end(); first = next) {
            const Event& kind = part.events[first->event];
            uint64_t weight = 0;
            uint64_t count = 0;
            for (; next != samples.end() && next->leaf == first->leaf && next->callers == first->callers &&
                   next->thread == first->thread && next->event == first->event;
                 ++next) {
                weight += weight_of(*next, kind);
                count += next->count();
            }
            EventSamples& event = by_event[first->event];
            for (auto* amount : {&event.by_stack[uint64_t{first->callers} << 32 | first->leaf],
                                 &event.by_thread[first->thread]}) {
                amount->samples += count;
                amount->weight += weight;
            }
        }
    });
    return by_event;
}

Totals add_up(const Part& part, const SampleSums& sums) {
    Totals totals;
    for (EventId event = 0; event < sums.size(); ++event) {
        if (!sums[event].by_stack.empty()) add_event(part, event, sums[event], totals);
    }
    return totals;
}

}  // namespace sepia::finalize
