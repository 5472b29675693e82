#include "features/mpi/collect/trace_ledger.h"

#include <algorithm>
#include <utility>

#include "collector/shims/shim_ledger.h"

namespace sepia::collector::mpi {

void TraceLedger::begin_batch(RecordBatch& batch) {
    batch_ = &batch;
    std::optional<ClockReading> reading;
    for (const ShimRecord& record : batch.shim_records) {
        if (record.shim != &kShim) continue;
        std::span<const std::byte> payload = record.payload;
        if (record.pid != 0 || record.kind < kLaneWords || record.kind > kClockReading) {
            see(record);
        } else if (record.kind == kLaneWords) {
            lanes_[record.tid].add(
                {reinterpret_cast<const uint64_t*>(payload.data()), payload.size() / sizeof(uint64_t)});
        } else if (record.kind == kLaneDamaged) {
            lanes_[record.tid].set_damaged();
        } else if (reading = take_value<ClockReading>(payload); reading && !clock_.has_rate()) {
            clock_.advance(*reading);
        }
    }
    if (reading) clock_.advance(*reading);
}

void TraceLedger::see(const ShimRecord& record) {
    notes_.see(record);
    if (record.kind == SEPIA_MPI_STARTED) start_rank({record.pid, record.tid}, record.payload);
    if (record.kind == SEPIA_MPI_NO_LANE || record.kind == SEPIA_MPI_GAVE_UP) mishaps_.push_back(record);
}

void TraceLedger::start_rank(TaskId task, std::span<const std::byte> payload) {
    const auto rank = take_value<SepiaMpiRank>(payload);
    if (!rank || rank->rank >= rank->world_size || rank->world_size > features::mpi::kMostRanks) return;
    if (is_rank_taken_.empty()) is_rank_taken_.resize(rank->world_size);
    if (rank->world_size != is_rank_taken_.size() || is_rank_taken_[rank->rank] || ranks_.contains(task.pid))
        return notes_.see_second_job();
    is_rank_taken_[rank->rank] = true;
    started_[task.pid] = *rank;
}

// It gets its rows only now, when the task records have told of its process.
[[gnu::noinline]] TracedRank* TraceLedger::rank_of(uint32_t pid) {
    if (const auto started = started_.extract(pid))
        ranks_[pid] = std::make_unique<TracedRank>(store_, clock_, TaskId{pid, pid}, started.mapped());
    const auto found = ranks_.find(pid);
    return found != ranks_.end() ? found->second.get() : nullptr;
}

// All that is done for every call becomes one function. What is rare says `noinline`.
[[gnu::flatten]] void TraceLedger::add_calls(LaneReader& lane, Nanoseconds until) {
    const uint32_t pid = lane.task().pid;
    TracedRank* rank = rank_of(pid);
    for (; lane.has_whole_call() && lane.task().pid == pid; lane.drop_call()) {
        const Nanoseconds leave = clock_.time_of(lane.call().leave);
        if (leave > until) return;
        if (rank != nullptr) rank->add(lane.task().tid, lane.call(), leave);
    }
}

// One thread may end a request that another made, so all calls go in the order in which they ended.
void TraceLedger::catch_up(Nanoseconds time) {
    if (!clock_.has_rate()) return;
    std::vector<std::pair<Nanoseconds, LaneReader*>> fronts;
    const auto queue = [&](LaneReader& lane) {
        if (!lane.has_whole_call()) return;
        const Nanoseconds leave = clock_.time_of(lane.call().leave);
        if (leave > time) return;
        fronts.emplace_back(leave, &lane);
        std::ranges::push_heap(fronts, std::greater());
    };
    for (auto& [number, lane] : lanes_) queue(lane);
    while (!fronts.empty()) {
        std::ranges::pop_heap(fronts, std::greater());
        LaneReader& lane = *fronts.back().second;
        fronts.pop_back();
        add_calls(lane, fronts.empty() ? time : fronts.front().first);
        queue(lane);
    }
    for (auto& [number, lane] : lanes_) {
        if (lane.is_damaged() || !lane.is_in_call() || clock_.time_of(lane.call().enter) > time) continue;
        if (TracedRank* rank = rank_of(lane.task().pid)) rank->see_unfinished(lane.task().tid, lane.call());
    }
}

void TraceLedger::see_task(const TaskRecord& record, Ending ending) {
    const auto found = ranks_.find(record.pid);
    if (found == ranks_.end()) return;
    TracedRank& rank = *found->second;
    if (std::holds_alternative<MappingRecord>(record.change)) rank.forget_addresses();
    if (ending.program) rank.end(std::nullopt, record.time);
    if (ending.thread) rank.end(record.tid, record.time);
}

void TraceLedger::end_batch(Nanoseconds horizon, bool ends_part) {
    horizon_ = horizon;
    // The lanes were read a moment after the horizon.
    catch_up(ends_part ? horizon + kSecond : horizon);
    for (auto& [number, lane] : lanes_) {
        // A call cannot have ended long after it was read.
        if (clock_.has_rate() && lane.has_whole_call() &&
            clock_.time_of(lane.call().leave) > os::now() + kSecond)
            lane.set_damaged();
        if (lane.is_damaged() && notes_.see_damage(number))
            mishaps_.push_back({.time = horizon, .pid = lane.task().pid, .kind = SEPIA_MPI_GAVE_UP});
        lane.keep_rest();
    }
    for (const ShimRecord& mishap : std::exchange(mishaps_, {})) {
        if (TracedRank* rank = rank_of(mishap.pid))
            rank->add_gap(mishap.time, mishap.kind == SEPIA_MPI_GAVE_UP);
    }
    for (const auto& [pid, rank] : ranks_) {
        if (const auto cutoff = rank->cutoff())
            notes_.see_cutoff(*cutoff, store_.context().settings().trace_limit);
    }
    if (store_.context().timeline().is_paused()) notes_.see_pause();
    if (ends_part) conclude();
    append(batch_->notes, notes_.take());
}

void TraceLedger::conclude() {
    uint64_t strays = 0;
    for (const auto& [pid, rank] : ranks_) strays += rank->strays();
    notes_.conclude(ranks_.size(), strays, horizon_ - store_.context().timeline().part_start());
}

void TraceLedger::before_commit() {
    for (auto& [number, lane] : lanes_) {
        const auto rank = ranks_.find(lane.task().pid);
        if (rank != ranks_.end() && !lane.is_damaged() && lane.is_in_call())
            rank->second->add_unfinished(lane.task().tid, lane.call(), horizon_);
    }
    for (const auto& [pid, rank] : ranks_) rank->write();
}

}  // namespace sepia::collector::mpi
