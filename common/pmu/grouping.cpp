#include "common/pmu/grouping.h"

#include <algorithm>
#include <array>
#include <set>

namespace sepia::pmu {
namespace {

constexpr unsigned kFirstFixed = 32;
constexpr size_t kFree = SIZE_MAX;

// A field of PERF_METRICS rides on the slots counter, and needs none of its own.
bool is_metrics_field(const RegisterEncoding& registers) {
    return registers.select == 0 && registers.unit_mask >= 0x80;
}

// Bipartite matching by augmenting paths.
bool place(size_t event, const std::vector<uint64_t>& allowed, uint64_t& tried,
           std::array<size_t, 64>& holders) {
    for (unsigned counter = 0; counter < holders.size(); ++counter) {
        const uint64_t bit = uint64_t{1} << counter;
        if ((allowed[event] & bit & ~tried) == 0) continue;
        tried |= bit;
        if (holders[counter] == kFree || place(holders[counter], allowed, tried, holders)) {
            holders[counter] = event;
            return true;
        }
    }
    return false;
}

// There are two registers for offcore responses, and one each for load latency and the front end.
bool extra_registers_suffice(std::span<const Event* const> events) {
    std::set<uint64_t> responses;
    std::set<uint64_t> latencies;
    std::set<uint64_t> filters;
    for (const Event* event : events) {
        if (!event->registers || event->registers->extra == 0) continue;
        const unsigned select = event->registers->select;
        const bool offcore = select == 0xb7 || select == 0xbb || select == 0x2a || select == 0x2b;
        const bool latency = select == 0xcd || select == 0xd0;
        std::set<uint64_t>& taken = offcore ? responses : latency ? latencies : filters;
        taken.insert(event->registers->extra);
        if (taken.size() > (offcore ? 2 : 1)) return false;
    }
    return true;
}

bool contains(const Group& group, size_t event) {
    return std::find(group.begin(), group.end(), event) != group.end();
}

Group joined(Group group, const Group& more) {
    for (const size_t event : more) {
        if (!contains(group, event)) group.push_back(event);
    }
    return group;
}

}  // namespace

bool fit_together(std::span<const Event* const> events, Counters counters) {
    const bool one_alone =
        std::any_of(events.begin(), events.end(), [](const Event* event) { return event->alone; });
    std::vector<uint64_t> allowed;
    size_t needing_general = 0;
    for (const Event* event : events) {
        if (event->core_type.empty()) continue;
        const RegisterEncoding registers = event->registers.value_or(RegisterEncoding{});
        if (is_metrics_field(registers)) continue;
        allowed.push_back((registers.general_counters & counters.general) |
                          uint64_t{registers.fixed_counters & counters.fixed} << kFirstFixed);
        if (registers.fixed_counters == 0) ++needing_general;
    }
    if (one_alone && needing_general > 1) return false;

    std::array<size_t, 64> holders{};
    holders.fill(kFree);
    for (size_t event = 0; event < allowed.size(); ++event) {
        uint64_t tried = 0;
        if (!place(event, allowed, tried, holders)) return false;
    }
    return extra_registers_suffice(events);
}

std::vector<Group> make_groups(std::span<const Event> events, size_t leader, std::span<const Group> wanted,
                               Counters counters) {
    const auto fits = [&](const Group& group) {
        std::vector<const Event*> members;
        for (const size_t event : group) members.push_back(&events[event]);
        return fit_together(members, counters);
    };
    std::vector<Group> groups;
    // Into the group that grows least by it, or a new one.
    const auto add = [&](const Group& more) {
        const Group fresh = joined({leader}, more);
        if (!fits(fresh)) return false;
        Group* best = nullptr;
        size_t least_growth = SIZE_MAX;
        for (Group& group : groups) {
            const Group larger = joined(group, more);
            if (larger.size() - group.size() >= least_growth || !fits(larger)) continue;
            least_growth = larger.size() - group.size();
            best = &group;
        }
        if (best == nullptr) best = &groups.emplace_back(fresh);
        *best = joined(*best, more);
        return true;
    };

    for (const Group& inputs : wanted) {
        if (add(inputs)) continue;
        for (const size_t event : inputs) add({event});
    }
    return groups;
}

}  // namespace sepia::pmu
