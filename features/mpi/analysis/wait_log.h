// Every wait of every thread, to be read from the end of the run back to its start.
#pragma once

#include <optional>

#include "features/mpi/replay/listener.h"

namespace sepia::analyzer::mpi {

// There may be one for every few calls, so it is small.
struct [[gnu::packed, gnu::aligned(4)]] LoggedWait {
    Time end = 0;  // Exact, as the critical path goes on from here.
    float length = 0;
    float since_met = 0;
    uint32_t cause : 31 = 0;
    uint32_t is_selected : 1 = 0;  // By the filters.

    Time to() const {
        return end;
    }
    Time from() const {
        return end - static_cast<Time>(length);
    }
    Time last_met() const {
        return end - static_cast<Time>(since_met);
    }
};

class WaitLog {
public:
    explicit WaitLog(const Job& job) : threads_(job.threads.size()) {}

    // A thread's waits come roughly in order of time.
    void add(const Wait& wait, bool is_selected);
    void finish();

private:
    friend class WaitsBackwards;

    struct Block {
        Period span;
        Spill::Ticket ticket;
    };

    struct Thread {
        std::vector<LoggedWait> recent;
        std::vector<Block> blocks;  // In the end, in order of their last wait.
    };

    void store(Thread& thread);

    Spill spill_;
    std::vector<Thread> threads_;
};

class WaitsBackwards {
public:
    explicit WaitsBackwards(const WaitLog& log);

    // The last that began before `time`. That must not lie after anything forgotten.
    std::optional<LoggedWait> last_before(uint32_t thread, Time time);

    // Frees the waits that began at that time or later.
    void forget_from(uint32_t thread, Time time);

private:
    struct Thread {
        size_t blocks_left = 0;
        Time forgotten = kNever;
        std::vector<LoggedWait> loaded;  // In order of time.
    };

    const WaitLog& log_;
    std::vector<Thread> threads_;
};

}  // namespace sepia::analyzer::mpi
