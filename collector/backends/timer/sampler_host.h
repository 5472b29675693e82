// Runs the ptrace sampler, and gathers what it sends. The sampler gets a process of its own where it can, so
// that it still lets go of the threads that it holds when the collector is stopped or killed.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "collector/backends/timer/ptrace_sampler.h"

namespace sepia::collector::timer {

class SamplerHost {
public:
    SamplerHost(const PtraceSampler::Settings& settings, SamplerOrders orders);  // Throws Error.
    SamplerHost(const SamplerHost&) = delete;
    SamplerHost& operator=(const SamplerHost&) = delete;
    ~SamplerHost() { stop(); }

    void set_paused(bool paused);
    void set_interval(Nanoseconds interval);
    void stop();

    // Takes the observations up to `horizon`. Throws what ended the sampler, if anything did.
    void take(Nanoseconds horizon, std::vector<Observation>& into);

    // What its process has used.
    Nanoseconds cpu_time();

    // After stop.
    const std::vector<MissedTime>& missed() const { return missed_; }
    SamplerTotals totals() const { return totals_.value_or(SamplerTotals{}); }

private:
    void run(PtraceSampler& sampler, os::Descriptor samplers_end, bool wants_process);
    // These three need the lock.
    size_t gather();  // Returns the bytes of the payloads.
    void send_orders();
    void read_cpu_time();

    const uint32_t command_;  // 0 where none was launched.
    std::atomic<bool> has_started_ = false;
    std::mutex mutex_;  // Guards the rest, but for the thread.
    std::optional<SamplerLink> link_;
    SamplerOrders orders_;
    std::vector<Observation> observations_;
    std::vector<MissedTime> missed_;
    std::optional<SamplerTotals> totals_;
    bool is_stopping_ = false;
    pid_t process_ = 0;
    Nanoseconds cpu_time_ = 0;
    std::thread thread_;
};

}  // namespace sepia::collector::timer
