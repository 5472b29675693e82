// The figures of a whole collection, over all of its parts, that say how far to trust its profile.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analyzer/energy/energy_use.h"
#include "analyzer/query/parts.h"
#include "analyzer/reports/jit_runtimes.h"
#include "analyzer/reports/stack_ends.h"
#include "analyzer/reports/starvation.h"
#include "analyzer/reports/wait_figures.h"

namespace sepia::analyzer {

// One event, on all core types.
struct SampledEvent {
    result::Event event;
    uint64_t samples = 0;
    uint64_t weight = 0;
};

// One event on one core type, as the mean of the repetitions.
struct CountedEvent {
    result::Event event;
    double scaled = 0;  // To the time for which it was enabled.
    Nanoseconds enabled = 0;
    Nanoseconds running = 0;
};

// The first event's weight in a module's functions without a name.
struct UnnamedCode {
    result::Module module;
    uint64_t weight = 0;
};

// The tasks, frames or regions of one name that the target announced.
struct SpanTotal {
    uint64_t count = 0;
    uint64_t microseconds = 0;
    uint64_t longest = 0;
};

struct RunFigures {
    result::Run run;  // The first part's, with the times and losses of all.
    uint64_t parts = 0;
    Notes notes;
    std::vector<SampledEvent> sampled;
    std::vector<CountedEvent> counted;
    std::vector<UnnamedCode> unnamed;  // The heaviest first.
    Nanoseconds paused = 0;
    std::vector<std::pair<Nanoseconds, std::string>> marks;          // From the start.
    std::map<std::pair<std::string, std::string>, SpanTotal> spans;  // By kind and name.
    std::optional<WaitFigures> waits;
    EnergyUse energy;
    StarvationFigures starvation;
    uint64_t samples = 0;
    std::array<uint64_t, result::kStackRoots> roots{};  // Samples, by how their stack begins.
    std::array<std::array<uint64_t, kStackEnds>, result::kStackRoots>
        ends{};                            // The truncated ones, also by StackEnd.
    std::set<const JitRuntime*> runtimes;  // That the target may have run on.
    bool has_script_frames = false;

    // The first event whose samples carry time, or null.
    const SampledEvent* timed_event() const;

    // By the kernel's accounts.
    std::optional<Nanoseconds> cpu_time() const;

    // Sampled over accounted time, with the samples that were left out on purpose. It may exceed 1.
    std::optional<double> coverage() const;

    // For an event of which each one was to be sampled: how many the kernel counted. Nothing where it did not
    // count over the same time.
    std::optional<uint64_t> due(const SampledEvent& row) const;

    uint64_t user_stacks() const;
    std::optional<double> complete_stacks() const;

    // Samples of the first event in a second of the CPU time in which it could be sampled.
    std::optional<double> achieved_rate() const;
};

// Adds the figures up during another reader's pass over the parts.
class RunMeter {
public:
    explicit RunMeter(const Parts& parts) : parts_(parts) {}

    void add(const result::Part& part);
    RunFigures finish();

private:
    const Parts& parts_;
    RunFigures figures_;
    std::map<std::string, size_t> unnamed_modules_;
    std::set<std::string> notes_;
    EnergySum energy_;
};

RunFigures measure_run(const Parts& parts);

}  // namespace sepia::analyzer
