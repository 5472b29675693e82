#include "features/advice/advice.h"

#include <fmt/format.h>

#include "analyzer/render/numbers.h"
#include "arch/roof_kernels.h"
#include "collector/ledgers/ledger_context.h"
#include "features/advice/cpu_vectors.h"
#include "features/advice/finders.h"

namespace sepia::analyzer::advice {
namespace {

class VectorsLedger final : public collector::Ledger {
public:
    explicit VectorsLedger(collector::LedgerContext& context) : context_(context) {}

    void see_sample(const collector::SampleRecord& /*record*/, const result::Sample& /*row*/) override {
        if (!std::exchange(has_row_, true))
            context_.rows().append(result::CpuVectors{arch::full_vector_bits()});
    }

    void forget_ids() override { has_row_ = false; }

private:
    collector::LedgerContext& context_;
    bool has_row_ = false;
};

// `collect threading` has a finding of its own for this.
void on_starvation(const Survey& survey, Findings& findings) {
    constexpr Nanoseconds kShortestStarvation = 250 * kMillisecond;
    const Nanoseconds in_line = survey.starvation.in_line.value_or(0);
    if (!survey.is_whole || survey.has_waits || in_line < std::max(survey.total, kShortestStarvation)) return;
    const Nanoseconds throttled = survey.starvation.throttled.value_or(0);
    const bool is_throttled = throttled > in_line / 4;
    findings.push_back(
        {.kind = is_throttled ? "cpu-limit" : "cpu-starvation",
         .evidence = fmt::format("Threads were ready to run but had no CPU for {}, and ran for {}.{}",
                                 format_duration(in_line), format_duration(survey.total),
                                 is_throttled ? " Their cgroup had used up its quota." : ""),
         // Without a quota to raise, no change to the program wins this time back.
         .seconds = is_throttled ? std::optional(to_seconds(in_line)) : std::nullopt,
         .action = is_throttled
                       ? "Raise the CPU limit (cpu.max, CPUQuota, or a container's --cpus), or start no "
                         "more busy threads than it allows."
                       : "Start no more busy threads than there are CPUs, and see what else runs with "
                         "'sepia top'."});
}

Findings find_in_code(const Parts& parts, const Query& query) {
    const Survey survey = survey_samples(parts, query);
    Findings findings;
    on_starvation(survey, findings);
    on_library_costs(survey, findings);
    on_unoptimised_code(survey, findings);
    roofline::TimedCounts counts;
    if (survey.has_counts && !survey.functions.empty() && parts.charging().mode == CallStackMode::all)
        counts = roofline::read_timed_counts(parts, query);
    if (!counts.disagreement.empty()) counts = {};
    on_tiny_functions(survey, counts, findings);
    on_hot_code(parts, survey, counts, findings);
    return findings;
}

}  // namespace
}  // namespace sepia::analyzer::advice

namespace sepia::features {

Feature advice() {
    // connect_advice() gives it its maker, once the table of reports is whole.
    return {.ledger = collector::open_ledger<analyzer::advice::VectorsLedger>,
            .reports = {{.name = "advice",
                         .purpose = "What to fix first: findings with their evidence, line and time at stake",
                         .browsing = {.title = "Advice"},
                         .findings = analyzer::advice::find_in_code}}};
}

}  // namespace sepia::features
