// The device stamps a command as queued during its call, and ends it before the host sees that it has. So
// each command bounds the difference of the clocks. That difference is changed only where it would break a
// bound, which follows any drift and keeps the device's own spacing of its commands.
#include "features/gpu/device_clock.h"

#include <algorithm>

namespace sepia::analyzer::gpu {
namespace {

// `difference` is the host's clock less the device's, and wraps around. Returns the time from the call's
// start to the device's stamp.
Nanoseconds fit_to(const result::Offload& command, uint64_t& difference) {
    const Nanoseconds on_device = command.delay + command.device_time;
    Nanoseconds most = std::max(command.seen_after, on_device) - on_device;
    if (command.knows_queued) most = std::min(most, command.host_time);
    const auto guess = static_cast<int64_t>(command.queued + difference - command.start);
    const Nanoseconds lead = std::clamp<int64_t>(guess, 0, static_cast<int64_t>(most));
    difference = command.start + lead - command.queued;
    return lead;
}

}  // namespace

std::vector<Nanoseconds> delays_on_host(std::span<const result::Offload* const> commands) {
    if (commands.empty()) return {};
    // A first call may be long, and then bounds little. Going backwards first gives it what the others know.
    uint64_t difference = commands.back()->start - commands.back()->queued;
    for (auto command = commands.rbegin(); command != commands.rend(); ++command)
        fit_to(**command, difference);
    std::vector<Nanoseconds> delays;
    delays.reserve(commands.size());
    for (const result::Offload* command : commands)
        delays.push_back(fit_to(*command, difference) + command->delay);
    return delays;
}

}  // namespace sepia::analyzer::gpu
