#include "features/heap/heap_ledger.h"

#include <cmath>

namespace sepia::collector::heap {
namespace {

using result::HeapRole;
using result::Memory;

constexpr uint64_t kLargestBlock = uint64_t{1} << 47;

bool is_plausible(SepiaHeapRange range) {
    return range.bytes <= kLargestBlock && range.start + range.bytes >= range.start;
}

}  // namespace

HeapLedger::HeapLedger(LedgerContext& context) : context_(context), slices_(context) {
    for (const PlannedEvent& event : context.events()) {
        if (event.heap == HeapRole::allocated && event.group == static_cast<uint32_t>(Memory::heap))
            distance_ = static_cast<double>(event.period);
    }
}

void HeapLedger::catch_up(Nanoseconds time) {
    for (; !records_.empty() && records_.front().time < time; records_ = records_.subspan(1))
        see(records_.front());
}

// What a program held before its exec is no leak.
void HeapLedger::see_task(const TaskRecord& record, Ending) {
    if (std::holds_alternative<ExecRecord>(record.change))
        end_process(record.time, record.pid, HeapRole::freed);
    if (!std::holds_alternative<ExitRecord>(record.change)) return;
    if (record.tid == record.pid) end_process(record.time, record.pid, HeapRole::left);
    if (const auto process = processes_.find(record.pid); process != processes_.end())
        process->second.resized.erase(record.tid);
}

void HeapLedger::end_batch(Nanoseconds horizon, bool ends_part) {
    catch_up(UINT64_MAX);
    slices_.advance_to(ends_part ? UINT64_MAX : horizon);
}

void HeapLedger::see(const ShimRecord& record) {
    std::span<const std::byte> payload = record.payload;
    if (record.kind == kResidentKind) {
        if (const auto size = take_value<features::Resident>(payload)) see_resident(record, *size);
        return;
    }
    if (record.kind == SEPIA_HEAP_HELLO) {
        if (const auto hello = take_value<SepiaHeapHello>(payload))
            processes_[record.pid] = {slices_.open_account(), hello->shim};
        return;
    }
    const auto found = processes_.find(record.pid);
    if (found == processes_.end()) return;
    Process& process = found->second;
    if (record.kind < SEPIA_HEAP_UNMAP) {
        if (const auto address = take_value<RuntimeAddress>(payload)) see_address(record, *address, process);
    } else if (record.kind < SEPIA_HEAP_ALLOCATE) {
        const auto range = take_value<SepiaHeapRange>(payload);
        if (range && is_plausible(*range)) see_range(record, *range, process);
    } else if (const auto call = take_value<SepiaHeapCall>(payload)) {
        const unwind::UserState state = process.mirrors.restore(*call, payload);
        if (!state.python.empty()) context_.learn_python_code(state.python);
        if (is_plausible(call->block)) see_call(record, call->block, state, process);
    }
}

// Most addresses are of blocks that were not sampled, or that a child has inherited.
void HeapLedger::see_address(const ShimRecord& record, RuntimeAddress address, Process& process) {
    if (record.kind == SEPIA_HEAP_NOT_RESIZED) {
        const auto former = process.resized.extract(record.tid);
        if (former && former.mapped().first == address)
            hold(record.time, address, former.mapped().second, process);
    } else if (const auto block = process.blocks.extract(address)) {
        release(record.time, block.mapped());
        if (record.kind == SEPIA_HEAP_RESIZE) process.resized[record.tid] = {address, block.mapped()};
    }
}

void HeapLedger::see_range(const ShimRecord& record, SepiaHeapRange range, Process& process) {
    const std::vector<MappedRange> pieces = unmap(record.time, range, process);
    if (record.kind == SEPIA_HEAP_RESERVE) process.mapped.add({range.start, range.start + range.bytes});
    // The rest of the range may be a file's.
    if (record.kind == SEPIA_HEAP_MAKE_INACCESSIBLE) {
        for (const MappedRange& piece : pieces) process.mapped.add({piece.start, piece.end});
    }
    if (record.kind == SEPIA_HEAP_REMAP_FROM && !pieces.empty()) process.moved[record.tid] = pieces.front();
}

void HeapLedger::see_call(const ShimRecord& record, SepiaHeapRange block, const unwind::UserState& state,
                          Process& process) {
    const uint64_t end = block.start + block.bytes;
    if (record.kind == SEPIA_HEAP_ALLOCATE) {
        process.resized.erase(record.tid);
        if (const auto site = site_of(record, state, process, Memory::heap))
            hold(record.time, block.start, {*site, record.time, weigh(block.bytes)}, process);
        return;
    }
    const auto map_here = [&](uint64_t from, uint64_t to) {
        if (const auto site = site_of(record, state, process, Memory::mapped))
            map({from, to, site, record.time}, process);
    };
    if (record.kind == SEPIA_HEAP_MAKE_ACCESSIBLE) {
        for (const MappedRange& piece : process.mapped.take(block.start, end))
            piece.site ? process.mapped.add(piece) : map_here(piece.start, piece.end);
        return;
    }
    unmap(record.time, block, process);
    if (record.kind == SEPIA_HEAP_MAP) return map_here(block.start, end);
    // It was a file's, unless it is known.
    if (const auto former = process.moved.extract(record.tid))
        former.mapped().site ? map_here(block.start, end) : process.mapped.add({block.start, end});
}

void HeapLedger::see_resident(const ShimRecord& record, features::Resident size) {
    size.microseconds = resident_.microseconds;
    if (size == resident_) return;
    size.microseconds = context_.timeline().microseconds(record.time);
    context_.rows().append(resident_ = size);
}

std::optional<SiteId> HeapLedger::site_of(const ShimRecord& record, const unwind::UserState& state,
                                          const Process& process, Memory memory) {
    if (context_.timeline().is_paused()) return std::nullopt;
    const TaskId task{record.pid, record.tid};
    KeptStack stack = context_.unwind(task, state);
    // The innermost frame is then the call of malloc. Under Python the shim's wrappers lie further out too.
    stack.remove_frames_in(process.shim.start, process.shim.bytes);
    if (!context_.is_in_scope(task, stack)) return std::nullopt;
    return slices_.site_of(context_.sample_at(task, stack), memory, process.account);
}

// Horvitz and Thompson's estimator: a block stands for 1/p of its kind, with a variance of (1 - p) times the
// square of its weight.
HeapAmount HeapLedger::weigh(uint64_t bytes) {
    if (distance_ == 1 || bytes == 0) return {bytes, 1, 0, 1};
    const double chance = -std::expm1(-static_cast<double>(bytes) / distance_);
    const double weight = static_cast<double>(bytes) / chance;
    double blocks = 0;
    part_of_a_block_ = std::modf(part_of_a_block_ + 1 / chance, &blocks);
    return {static_cast<uint64_t>(std::llround(weight)), static_cast<uint64_t>(blocks),
            static_cast<uint32_t>(std::llround((1 - chance) * weight * weight / distance_)), 1};
}

// Where the address is held already, its free went by a way that the shim does not see.
void HeapLedger::hold(Nanoseconds time, RuntimeAddress address, const Block& block, Process& process) {
    const auto [entry, is_new] = process.blocks.try_emplace(address, block);
    if (!is_new) release(time, std::exchange(entry->second, block));
    slices_.add(time, block.site, HeapRole::allocated, block.amount);
}

void HeapLedger::release(Nanoseconds time, const Block& block) {
    slices_.add(time, block.site,
                time - block.born < result::kShortLife ? HeapRole::freed_soon : HeapRole::freed,
                block.amount);
}

std::vector<MappedRange> HeapLedger::unmap(Nanoseconds time, SepiaHeapRange range, Process& process) {
    std::vector<MappedRange> pieces = process.mapped.take(range.start, range.start + range.bytes);
    for (const MappedRange& piece : pieces) {
        if (piece.site) release(time, {*piece.site, piece.born, piece.amount()});
    }
    return pieces;
}

void HeapLedger::map(const MappedRange& range, Process& process) {
    if (range.start == range.end) return;
    process.mapped.add(range);
    slices_.add(range.born, *range.site, HeapRole::allocated, range.amount());
}

void HeapLedger::end_process(Nanoseconds time, uint32_t pid, HeapRole role) {
    const auto ended = processes_.extract(pid);
    if (!ended) return;
    for (const auto& [address, block] : ended.mapped().blocks)
        slices_.add(time, block.site, role, block.amount);
    for (const MappedRange& range : ended.mapped().mapped.take(0, UINT64_MAX)) {
        if (range.site) slices_.add(time, *range.site, role, range.amount());
    }
}

}  // namespace sepia::collector::heap
