#include "features/mpi/analysis/activities.h"

#include <unordered_map>

#include "analyzer/query/own_code.h"
#include "analyzer/query/rank_spread.h"
#include "analyzer/query/system_code.h"

namespace sepia::analyzer::mpi {
namespace {

enum class Code : uint8_t { telling, plumbing, mpi, clock };

// Unlike these, a library such as BLAS is worth its name even where the system installed it.
bool is_plumbing(const result::Module& module) {
    constexpr std::string_view kStarts[] = {"libc.",       "libc-",     "libm.",   "libm-",      "libmvec",
                                            "ld-",         "libstdc++", "libc++",  "libgcc",     "libgomp",
                                            "libgfortran", "libomp",    "libiomp", "libpthread", "libsepia"};
    return module.kind != result::ModuleKind::file || !is_system_module(module) ||
           std::ranges::any_of(kStarts,
                               [&](std::string_view start) { return module.name.starts_with(start); });
}

Code code_of(const Profile& profile, const Frame& frame, bool is_system) {
    if (frame.function == kNone) return Code::plumbing;
    const result::Function& function = profile.functions[frame.function].row;
    const result::Module& module = profile.modules[frame.module].row;
    if (function.name.ends_with("MPI_Wtime") || function.name.ends_with("mpi_wtime_")) return Code::clock;
    if (function.name.ends_with("@plt")) return Code::plumbing;
    if (is_mpi_code(module, function) || module.name.starts_with("libsepia-mpi")) return Code::mpi;
    return is_system && (is_plumbing(module) || runs_scripts(module)) ? Code::plumbing : Code::telling;
}

}  // namespace

Activities::Activities(const Job& job, const Parts& parts) : job_(job) {
    for (const JobThread& thread : job.threads) {
        cursors_.emplace_back(thread.samples, job.spill);
        clock_of_.push_back(job.ranks[thread.rank].clock);
    }
    const Profile& profile = job.profile;
    if (!profile.series.empty() && profile.series.front().selected.samples != 0)
        period_ = static_cast<Time>(profile.series.front().selected.weight /
                                    profile.series.front().selected.samples);

    const std::vector<bool> is_system = system_frames(parts, profile);
    std::unordered_map<std::string, ActivityId> ids;
    std::vector<std::pair<Code, ActivityId>> by_frame;
    for (FrameId frame = 0; frame < profile.frames.size(); ++frame) {
        const auto [entry, is_new] = ids.try_emplace(frame_label(profile, frame), names_.size());
        if (is_new) names_.push_back(entry->first);
        by_frame.emplace_back(code_of(profile, profile.frames[frame], is_system[frame]), entry->second);
    }
    // Of each node, the code that gave it its name. Nothing below MPI has a say.
    std::vector<Code> namers;
    for (const Node& node : profile.nodes) {
        const auto [code, own] = by_frame[node.frame];
        const Code above = node.parent == kNone ? Code::plumbing : namers[node.parent];
        const bool is_settled = above == Code::mpi || above == Code::clock;
        const bool inherits =
            is_settled || (above == Code::telling && (code == Code::plumbing || code == Code::clock));
        namers.push_back(is_settled || (inherits && code == Code::plumbing) ? above : code);
        by_node_.push_back(inherits ? by_node_[node.parent] : code == Code::mpi ? kInMpi : own);
    }
}

}  // namespace sepia::analyzer::mpi
