#include "features/mpi/job/sample_log.h"

#include <algorithm>
#include <ranges>

namespace sepia::analyzer::mpi {

SampleLog store_samples(std::span<const TimedSample> samples, Spill& spill) {
    SampleLog log{.count = samples.size()};
    for (size_t start = 0; start < samples.size(); start += SampleLog::kBlockRows) {
        const auto rows = samples.subspan(start, std::min(SampleLog::kBlockRows, samples.size() - start));
        log.blocks.push_back(
            {rows.front().time, spill.put({reinterpret_cast<const char*>(rows.data()), rows.size_bytes()})});
    }
    return log;
}

void SampleCursor::load(size_t block, Loaded& loaded) const {
    const Spill::Ticket& ticket = log_->blocks[block].ticket;
    loaded.rows.resize(ticket.size / sizeof(TimedSample));
    spill_->get(ticket, loaded.rows.data());
    loaded.block = block;
}

size_t SampleCursor::search(Time time) {
    const auto block = static_cast<size_t>(
        std::ranges::lower_bound(log_->blocks, time, {}, &SampleBlock::first) - log_->blocks.begin());
    if (block == 0) return 0;
    const size_t start = (block - 1) * SampleLog::kBlockRows;
    const std::span rows(&at(start), std::min(SampleLog::kBlockRows, log_->count - start));
    return start + (std::ranges::lower_bound(rows, time, {}, &TimedSample::time) - rows.begin());
}

size_t SampleCursor::seek(Time time) {
    constexpr int kMostSteps = 8;
    for (int steps = 0;; ++steps) {
        if (steps == kMostSteps) index_ = search(time);
        empty_ = {index_ == 0 ? -kNever : at(index_ - 1).time,
                  index_ == log_->count ? kNever : at(index_).time};
        if (index_ != 0 && empty_.from >= time) {
            --index_;
        } else if (index_ != log_->count && empty_.to < time) {
            ++index_;
        } else {
            return index_;
        }
    }
}

}  // namespace sepia::analyzer::mpi
