// What changed between two sides: in total, in each function, and along each call path.
#pragma once

#include <optional>
#include <vector>

#include "analyzer/diff/matching.h"
#include "analyzer/diff/statistics.h"

namespace sepia::analyzer {

enum class Verdict : uint8_t {
    too_little_data,
    no_change,
    shifted,  // Some function or path changed, and the total did not show it.
    slower,
    faster,
};

struct FunctionChange {
    uint32_t code = 0;
    Change self;
    Change total;  // With its callees.
};

struct Comparison {
    std::vector<MatchedCode> code;
    Change total;
    std::vector<FunctionChange> functions;
    std::vector<Node> nodes;    // The call tree of all runs, with one root. A frame indexes `code`.
    std::vector<Change> paths;  // By node, with all below it.
    Verdict verdict = Verdict::no_change;
    Change elapsed;
    bool is_by_elapsed = false;
    // The share by which the machine alone may have moved the judged figure, where no repeated runs show it.
    double unseen_noise = 0;

    // What the verdict and the outcome are of.
    const Change& judged() const { return is_by_elapsed ? elapsed : total; }
    bool may_be_machine() const { return std::abs(judged().difference()) <= unseen_noise * judged().before; }
};

// How far two runs of one program can differ on a shared machine, by its caches, clock rate and neighbours.
inline constexpr double kMachineNoise = 0.3;

// Where nothing changed, the chance that anything at all is significant is at most 5%.
Comparison compare(const ComparedRuns& runs);

// The significant paths whose change is not mostly that of significant paths below them.
std::vector<NodeId> changed_paths(const Comparison& comparison);

// The values are exit statuses.
enum class Outcome : uint8_t { pass, regression, undecided };

// `limit` is in percent of the base's judged figure.
Outcome judge(const Comparison& comparison, std::optional<double> limit);

}  // namespace sepia::analyzer
