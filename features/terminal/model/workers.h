// The threads that work out what the screen shows, so that a key never waits for a large result.
#pragma once

#include <array>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "common/os/clock.h"
#include "common/os/descriptor.h"

namespace sepia::terminal {

// Each has one thread, which takes its jobs in order.
enum class Lane : uint8_t {
    reading,  // The only one that may touch a result's parts.
    deriving,
};

class Workers {
public:
    Workers();
    Workers(const Workers&) = delete;
    Workers& operator=(const Workers&) = delete;
    ~Workers();  // Waits for the jobs that have begun.

    // `job` must not throw.
    void add(Lane lane, std::function<void()> job);

    bool is_busy() const;
    // False where they are still busy after that time.
    bool wait_until_idle(Nanoseconds patience) const;

    // Readable once a job has ended, until `take_news`, which says whether one has.
    int descriptor() const { return news_.get(); }
    bool take_news();

private:
    void serve(std::deque<std::function<void()>>& jobs);

    os::Descriptor news_;
    mutable std::mutex mutex_;
    mutable std::condition_variable changed_;
    std::array<std::deque<std::function<void()>>, 2> jobs_;
    size_t unfinished_ = 0;
    bool is_closing_ = false;
    std::array<std::thread, 2> threads_;
};

// A thread that leaves all signals to the main one, but for those of its own faults.
std::thread start_without_signals(std::function<void()> work);

}  // namespace sepia::terminal
