#include "analyzer/reports/wait_figures.h"

#include <fmt/format.h>
#include <set>

#include "analyzer/render/numbers.h"
#include "common/result/waits.h"

namespace sepia::analyzer {

void WaitFigures::add_threads(const result::Part& part) {
    is_polled |= part.run.traits.has(result::Trait::polled_states);
    std::set<uint32_t> tids;  // An exec makes another row of the same thread.
    for (const result::ThreadTime& time : part.thread_times) {
        running += time.running;
        runnable += time.runnable;
        blocked += time.blocked;
        switches += time.waits + time.preemptions;
        tids.insert(part.threads[time.thread].tid);
    }
    threads += tids.size();
}

void WaitFigures::add_wait(const result::Part& part, const result::Sample& sample) {
    if (part.events[sample.event].state != result::ThreadState::blocked) return;
    const result::Label& basis = part.labels[sample.labels];
    (basis.key != result::waits::kBasisKey      ? seen
     : basis.value == result::waits::kEstimated ? estimated
                                                : unseen) += sample.period;
}

void add_wait_facts(const std::optional<WaitFigures>& figures, std::vector<Fact>& facts) {
    if (!figures) return;
    const auto seconds = [](Nanoseconds time) { return format_seconds(to_seconds(time)); };
    const Nanoseconds placed = figures->seen + figures->estimated + figures->unseen;
    const auto share = [placed](Nanoseconds time) { return format_percent(percent_of(time, placed)); };
    const std::string states = figures->is_polled
                                   ? "Running and runnable time, from the scheduler's totals; when they fell "
                                     "is estimated by polling."
                                   : fmt::format("The time in each state, across {} context switches.",
                                                 format_count(figures->switches));
    const std::string stacks =
        placed == 0
            ? ""
            : fmt::format(
                  "Of the blocked time, {} is on stacks that were seen while they waited; {} is short "
                  "waits, estimated by sampling them; {} has no stack.",
                  share(figures->seen), share(figures->estimated), share(figures->unseen));
    facts.insert(
        facts.end(),
        {{"threads", figures->threads, "Threads",
          fmt::format("{}: {} running, {} runnable, {} blocked", format_count(figures->threads),
                      seconds(figures->running), seconds(figures->runnable), seconds(figures->blocked))},
         {"running_seconds", to_seconds(figures->running)},
         {"runnable_seconds", to_seconds(figures->runnable)},
         {"blocked_seconds", to_seconds(figures->blocked)},
         {"context_switches", figures->switches},
         {"states_from", figures->is_polled ? "polling" : "switches", "Measured", states},
         {"blocked_seen_seconds", to_seconds(figures->seen), stacks.empty() ? "" : "Waits' stacks", stacks},
         {"blocked_estimated_seconds", to_seconds(figures->estimated)},
         {"blocked_unseen_seconds", to_seconds(figures->unseen)}});
}

}  // namespace sepia::analyzer
