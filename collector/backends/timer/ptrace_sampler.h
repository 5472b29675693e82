// A thread that looks for CPU time which no agent samples. It samples that through ptrace where it may, and
// otherwise keeps an account of it.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "collector/backends/timer/agent_channel.h"
#include "collector/backends/timer/process_tree.h"
#include "collector/backends/timer/tracer.h"

namespace sepia::collector::timer {

class PtraceSampler {
public:
    struct Settings {
        std::vector<uint32_t> roots;
        bool is_launched = false;
        const AgentChannel* agents = nullptr;
        bool may_trace = false;
        Nanoseconds interval = 0;
        uint32_t stack_bytes = 0;
        bool paused = false;
    };

    explicit PtraceSampler(Settings settings);
    ~PtraceSampler() { stop(); }

    void set_paused(bool paused) { paused_ = paused; }
    void set_interval(Nanoseconds interval) { interval_ = interval; }
    void stop();

    // Takes the observations up to `horizon`. Throws what ended the thread, if anything did.
    void take(Nanoseconds horizon, std::vector<Observation>& into);

    // After stop: CPU time that could not be sampled, by the thread's name.
    const std::map<std::string, Nanoseconds>& missed() const { return missed_; }

    // After stop: the CPU time of threads that were left alone for their long transfers, and how many of
    // those a stop cut short all the same.
    Nanoseconds skipped_for_transfers() const { return skipped_for_transfers_; }
    uint64_t cut_transfers() const { return cut_transfers_; }

private:
    struct KnownCode {
        uint64_t image = 0;
        std::string process_name;
        std::vector<MappingRecord> mappings;
        Nanoseconds trusted_until = 0;
    };

    void run();
    // True where the thread has no agent.
    bool sample_if_no_agent(WatchedThread& thread, Tracer* tracer, Nanoseconds due, bool is_late);
    void finish_sample(Observation sample);
    // False where the sampled program has already gone.
    bool publish_mappings(Observation& sample);
    void publish(Observation seen);

    // The sampling thread's.
    Settings settings_;
    ProcessTree tree_;
    Nanoseconds skipped_for_transfers_ = 0;
    uint64_t cut_transfers_ = 0;
    uint64_t own_image_;
    std::map<uint32_t, KnownCode> code_;
    std::map<std::string, Nanoseconds> missed_;

    std::atomic<bool> paused_ = settings_.paused;
    std::atomic<Nanoseconds> interval_ = settings_.interval;
    std::mutex mutex_;  // Guards the next three.
    std::vector<Observation> observations_;
    std::exception_ptr failure_;
    bool stopping_ = false;
    std::condition_variable stop_asked_;
    std::thread thread_;
};

}  // namespace sepia::collector::timer
