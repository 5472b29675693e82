#include "collector/describe_run.h"

#include <sys/utsname.h>

#include "collector/ranks.h"
#include "collector/target/scope.h"
#include "common/pmu/cpu.h"
#include "common/result/versions.h"
#include "common/text/shell.h"
#include "common/text/split.h"

namespace sepia::collector {

result::Run describe_run(const Request& request, const ChosenBackend& chosen) {
    std::vector<std::string> words(request.command.size());
    std::transform(request.command.begin(), request.command.end(), words.begin(), text::shell_word);
    if (!request.plan.reads_arguments && !words.empty()) words.resize(1);
    if (request.scope.is_given())
        words.insert(words.begin(), describe_scope(request.scope) + (words.empty() ? "" : " --"));
    utsname system{};
    ::uname(&system);
    const pmu::Cpu cpu = pmu::this_cpu();
    const result::Run job = describe_job(request);
    result::Traits traits = chosen.traits;
    traits.add(request.plan.traits);
    return {.sepia_version = result::release(),
            .analysis = request.analysis->name,
            .command = text::join(words, " "),
            .backend = chosen.name,
            .backend_reason = chosen.reason,
            .traits = traits,
            .stacks = request.plan.stacks,
            .stack_copy_bytes = chosen.backend->setup().stack_copy_bytes,
            .host = system.nodename,
            .kernel = system.release,
            .cpu_model = cpu.model,
            .cpu_name = cpu.name,
            .cpu_count = cpu.count,
            .threads_per_core = cpu.threads_per_core,
            .job = job.job,
            .rank = job.rank,
            .rank_count = job.rank_count,
            .chosen_ranks = job.chosen_ranks,
            .start_monotonic = os::now(),
            .start_realtime = os::read_clock(CLOCK_REALTIME)};
}

}  // namespace sepia::collector
