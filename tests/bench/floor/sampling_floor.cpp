// Runs a command under the very event of `collect hotspots`, writing to overwrite rings that nobody reads.
// What that adds to the command's CPU time is the kernel's own cost of sampling. Usage: sampling_floor
// COMMAND...
#include <sys/wait.h>

#include <cstdio>

#include "collector/analyses/analysis.h"
#include "collector/backends/perf/attributes.h"
#include "collector/backends/perf/ring_budget.h"
#include "common/os/error.h"
#include "common/pmu/cpu.h"

namespace sepia::collector {
namespace {

int run(char** command) {
    const Plan plan = plan_hotspots({});
    const std::vector<int> cpus = pmu::online_cpus();
    const perf::RingSizes sizes = perf::first_ring_sizes({kDefaultFrequency, perf::kLargestStackCopy},
                                                         perf::locked_memory_here(cpus.size()));
    std::vector<os::Descriptor> events;
    std::vector<os::MemoryMap> rings;
    for (const int cpu : cpus) {
        os::Descriptor event;
        for (const auto& choices : {plan.events, plan.fallback}) {
            for (const bool with_kernel : {true, false}) {
                if (event || choices.empty()) break;
                PlannedEvent planned = choices.front();
                planned.event.kernel = with_kernel;
                perf_event_attr attributes = perf::event_attributes(planned, plan.stacks, sizes.stack_copy);
                attributes.inherit = attributes.enable_on_exec = 1;
                event = perf::open_event(attributes, 0, cpu);
            }
        }
        if (!event) throw_errno("cannot open the event");
        // A ring that cannot be written has no tail, and the kernel goes round it.
        if (!rings.emplace_back(event.get(), 4096 + sizes.sample_ring, PROT_READ, MAP_SHARED))
            throw_errno("cannot map a ring");
        events.push_back(std::move(event));
    }
    const pid_t child = ::fork();
    if (child == 0) {
        ::execvp(command[0], command);
        ::_exit(127);
    }
    int status = 0;
    if (child < 0 || ::waitpid(child, &status, 0) != child) throw_errno("cannot run the command");
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace
}  // namespace sepia::collector

int main(int argc, char** argv) {
    try {
        if (argc < 2) throw sepia::Error("usage: sampling_floor COMMAND...");
        return sepia::collector::run(argv + 1);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "sampling_floor: %s\n", error.what());
        return 1;
    }
}
