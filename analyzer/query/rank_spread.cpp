#include "analyzer/query/rank_spread.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "analyzer/query/sample_walk.h"
#include "analyzer/query/selection.h"

namespace sepia::analyzer {
namespace {

// With those in which their helper threads run.
constexpr std::string_view kMpiLibraries[] = {"libmpi.",   "libmpi_",      "libmpich",     "libmpifort",
                                              "libmpicxx", "libopen-pal.", "libopen-rte.", "libpmix.",
                                              "libucp.",   "libucs."};

bool is_mpi_call(std::string_view name) {
    return name.starts_with("MPI_") || name.starts_with("PMPI_");
}

bool is_mpi(const result::Part& part, const result::Function& function) {
    return is_mpi_code(part.modules[function.module], function);
}

std::string call_name(const result::Part& part, const result::Function& function) {
    if (is_mpi_call(function.name)) return function.name.substr(function.name.starts_with('P') ? 1 : 0);
    return function.named ? function.name : "[" + part.modules[function.module].name + "]";
}

void add_lost_time(const SpinCode& code, const WalkedSample& sample, std::vector<LostTime>& by_node) {
    const TimeUse use = sample.series == 0 ? code.use_of(sample.row) : TimeUse::effective;
    if (use == TimeUse::effective) return;
    if (sample.node >= by_node.size()) by_node.resize(size_t{sample.node} + 1);
    by_node[sample.node].add(use, sample.weight);
}

class RankFold {
public:
    RankFold(RankedProfile& ranked, const Query& query) : ranked_(ranked), query_(query) {}

    void begin(const result::Part& part) {
        const result::Run& run = part.run;
        row_ = {run.rank.value_or(0), run.host, run.elapsed, run.exit_status};
        ranked_.rank_count = run.rank_count;
        std::vector<bool> in_library;
        in_library.reserve(part.functions.size());
        for (const result::Function& function : part.functions) in_library.push_back(is_mpi(part, function));
        by_location_.clear();
        for (const result::Location& place : part.locations)
            by_location_.push_back(in_library[place.function] ? place.function : kNone);
        by_stack_.assign(part.stacks.size(), kNone);
        for (result::StackId id = result::kStackRoots; id < part.stacks.size(); ++id)
            by_stack_[id] = outermost_call(part.stacks[id].caller, part.stacks[id].location);
    }

    void add(const WalkedSample& sample) {
        calls_[uint64_t{sample.row.thread} << 32 | outermost_call(sample.row.callers, sample.row.leaf)] +=
            {sample.weight, 1};
        if (sample.frame != kNone) frames_[sample.frame] += sample.weight;
    }

    void end(const result::Part& part) {
        std::map<std::string, uint64_t> by_name;
        const std::vector<bool> is_helper = find_helpers(part);
        for (const auto& [key, amount] : std::exchange(calls_, {})) {
            const auto call = static_cast<uint32_t>(key);
            (is_helper[key >> 32] ? row_.helpers : call == kNone ? row_.computing : row_.in_mpi) += amount;
            if (!is_helper[key >> 32] && call != kNone)
                by_name[call_name(part, part.functions[call])] += amount.weight;
        }
        for (const auto& [name, weight] : by_name) ranked_.mpi_calls[name].add(row_.rank, weight);
        for (const auto& [frame, weight] : std::exchange(frames_, {})) {
            if (frame >= ranked_.own.size()) ranked_.own.resize(frame + 1);
            ranked_.own[frame].add(row_.rank, weight);
        }
        if (selects_rank(query_, row_.rank)) ranked_.ranks.push_back(row_);
    }

private:
    // By thread. A helper makes no MPI call, and yet is mostly in MPI's libraries.
    std::vector<bool> find_helpers(const result::Part& part) const {
        std::vector<bool> is_own(part.threads.size());
        std::vector<double> excess(part.threads.size());
        for (const auto& [key, amount] : calls_) {
            const auto call = static_cast<uint32_t>(key);
            excess[key >> 32] += (call == kNone ? -1.0 : 1.0) * amount.weight;
            if (call != kNone && is_mpi_call(part.functions[call].name)) is_own[key >> 32] = true;
        }
        std::vector<bool> is_helper(part.threads.size());
        for (result::ThreadId id = 0; id < is_helper.size(); ++id)
            is_helper[id] = !is_own[id] && excess[id] > 0 &&
                            part.threads[id].tid != part.processes[part.threads[id].process].pid;
        return is_helper;
    }

    uint32_t outermost_call(result::StackId callers, result::LocationId next) const {
        return by_stack_[callers] != kNone ? by_stack_[callers] : by_location_[next];
    }

    RankedProfile& ranked_;
    const Query& query_;
    // Of the current part.
    RankFigures row_;
    std::vector<uint32_t> by_location_, by_stack_;  // A function of MPI, or kNone.
    std::unordered_map<uint64_t, Amount> calls_;    // By thread, in the high half, and call.
    std::unordered_map<FrameId, uint64_t> frames_;
};

}  // namespace

bool is_mpi_code(const result::Module& module, const result::Function& function) {
    const auto names_module = [&module](std::string_view start) { return module.name.starts_with(start); };
    return is_mpi_call(function.name) || std::ranges::any_of(kMpiLibraries, names_module);
}

void Spread::add(uint32_t rank, uint64_t weight) {
    if (weight > most) heaviest_rank = rank;
    least = std::min(least, weight);
    most = std::max(most, weight);
    sum += weight;
    ++ranks;
}

RankedProfile run_ranked_query(const Parts& parts, const Query& query,
                               const std::function<void(const result::Part&)>& also) {
    RankedProfile ranked;
    ranked.lost.emplace();
    // Most profiles have neither ranks nor spinning, and a visit to each sample would slow them.
    if (const result::Part* lone = parts.whole_lone_part();
        lone != nullptr && !parts.has_ranks() && (!knows_spin(*lone) || SpinCode(*lone).is_all_effective())) {
        if (!knows_spin(*lone)) ranked.lost.reset();
        ranked.profile = walk_samples(parts, query, {also});
        return ranked;
    }
    RankFold fold(ranked, query);
    std::optional<SpinCode> code;
    ranked.profile = walk_samples(parts, query,
                                  {[&](const result::Part& part) {
                                       if (also) also(part);
                                       if (!knows_spin(part) && count_samples(part) != 0) ranked.lost.reset();
                                       if (ranked.lost) code.emplace(part);
                                       if (parts.has_ranks()) fold.begin(part);
                                   },
                                   [&](const WalkedSample& sample) {
                                       if (ranked.lost && code) add_lost_time(*code, sample, *ranked.lost);
                                       if (parts.has_ranks()) fold.add(sample);
                                   },
                                   [&](const result::Part& part) {
                                       if (parts.has_ranks()) fold.end(part);
                                   }});
    if (!parts.has_ranks()) return ranked;
    if (query.has_code_key()) ranked.own.resize(ranked.profile.frames.size());
    std::sort(ranked.ranks.begin(), ranked.ranks.end(),
              [](const auto& one, const auto& other) { return one.rank < other.rank; });
    return ranked;
}

}  // namespace sepia::analyzer
