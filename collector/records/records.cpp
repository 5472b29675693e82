#include "collector/records/records.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

namespace sepia::collector {
namespace {

constexpr size_t kBlockBytes = 128 << 10;
constexpr size_t kBlocksKept = 16;

// Each ring gives a run that is already in order, so merging runs beats sorting.
template <class Record>
void merge_runs(std::vector<Record>& records) {
    const auto earlier = [](const Record& a, const Record& b) { return a.time < b.time; };
    while (true) {
        auto start = records.begin();
        auto middle = std::is_sorted_until(start, records.end(), earlier);
        if (middle == records.end()) return;
        while (middle != records.end()) {
            const auto end = std::is_sorted_until(middle, records.end(), earlier);
            std::inplace_merge(start, middle, end, earlier);
            start = end;
            middle = std::is_sorted_until(start, records.end(), earlier);
        }
    }
}

}  // namespace

Losses& Losses::operator+=(const Losses& more) {
    samples += more.samples;
    task_records += more.task_records;
    throttles += more.throttles;
    shortened_stacks += more.shortened_stacks;
    return *this;
}

std::byte* RecordBatch::allocate(size_t size) {
    size = (size + 7) & ~size_t{7};
    while (block_ < blocks_.size() && filled_ + size > blocks_[block_].size) {
        ++block_;
        filled_ = 0;
    }
    if (block_ == blocks_.size()) {
        const size_t block_size = std::max(size, kBlockBytes);
        blocks_.push_back({std::make_unique_for_overwrite<std::byte[]>(block_size), block_size});
    }
    return blocks_[block_].bytes.get() + std::exchange(filled_, filled_ + size);
}

SampleStacks* RecordBatch::new_stacks() {
    return new (allocate(sizeof(SampleStacks))) SampleStacks();
}

SampleDetails* RecordBatch::new_details() {
    return new (allocate(sizeof(SampleDetails))) SampleDetails();
}

std::span<BranchRecord> RecordBatch::new_branches(size_t count) {
    auto* branches = reinterpret_cast<BranchRecord*>(allocate(count * sizeof(BranchRecord)));
    std::uninitialized_default_construct_n(branches, count);
    return {branches, count};
}

BlockedAt* RecordBatch::new_blocked_at() {
    return new (allocate(sizeof(BlockedAt))) BlockedAt();
}

std::span<const SampleLabel> RecordBatch::copy(std::span<const SampleLabel> labels) {
    const auto keep = [this](std::string_view text) {
        const auto bytes = copy(std::as_bytes(std::span(text)));
        return std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    };
    auto* kept = reinterpret_cast<SampleLabel*>(allocate(labels.size_bytes()));
    for (size_t index = 0; index < labels.size(); ++index)
        new (kept + index) SampleLabel{keep(labels[index].key), keep(labels[index].value)};
    return {kept, labels.size()};
}

std::span<const std::byte> RecordBatch::copy(std::span<const std::byte> bytes) {
    if (bytes.empty()) return {};
    std::byte* kept = allocate(bytes.size());
    std::memcpy(kept, bytes.data(), bytes.size());
    return {kept, bytes.size()};
}

std::span<const RuntimeAddress> RecordBatch::copy(std::span<const RuntimeAddress> addresses) {
    return {reinterpret_cast<const RuntimeAddress*>(copy(std::as_bytes(addresses)).data()), addresses.size()};
}

void RecordBatch::copy_stack(std::span<const std::byte> bytes, unwind::UserState& into) {
    if (bytes.size() > stack_limit) {
        bytes = bytes.first(stack_limit);
        into.stack_was_cut = true;
        ++losses.shortened_stacks;
    }
    into.stack = copy(bytes);
}

void RecordBatch::sort_by_time() {
    merge_runs(samples);
    merge_runs(tasks);
    merge_runs(waits.switches);
    merge_runs(waits.transfers);
}

bool RecordBatch::has_only_readings() const {
    return tasks.empty() && notes.empty() && waits.interval == 0 && waits.switches.empty() && !part_end &&
           losses.samples == 0 && losses.task_records == 0;
}

size_t RecordBatch::filled_bytes() const {
    size_t bytes = filled_;
    for (size_t block = 0; block < block_; ++block) bytes += blocks_[block].size;
    return bytes;
}

size_t RecordBatch::memory() const {
    size_t bytes = samples.capacity() * sizeof(SampleRecord) + waits.switches.size() * sizeof(SwitchRecord) +
                   waits.transfers.size() * sizeof(TransferRecord);
    bytes += shim_records.size() * sizeof(ShimRecord);
    for (const Block& block : blocks_) bytes += block.size;
    return bytes;
}

void RecordBatch::drop_samples() {
    losses.samples += samples.size() + shim_records.size();
    shim_records.clear();
    losses.shortened_stacks = 0;
    samples = std::vector<SampleRecord>();
    for (SwitchRecord& record : waits.switches) record.place = nullptr;
    waits.lost_transfers += std::exchange(waits.transfers, {}).size();
    blocks_.clear();
    block_ = filled_ = 0;
}

void RecordBatch::clear() {
    samples.clear();
    tasks.clear();
    waits.switches.clear();
    waits.snapshots.clear();
    waits.transfers.clear();
    waits.new_targets.clear();
    waits.lost = waits.lost_transfers = 0;
    energy.clear();
    processes = {};
    processor_trace.reset();
    shim_records.clear();
    losses = {};
    notes.clear();
    traits = {};
    part_end.reset();
    blocks_.resize(std::min(blocks_.size(), kBlocksKept));
    block_ = filled_ = 0;
}

}  // namespace sepia::collector
