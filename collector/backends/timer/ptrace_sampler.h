// Samples the running threads of a process tree through ptrace, in rounds. Where agents sample instead, it
// only keeps an account of the CPU time that they miss.
#pragma once

#include "collector/backends/timer/agent_channel.h"
#include "collector/backends/timer/leak_checkers.h"
#include "collector/backends/timer/process_tree.h"
#include "collector/backends/timer/sampler_link.h"
#include "collector/backends/timer/tracer.h"

namespace sepia::collector::timer {

class PtraceSampler {
public:
    struct Settings {
        std::vector<uint32_t> roots;
        bool is_launched = false;
        const AgentChannel* agents = nullptr;
        uint32_t stack_bytes = 0;
        bool follows_python = false;
    };

    // In the collector.
    PtraceSampler(Settings settings, SamplerOrders orders);

    // In any thread or child of it, until the link's other end is shut. With `may_linger`, it then stays
    // until the transfers that it has cut short are whole.
    void run(SamplerLink link, bool may_linger);

private:
    struct KnownCode {
        uint64_t image = 0;
        std::string process_name;
        std::vector<MappingRecord> mappings;
        Nanoseconds trusted_until = 0;
    };

    void take_rounds();
    void choose_interval(Nanoseconds cost, unsigned runnable);
    bool rest_until(Nanoseconds wake);  // False at the end.
    void note_if_without_agent(WatchedThread& thread);
    void give_up_on(WatchedThread& thread, const std::string& name);
    // True where it is runnable.
    bool interrupt_if_running(WatchedThread& thread, Nanoseconds due, bool is_late);
    void collect(Nanoseconds deadline);
    void finish_sample(Observation sample, WatchedThread& thread, const ThreadClock& clock);
    // False where the sampled program has already gone.
    bool publish_mappings(Observation& sample);

    Settings settings_;
    SamplerOrders orders_;
    ProcessTree tree_;
    uint64_t own_image_;
    double cpus_;
    Nanoseconds interval_;  // That it keeps.
    double mean_cost_ = 0;  // Of a round.
    double mean_runnable_ = 0;
    double mean_crowded_out_ = 0;  // The share of stops.
    std::optional<SamplerLink> link_;
    std::optional<Tracer> tracer_;
    std::map<uint32_t, KnownCode> code_;
    LeakCheckers leak_checkers_;
    std::map<std::string, Nanoseconds> missed_;  // By the thread's name.
    SamplerTotals totals_;
};

}  // namespace sepia::collector::timer
