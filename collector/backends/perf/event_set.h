// Events that are opened, started and stopped together, on each subject and each CPU.
#pragma once

#include "collector/backends/perf/decoder.h"
#include "collector/backends/perf/rings.h"
#include "collector/backends/perf/sample_taker.h"
#include "collector/backends/perf/subjects.h"

namespace sepia::collector::perf {

// Where the samples of events go.
struct Outlets {
    const Rings& rings;  // It has none where all are only counted.
    Decoder& decoder;
    SampleTaker* taker = nullptr;
};

// Both ways to make one throw Refusal, and pass over a thread that has exited meanwhile.
class EventSet {
public:
    static EventSet for_tasks(const Subjects& subjects, const Rings& rings);

    // Tells the decoder, and any taker, of the sampled ones. Leaves out those that KernelEvents takes.
    static EventSet for_events(const std::vector<PlannedEvent>& events, result::StackMode stacks,
                               const Subjects& subjects, bool starts_at_exec, const Outlets& outlets);

    // For a CPU that had no sample ring. Throws Refusal.
    void send_samples_to(const Ring& ring, int cpu) const;

    void enable();
    void disable();

    // Records that found their ring full. Always 0 before Linux 6.0.
    uint64_t lost() const;

    // Adds to `counts`, which has a row for each event.
    void add_counts(std::vector<result::Count>& counts) const;

private:
    struct Opened {
        uint16_t event = 0;
        bool leads = true;
        os::Descriptor descriptor;
        bool is_sampled = false;
    };

    // One subject on one CPU.
    struct Place {
        int cpu = -1;
        std::vector<Opened> events;
        // An event's own enabled time also runs while its thread is on other CPUs. This idle event is never
        // multiplexed, so its running time is the time spent on this one.
        os::Descriptor clock;
    };

    void control(unsigned long request);

    std::vector<Place> places_;
};

}  // namespace sepia::collector::perf
