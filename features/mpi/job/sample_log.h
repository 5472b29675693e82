// One thread's CPU samples, to be looked up by time while its calls are replayed.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "features/mpi/job/clock.h"
#include "features/mpi/job/spill.h"

namespace sepia::analyzer::mpi {

struct TimedSample {
    Time time = 0;  // By its host's own clock.
    uint32_t node = 0;
    uint32_t nanoseconds = 0;
};

struct SampleBlock {
    Time first = 0;
    Spill::Ticket ticket;
};

struct SampleLog {
    static constexpr size_t kBlockRows = 256;

    size_t count = 0;
    std::vector<SampleBlock> blocks;
};

// `samples` are in order of time.
SampleLog store_samples(std::span<const TimedSample> samples, Spill& spill);

// Quick where each period lies near the one before.
class SampleCursor {
public:
    SampleCursor(const SampleLog& log, const Spill& spill) : log_(&log), spill_(&spill) {}

    void for_each_in(Period period, auto&& visit) {
        if (period.from > empty_.from && period.to <= empty_.to) return;
        for (size_t index = seek(period.from); index < log_->count; ++index) {
            const TimedSample sample = at(index);
            if (sample.time >= period.to) break;
            visit(sample);
        }
    }

private:
    struct Loaded {
        size_t block = SIZE_MAX;
        std::vector<TimedSample> rows;
    };

    const TimedSample& at(size_t index) {
        const size_t block = index / SampleLog::kBlockRows;
        Loaded& loaded = loaded_[block % loaded_.size()];
        if (loaded.block != block) load(block, loaded);
        return loaded.rows[index % SampleLog::kBlockRows];
    }

    // The index of the first sample from that time on.
    size_t seek(Time time);
    size_t search(Time time);
    void load(size_t block, Loaded& loaded) const;

    Period empty_{0, 0};  // Between the two samples around `index_`.
    size_t index_ = 0;
    const SampleLog* log_;
    const Spill* spill_;
    std::array<Loaded, 4> loaded_;
};

}  // namespace sepia::analyzer::mpi
