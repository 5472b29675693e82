#include "features/gpu/device_use.h"

#include <algorithm>

namespace sepia::analyzer::gpu {
namespace {

// The part of it that lies after `until`, which then moves to its end.
Stretch take_new(Stretch stretch, Nanoseconds& until) {
    const Stretch added{std::max(stretch.from, until), std::max(stretch.to, until)};
    until = added.to;
    return added;
}

}  // namespace

std::vector<Stretch> DeviceUse::add(std::span<const PlacedCall* const> commands, Stretch range,
                                    std::span<const Stretch> pauses) {
    std::vector<Stretch> gaps;
    std::vector<Stretch> runs;
    Nanoseconds fed = 0;
    for (const PlacedCall* command : commands) {
        is_whole &= command->row.end != result::OffloadEnd::untimed;
        if (!command->device) continue;
        runs.push_back(*command->device);
        const Nanoseconds queued = std::min(command->host.from, command->device->from);
        Nanoseconds until = fed_until_.value_or(queued);
        const Stretch gap = Stretch{until, std::max(until, queued)}.within(range);
        const auto pause = std::ranges::upper_bound(pauses, gap.from, {}, &Stretch::to);
        if (gap.length() != 0 && (pause == pauses.end() || pause->from >= gap.to)) {
            gaps.push_back(gap);
            unfed += gap.length();
        }
        fed += take_new({queued, command->device->to}, until).within(range).length();
        fed_until_ = until;
    }
    std::ranges::sort(runs, {}, &Stretch::from);
    Nanoseconds ran = 0;
    for (const Stretch run : runs) ran += take_new(run, busy_until_).within(range).length();
    busy += ran;
    delayed += std::max(fed, ran) - ran;
    return gaps;
}

}  // namespace sepia::analyzer::gpu
