// Findings in the machine code of hot functions: division, and loops that leap, are scalar or are narrow.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analyzer/render/numbers.h"
#include "arch/code_signs.h"
#include "arch/operations.h"
#include "features/advice/finders.h"
#include "features/roofline/limits.h"

namespace sepia::analyzer::advice {
namespace {

constexpr double kLeastLoopPercent = 5;
constexpr double kLeastDivisionPercent = 10;
constexpr double kLeastDivisionPercentOfLoop = 30;
// Compilers prefer this width even where the CPU has more, as wider vectors may slow its clock.
constexpr uint32_t kUsualVectorBits = 256;
constexpr double kLeastPercentOfPeakForWidest = 25;

// A loop of the source may have many copies, as where it is inlined. Their times add up before they are
// judged.
class LoopFindings {
public:
    void add(Finding finding, const std::string& copy, const Amount& time) {
        Copies& copies =
            all_[{finding.kind, finding.function, finding.source_line.empty() ? copy : finding.source_line}];
        copies.time += time;
        if (time.weight <= copies.heaviest) return;
        copies.heaviest = time.weight;
        copies.finding = std::move(finding);
    }

    void move_to(const Survey& survey, Findings& findings) {
        for (auto& [key, copies] : all_) {
            if (!survey.matters(copies.time, kLeastLoopPercent)) continue;
            Finding& finding = findings.emplace_back(std::move(copies.finding));
            finding.seconds = to_seconds(copies.time.weight);
            finding.evidence =
                fmt::format("This loop took {}. {}", survey.share_text(copies.time.weight), finding.evidence);
        }
    }

private:
    struct Copies {
        Finding finding;  // The heaviest one's.
        Nanoseconds heaviest = 0;
        Amount time;
    };

    std::map<std::tuple<std::string, std::string, std::string>, Copies> all_;
};

class CodeJudge {
public:
    CodeJudge(const Survey& survey, const HotCode& code, const roofline::TimedCounts& counts,
              Findings& findings, LoopFindings& of_loops)
        : survey_(survey),
          code_(code),
          listing_(code.listing),
          counts_(counts),
          findings_(findings),
          of_loops_(of_loops) {}

    // A loop gets one finding: that of the first rule that fits it.
    void judge() {
        on_division();
        for (const auto rule : {on_short_loops, on_memory_roof}) {
            for (const uint32_t loop : rule(survey_, code_, counts_, findings_)) explained_.insert(loop);
        }
        for (uint32_t id = 0; id < code_.loops.size(); ++id) {
            const arch::LoopShape& shape = code_.loops[id].shape;
            if (explained_.contains(id) || !shape.has_independent_turns() || code_.loops[id].time.weight == 0)
                continue;
            if (shape.leaping) {
                on_leaps(id);
            } else if (shape.vector_bits != 0) {
                on_narrow_vectors(id);
            } else if (shape.floating_operations != 0 ||
                       (shape.integer_operations != 0 && shape.streamed_bytes != 0)) {
                on_scalar_loop(id);
            }
        }
    }

private:
    void add(const char* kind, uint32_t loop, const std::string& evidence, std::string action) {
        const OwnLine line = code_.line_of_loop(loop);
        of_loops_.add({kind, evidence, line.function, line.source_line, std::nullopt, std::move(action)},
                      fmt::format("{} {}", listing_.key.module,
                                  listing_.instructions[listing_.loops[loop].head].address),
                      code_.loops[loop].time);
    }

    bool divides_by_invariant(uint32_t id) const {
        if (listing_.instructions[id].loop == kNone) return false;
        const HotLoop& loop = code_.loops[listing_.instructions[id].loop];
        return std::ranges::any_of(loop.shape.divisions_by_invariant,
                                   [&](size_t step) { return loop.turn[step] == id; });
    }

    // The sample of a slow instruction lands on the next. But AMD's cores fuse a division with the clearing
    // of a register before it, and then it lands on the division.
    Amount time_of_division(uint32_t id) const {
        Amount time = code_.times[id + 1];
        if (id == 0 || listing_.instructions[id].is_target) return time;
        const arch::Operation before = arch::operation_of(listing_.instructions[id - 1].bytes);
        if (listing_.instructions[id - 1].flow == Flow::next &&
            before.operations + before.bytes_loaded + before.bytes_stored == 0)
            time += code_.times[id];
        return time;
    }

    void on_division() {
        Amount time;
        Nanoseconds heaviest = 0;
        uint32_t chief = kNone;
        std::map<uint32_t, Nanoseconds> by_loop;
        for (uint32_t id = 0; id + 1 < listing_.instructions.size(); ++id) {
            if (code_.times[id].samples + code_.times[id + 1].samples == 0) continue;
            const arch::Division kind = arch::division_of(listing_.instructions[id].bytes);
            // Vector code that must divide has no better way.
            if (kind == arch::Division::none || (kind == arch::Division::packed && !divides_by_invariant(id)))
                continue;
            const Amount after = time_of_division(id);
            time += after;
            by_loop[listing_.instructions[id].loop] += after.weight;
            if (after.weight >= heaviest) std::tie(chief, heaviest) = std::pair(id, after.weight);
        }
        if (!survey_.matters(time, kLeastDivisionPercent)) return;
        for (const auto& [loop, weight] : by_loop) {
            if (loop != kNone &&
                percent_of(weight, code_.loops[loop].time.weight) >= kLeastDivisionPercentOfLoop)
                explained_.insert(loop);
        }
        const Instruction& instruction = listing_.instructions[chief];
        const OwnLine line = code_.line_of(instruction.frame);
        const bool is_invariant = divides_by_invariant(chief);
        const char* action =
            arch::division_of(instruction.bytes) == arch::Division::integer
                ? "Make the divisor a constant or a power of two, so that it becomes a multiplication or a "
                  "mask. "
                  "libdivide does so for one that is set at run time, and an index that wraps needs only a "
                  "comparison."
            : is_invariant
                ? "Work out 1 / divisor before the loop, and multiply by it. The last digit may change, "
                  "which is why the compiler does so only with -freciprocal-math."
                : "Where values share a divisor, divide once and multiply by the reciprocal. Otherwise have "
                  "the loop vectorised (-O3 -march=native), so that one division serves several.";
        findings_.push_back({"division",
                             fmt::format("Waiting for divisions took {}, most of all for '{}'.{}",
                                         survey_.share_text(time.weight), instruction.text,
                                         is_invariant ? " Its divisor does not change in the loop." : ""),
                             line.function, line.source_line, to_seconds(time.weight), action});
    }

    // A vector kernel that takes a few rows at once leaps too, and does so by design.
    void on_leaps(uint32_t id) {
        const HotLoop& loop = code_.loops[id];
        if (loop.shape.vector_bits != 0 || !loop.shape.leaping) return;
        add("strided-loop", id,
            fmt::format(
                "In each turn '{}' moves on by {}, and so uses little of each cache line. Nor is the loop "
                "vectorised.",
                listing_.instructions[loop.turn[*loop.shape.leaping]].text,
                loop.shape.leap ? format_count(*loop.shape.leap) + " bytes"
                                : "a step that is set at run time, as down a column"),
            "Make the innermost loop walk along memory: swap the loops, transpose the array, or give the "
            "member an "
            "array of its own. Where both directions are needed, work in tiles that fit the cache.");
    }

    bool has_vector_version(uint32_t id) const {
        const uint32_t frame = listing_.loops[id].frame;
        for (uint32_t other = 0; frame != kNone && other < code_.loops.size(); ++other) {
            if (listing_.loops[other].frame == frame && listing_.frames[frame].line != 0 &&
                code_.loops[other].shape.vector_bits != 0)
                return true;
        }
        return false;
    }

    void on_scalar_loop(uint32_t id) {
        const HotLoop& loop = code_.loops[id];
        const bool is_sum = loop.shape.carried == arch::Carried::floating_sum;
        std::string evidence = fmt::format("It works on one number at a time, though {}.",
                                           loop.shape.carried == arch::Carried::nothing
                                               ? "its code hands no result from turn to turn"
                                               : "only a sum passes from turn to turn");
        if (survey_.cpu_vector_bits != 0)
            evidence += fmt::format(" This CPU has vectors of {} bits.", survey_.cpu_vector_bits);
        if (has_vector_version(id)) {
            return add(
                "scalar-loop", id, evidence + " The compiler made a vector version too, and passed it over.",
                "The vector version runs only where arrays do not overlap and there are enough turns. Keep "
                "input and output apart, and make the longest loop the innermost.");
        }
        std::string action = "Build with -O3 -march=native";
        if (loop.guards_root) action += " -fno-math-errno, as sqrt must otherwise set errno";
        if (is_sum) {
            action +=
                ". A sum is vectorised only if its order may change: add -ffast-math, or -fopenmp-simd and "
                "'#pragma omp simd reduction(+:sum)'";
        } else if (loop.shape.stores) {
            action += ", and mark pointers that do not overlap as restrict";
        }
        add("scalar-loop", id, evidence,
            action +
                ". If it stays scalar, gcc -fopt-info-vec-missed or clang -Rpass-analysis=vectorize says "
                "why.");
    }

    bool is_near_its_peak(uint32_t id) const {
        const roofline::TimedLoop* counted = counted_loop(code_, id, counts_);
        if (counted == nullptr) return false;
        const roofline::Standing standing =
            standing_of(counts_, *counted, counts_.functions[counted->function].threads);
        return standing.limit_percent >= kLeastPercentOfPeakForWidest;
    }

    void on_narrow_vectors(uint32_t id) {
        const uint32_t bits = code_.loops[id].shape.vector_bits;
        if (bits >= survey_.cpu_vector_bits || (bits >= kUsualVectorBits && !is_near_its_peak(id))) return;
        add("narrow-vectors", id,
            fmt::format("Its vectors have {} bits, and this CPU's have {}.", bits, survey_.cpu_vector_bits),
            bits >= kUsualVectorBits
                ? "Build with -march=native -mprefer-vector-width=512, and measure: some CPUs then lower "
                  "their clock."
                : "Build with -march=native, or with -march=x86-64-v3 for any CPU that has AVX2. To keep one "
                  "binary "
                  "for all, give the function __attribute__((target_clones(\"avx2\", \"default\"))).");
    }

    const Survey& survey_;
    const HotCode& code_;
    const Listing& listing_;
    const roofline::TimedCounts& counts_;
    Findings& findings_;
    LoopFindings& of_loops_;
    std::set<uint32_t> explained_;
};

}  // namespace

void on_hot_code(const Parts& parts, const Survey& survey, const roofline::TimedCounts& counts,
                 Findings& findings) {
    std::vector<FunctionKey> keys;
    for (const auto& [key, function] : survey.functions) {
        if (function.is_judged && !function.stack_share && survey.matters(function.time, kLeastLoopPercent))
            keys.push_back(key);
    }
    if (keys.empty()) return;
    const OwnCode own(parts.charging().own, false);
    LoopFindings of_loops;
    for (const Listing& listing : make_listings(parts, keys, {.inlined = false, .reads_binaries = false})) {
        const HotCode code = study_code(survey.functions.at(listing.key), listing, own);
        CodeJudge(survey, code, counts, findings, of_loops).judge();
    }
    of_loops.move_to(survey, findings);
}

}  // namespace sepia::analyzer::advice
