#include "analyzer/html/lanes.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "analyzer/query/profile.h"
#include "analyzer/render/numbers.h"

namespace sepia::analyzer {

void Lanes::begin_part(const result::Part& part) {
    for (const uint32_t number : part_numbers_) {
        if (number != kNone) threads_[number].named_by = 0;
    }
    part_ = &part;
    part_numbers_.assign(part.threads.size(), kNone);
}

uint32_t Lanes::add(result::ThreadId id, uint64_t work) {
    uint32_t& number = part_numbers_[id];
    if (number == kNone) {
        const result::Thread& row = part_->threads[id];
        const result::Process& process = part_->processes[row.process];
        number = numbers_.try_emplace({{part_->run.rank, process.pid, row.tid}, ""}, threads_.size())
                     .first->second;
        threads_.resize(numbers_.size());
        Thread& thread = threads_[number];
        if (id >= thread.named_by)
            thread = {part_->run.rank, process.pid, row.tid, process.name, row.name, id, thread.work};
    }
    threads_[number].work += work;
    return number;
}

uint32_t Lanes::add(const RowOwner& owner) {
    const auto [entry, is_new] = numbers_.try_emplace(
        {{owner.rank, owner.pid, owner.tid}, owner.tid == 0 ? owner.name : ""}, threads_.size());
    if (is_new) threads_.push_back({owner.rank, owner.pid, owner.tid, owner.process, owner.name});
    // A runtime's busy workers must not push the rows that were traced out of sight.
    threads_[entry->second].is_drawn_on = true;
    return entry->second;
}

ThreadKeys Lanes::keys() const {
    ThreadKeys keys;
    for (const auto& [key, number] : numbers_) keys.insert(key.first);
    return keys;
}

std::vector<bool> Lanes::added() const {
    std::vector<bool> found(part_numbers_.size());
    for (size_t id = 0; id < found.size(); ++id) found[id] = part_numbers_[id] != kNone;
    return found;
}

std::vector<uint32_t> Lanes::assign() {
    std::vector<uint32_t> order(threads_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [this](uint32_t number) {
        const Thread& thread = threads_[number];
        return std::tuple(thread.is_drawn_on, thread.work);
    });
    for (size_t place = kMostOwn; place < order.size(); ++place) threads_[order[place]].sharers = 1;
    std::ranges::stable_sort(order, {}, [this](uint32_t number) { return threads_[number].rank; });

    std::vector<uint32_t> lanes(threads_.size());
    for (const uint32_t number : order) {
        const Thread& thread = threads_[number];
        if (!lanes_.empty() && lanes_.back().sharers != 0 && lanes_.back().rank == thread.rank) {
            ++lanes_.back().sharers;
        } else {
            lanes_.push_back(thread);
        }
        lanes[number] = lanes_.size() - 1;
    }
    return lanes;
}

void Lanes::write(Payload& payload) const {
    payload.add_member(
        "lanes", json_array(lanes_, [](const Thread& lane) {
            return fmt::format(
                R"({{"rank":{},"pid":{},"process":{},"tid":{},"name":{},"isShared":{}}})",
                json_id(lane.rank.value_or(kNone)), lane.pid, json_name(lane.process), lane.tid,
                json_name(lane.sharers == 0 ? lane.name : counted(lane.sharers, "other thread")),
                lane.sharers != 0);
        }));
}

}  // namespace sepia::analyzer
