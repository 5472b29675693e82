#include "features/heap/heap_slices.h"

#include "common/result/unknown_cpu.h"

namespace sepia::collector::heap {
namespace {

// A slice is this share of the time so far, within these bounds.
constexpr uint64_t kSlicesWanted = 500;
constexpr Nanoseconds kShortestSlice = kMillisecond;
constexpr Nanoseconds kLongestSlice = 20 * kMillisecond;
constexpr size_t kMostChangesInSlice = 1 << 18;

uint32_t number_of(FlatMap<uint32_t>& ids, uint32_t one, uint32_t other) {
    return ids.find_or_make(pair_key(one, other), [next = ids.size()] { return next; });
}

}  // namespace

HeapSlices::HeapSlices(LedgerContext& context) : context_(context) {
    for (result::EventId id = 0; id < context.events().size(); ++id)
        events_.at(context.events()[id].group)[static_cast<size_t>(context.events()[id].heap)] = id;
}

AccountId HeapSlices::open_account() {
    accounts_.emplace_back();
    return accounts_.size() - 1;
}

SiteId HeapSlices::site_of(const result::Sample& place, result::Memory memory, AccountId account) {
    const uint32_t owner = number_of(owners_, place.thread, place.labels);
    const SiteId id = number_of(site_ids_, number_of(stacks_, place.callers, place.leaf),
                                owner * result::kMemories + static_cast<uint32_t>(memory));
    if (id == sites_.size())
        sites_.push_back({place.thread, place.callers, place.leaf, place.labels, account, memory});
    return id;
}

void HeapSlices::add(Nanoseconds time, SiteId site, result::HeapRole role, const HeapAmount& amount) {
    advance_to(changes_.size() < kMostChangesInSlice ? time : slice_end_);
    if (changes_.empty()) {
        const Nanoseconds elapsed = context_.timeline().microseconds(time) * kMicrosecond;
        slice_end_ = time + std::clamp(elapsed / kSlicesWanted, kShortestSlice, kLongestSlice);
    }
    changes_.push_back({time, site, role, amount});
    const auto memory = static_cast<size_t>(sites_[site].memory);
    move(total_[memory], role, amount.bytes);
    move(accounts_[sites_[site].account][memory], role, amount.bytes);
}

void HeapSlices::move(Level& level, result::HeapRole role, uint64_t bytes) {
    level.bytes += takes_away(role) ? 0 - bytes : bytes;
    if (level.bytes <= level.highest) return;
    level.highest = level.bytes;
    if (level.cut == 0) {
        cuts_.emplace_back(0, &level);
        level.cut = cuts_.size();
    }
    cuts_[level.cut - 1].first = changes_.size();
}

void HeapSlices::write() {
    std::ranges::sort(cuts_);
    size_t written = 0;
    for (const auto& [end, level] : cuts_) {
        level->cut = 0;
        write_stretch(std::span(changes_).subspan(written, end - written));
        written = end;
    }
    write_stretch(std::span(changes_).subspan(written));
    changes_.clear();
    cuts_.clear();
    for (Level& level : total_) level.highest = level.bytes;
}

// In the order of their sites, which compresses best.
void HeapSlices::write_stretch(std::span<const Change> changes) {
    if (changes.empty()) return;
    const uint64_t microseconds = context_.timeline().microseconds(changes.back().time);
    FlatMap<uint32_t> row_ids;
    std::vector<std::pair<uint64_t, result::Sample>> rows;
    for (const auto& [time, id, role, amount] : changes) {
        const uint64_t order = pair_key(kRoles - static_cast<uint32_t>(role), id);
        const uint32_t index = row_ids.find_or_make(order, [&rows] { return rows.size(); });
        if (index == rows.size()) {
            const Site& site = sites_[id];
            rows.push_back({order,
                            {.microseconds = microseconds,
                             .thread = site.thread,
                             .cpu = result::kUnknownCpu,
                             .event = events_[static_cast<size_t>(site.memory)][static_cast<size_t>(role)],
                             .callers = site.callers,
                             .leaf = site.leaf,
                             .labels = site.labels}});
        }
        result::Sample& row = rows[index].second;
        row.period += amount.bytes;
        row.blocks += amount.blocks;
        row.variance += amount.variance;
        row.merged += amount.samples;
    }
    std::ranges::sort(rows, {}, [](const auto& row) { return row.first; });
    for (const auto& [order, row] : rows) context_.add_sample(row);
}

}  // namespace sepia::collector::heap
