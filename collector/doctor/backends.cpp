// examine_backends
#include <fmt/format.h>

#include "collector/analyses/analysis.h"
#include "collector/backends/choice/choice.h"
#include "collector/doctor/doctor.h"
#include "collector/launch/child.h"

namespace sepia::collector {
namespace {

BackendHealth examine(const std::string& name, const Plan& plan, const Signals& signals) {
    rlimit descriptors{};
    ::getrlimit(RLIMIT_NOFILE, &descriptors);
    const std::string program = "/bin/sh";
    const Child child(program, {program}, signals, descriptors);
    try {
        const auto backend = open_named_backend(name, plan, {.pid = child.pid(), .program = program});
        const Setup& setup = backend->setup();
        return {name, true,
                fmt::format("samples {}, with up to {} KiB of stack", setup.events.front().event.name,
                            (setup.stack_copy_bytes + 512) / 1024)};
    } catch (const Refusal& refusal) {
        return {name, false, refusal.what(), refusal.fix()};
    }
}

}  // namespace

std::vector<BackendHealth> examine_backends() {
    Plan plan = plan_hotspots({});
    plan.may_load_driver = false;
    const Signals signals;
    std::vector<BackendHealth> found;
    for (const std::string& name : backend_choices()) {
        if (name != "auto") found.push_back(examine(name, plan, signals));
    }
    signals.restore();
    return found;
}

}  // namespace sepia::collector
