#include "features/advice/survey.h"

#include <algorithm>

#include "analyzer/counts/counts.h"
#include "analyzer/query/cpu_time.h"
#include "analyzer/query/own_line.h"
#include "analyzer/query/selection.h"
#include "analyzer/render/numbers.h"
#include "arch/code_signs.h"
#include "common/containers/flat_map.h"
#include "common/result/code.h"
#include "common/result/feature_table.h"
#include "features/advice/cpu_vectors.h"

namespace sepia::analyzer::advice {
namespace {

constexpr uint64_t kFewestSamples = 20;
constexpr Nanoseconds kLeastTime = 30 * kMillisecond;
constexpr uint64_t kPartsOfHotFunction = 100;

class PartSurvey {
public:
    PartSurvey(const Parts& parts, const result::Part& part, Survey& survey)
        : parts_(parts),
          part_(part),
          survey_(survey),
          own_(parts.charging().own,
               std::ranges::count(part.modules, result::ModuleKind::script, &result::Module::kind) != 0),
          by_function_(part.functions.size()) {}

    void add_samples(const Query& query, const std::vector<bool>& is_timed) {
        Selection selection(part_, query);
        FlatMap<uint32_t> ids;
        parts_.for_each_chunk(part_, [&](std::span<const result::Sample> samples) {
            for (const result::Sample& sample : samples) {
                if (!is_timed[sample.event] || !selection.accepts(sample)) continue;
                const uint32_t id = ids.find_or_make(pair_key(sample.callers, sample.leaf), [&] {
                    stacks_.push_back({sample.callers, sample.leaf, {}});
                    return stacks_.size() - 1;
                });
                stacks_[id].time += {sample.cpu_time, 1};
            }
        });
        for (const SampledStack& stack : stacks_) {
            by_function_[part_.locations[stack.leaf].function] += stack.time;
            time_ += stack.time;
        }
        survey_.total += time_.weight;
    }

    void finish() {
        // No finding could rest on these, and a short run's summary should come at once.
        if (time_.samples < kFewestSamples && parts_.whole_lone_part() != nullptr) return;
        std::vector<HotFunction*> hot(by_function_.size());
        std::vector<result::FunctionId> copiers;
        for (result::FunctionId id = 0; id < hot.size(); ++id) {
            const result::Function& function = part_.functions[id];
            const result::Module& module = part_.modules[function.module];
            if (by_function_[id].weight <= time_.weight / kPartsOfHotFunction ||
                module.kind != result::ModuleKind::file)
                continue;
            if (is_users(module, id)) {
                hot[id] = &hot_function(id);
            } else if (!function.named && module.name.starts_with("libc") &&
                       arch::is_copy_routine(code_of(function))) {
                copiers.push_back(id);
            }
        }
        for (const SampledStack& stack : stacks_) {
            const result::Location& leaf = part_.locations[stack.leaf];
            if (hot[leaf.function] != nullptr) hot[leaf.function]->by_address[leaf.address] += stack.time;
        }
        add_library_costs(part_, stacks_, own_, copiers, survey_.costs);
    }

private:
    // A template of the standard library is built with the user's flags, and may hold the user's lambda.
    bool is_users(const result::Module& module, result::FunctionId id) const {
        const result::Function& function = part_.functions[id];
        return !own_.is_system(module, nullptr, "") ||
               !own_.is_system(module, &function, part_.files[function.file].path);
    }

    HotFunction& hot_function(result::FunctionId id) {
        const result::Function& row = part_.functions[id];
        const result::Module& module = part_.modules[row.module];
        const std::string& path = part_.files[row.file].path;
        const auto [entry, is_new] = survey_.functions.try_emplace(function_key(part_, id));
        HotFunction& function = entry->second;
        if (is_new)
            function = {module, row.name, source_line_text(path, row.line),
                        !own_.is_system(module, &row, path)};
        function.time += by_function_[id];
        if (const std::string_view code = function.is_judged ? "" : code_of(row); !code.empty()) {
            function.is_judged = true;
            function.stack_share = arch::unoptimised_share(code);
        }
        return function;
    }

    // Empty unless the part holds it, and it is 64-bit.
    std::string_view code_of(const result::Function& function) {
        if (part_.run.state != result::State::finalized || part_.file_size == 0) return {};
        const auto [entry, is_new] = codes_.try_emplace(function.module);
        std::optional<result::ModuleCode>& code = entry->second;
        if (is_new) code = result::read_code(part_.path, function.module);
        if (!code || !code->is_64_bit) return {};
        for (const result::CodePiece& piece : code->pieces) {
            if (piece.holds(function.start)) return piece.bytes;
        }
        // Only a clone of it ran.
        const auto clone = std::ranges::find(code->pieces, function.name, &result::CodePiece::name);
        return clone == code->pieces.end() ? std::string_view() : clone->bytes;
    }

    const Parts& parts_;
    const result::Part& part_;
    Survey& survey_;
    const OwnCode own_;
    std::vector<SampledStack> stacks_;
    std::vector<Amount> by_function_;
    Amount time_;
    std::map<result::ModuleId, std::optional<result::ModuleCode>> codes_;
};

void add_run(const result::Part& part, const result::Event& timed, Survey& survey) {
    survey.is_whole &= part.run.left_out_samples == 0 && part.run.regions.empty() &&
                       std::ranges::count(part.spans, result::SpanKind::pause, &result::Span::kind) == 0;
    survey.has_waits |= std::ranges::any_of(part.events, is_wait);
    survey.has_counts |= has_counts(part);
    survey.sees_kernel &=
        std::ranges::count(part.modules, result::ModuleKind::kernel, &result::Module::kind) != 0;
    if (!timed.kernel) survey.unsampled_kernel += part.run.system_time.value_or(0);
    Notes unused;  // The summary has them.
    survey.starvation.add(part, unused);
    if (part.run.traits.has(result::Trait::imported)) return;
    for (const auto [bits] : result::read_rows<result::CpuVectors>(part))
        survey.cpu_vector_bits = survey.cpu_vector_bits == 0 ? bits : std::min(survey.cpu_vector_bits, bits);
}

}  // namespace

bool Survey::matters(const Amount& time, double least_percent) const {
    return time.samples >= kFewestSamples && time.weight >= kLeastTime &&
           percent_of(time.weight, total) >= least_percent;
}

std::string Survey::share_text(Nanoseconds time) const {
    return format_percent(percent_of(time, total)) +
           (is_whole ? " of the CPU time" : " of the selected time");
}

Survey survey_samples(const Parts& parts, const Query& query) {
    Survey survey{.is_whole =
                      query.filters.empty() && query.time.is_everything() && parts.range().is_everything()};
    bool is_any_timed = false;
    parts.for_each([&](const result::Part& part) {
        const std::vector<bool> is_timed = events_of_cpu_time(part);
        const size_t first = std::find(is_timed.begin(), is_timed.end(), true) - is_timed.begin();
        if (first == is_timed.size()) return;
        is_any_timed = true;
        add_run(part, part.events[first], survey);
        PartSurvey reading(parts, part, survey);
        reading.add_samples(query, is_timed);
        reading.finish();
    });
    if (!survey.is_whole) survey.unsampled_kernel = 0;
    survey.total += survey.unsampled_kernel;
    return is_any_timed ? survey : Survey();
}

}  // namespace sepia::analyzer::advice
