#include "analyzer/diff/statistics.h"

#include <algorithm>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <numeric>

namespace sepia::analyzer {
namespace {

namespace math = boost::math;
using Policy = math::policies::policy<math::policies::promote_double<false>, math::policies::digits10<8>>;

constexpr double kMissRate = 0.1;

struct Side {
    double runs = 0;
    double mean = 0;
    double scatter = 0;  // The variance from run to run; 0 for a lone run.
    double grain = 0;    // Sampling gives `mean` a variance of this times `mean`.
    double least = INFINITY;
    double most = 0;
};

struct Reach {
    double margin = 0;
    double detectable = 0;
};

Side side_of(std::span<const SampleSum> runs, double usual_grain) {
    SampleSum sum;
    for (const SampleSum& run : runs) sum += run;
    Side side{.runs = static_cast<double>(runs.size())};
    side.mean = sum.weight / side.runs;
    side.grain = (sum.weight > 0 ? sum.variance / sum.weight : usual_grain) / side.runs;
    for (const SampleSum& run : runs) {
        side.scatter += (run.weight - side.mean) * (run.weight - side.mean) / std::max(side.runs - 1, 1.0);
        side.least = std::min(side.least, run.weight);
        side.most = std::max(side.most, run.weight);
    }
    return side;
}

template <class Distribution>
double upper_quantile(const Distribution& distribution, double tail) {
    return math::quantile(math::complement(distribution, tail));
}

// Takes counts of samples as Poisson, which errs on the safe side for a periodic timer or a fixed total.
Reach sampling_reach(const Side& before, const Side& after, double risk) {
    // Where the grains differ, a side with few samples understates its own variance. The second sum is the
    // variance if nothing changed.
    const double variance = std::max(before.mean * before.grain + after.mean * after.grain,
                                     before.mean * after.grain + after.mean * before.grain);
    const math::normal_distribution<double, Policy> normal;
    const double critical = upper_quantile(normal, risk / 2);
    // Solves d = k sqrt(steady + d grain), since a slowdown brings variance of its own.
    const double k = critical + upper_quantile(normal, kMissRate);
    const double steady = before.mean * (before.grain + after.grain);
    const double half = k * k * std::max(before.grain, after.grain) / 2;
    return {critical * std::sqrt(variance), half + std::sqrt(half * half + k * k * steady)};
}

// A machine's speed scales a time, and never takes all of it away, as a wide t interval would have it. So
// where every run of one side has over twice what any of the other has, the larger is bounded on a
// logarithmic scale. With fewer runs, code that comes and goes by itself would too often line up so.
double margin_when_apart(const Side& before, const Side& after, double critical) {
    constexpr double kLeastRuns = 4;
    const Side& large = before.mean > after.mean ? before : after;
    const Side& small = before.mean > after.mean ? after : before;
    if (std::min(large.runs, small.runs) < kLeastRuns || large.least <= 2 * small.most) return INFINITY;
    const auto reach = [critical](const Side& side) {
        return critical * std::sqrt(side.scatter / side.runs);
    };
    return -large.mean * std::expm1(-reach(large) / large.mean) + reach(small);
}

// Welch's t. A lone run is taken to scatter like those of the other side.
Reach scatter_reach(const Side& before, const Side& after, double risk) {
    const double one = (before.runs > 1 ? before : after).scatter / before.runs;
    const double other = (after.runs > 1 ? after : before).scatter / after.runs;
    if (one + other == 0) return {};
    const double freedom = std::min(before.runs, after.runs) == 1
                               ? before.runs + after.runs - 2
                               : (one + other) * (one + other) /
                                     (one * one / (before.runs - 1) + other * other / (after.runs - 1));
    const math::students_t_distribution<double, Policy> student(freedom);
    const double error = std::sqrt(one + other);
    const double critical = upper_quantile(student, risk / 2);
    return {std::min(critical * error, margin_when_apart(before, after, critical)),
            (critical + upper_quantile(student, kMissRate)) * error};
}

}  // namespace

Change measure_change(std::span<const SampleSum> runs, const Design& design, double risk) {
    const Side before = side_of(runs.first(design.base_runs), design.base_grain);
    const Side after = side_of(runs.subspan(design.base_runs), design.new_grain);
    // Two exact counts say nothing of their noise.
    if (runs.size() == 2 && before.grain + after.grain == 0) return {before.mean, after.mean};
    // The scatter includes sampling noise, but a few runs can agree by luck.
    const Reach sampling = sampling_reach(before, after, risk);
    const Reach scatter = scatter_reach(before, after, risk);
    return {before.mean, after.mean, std::max(sampling.margin, scatter.margin),
            std::max(sampling.detectable, scatter.detectable)};
}

std::vector<double> share_risk(const std::vector<double>& weights, double risk) {
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    std::vector<double> shares;
    shares.reserve(weights.size());
    for (const double weight : weights)
        shares.push_back(risk / 2 * (1.0 / weights.size() + (sum > 0 ? weight / sum : 0)));
    return shares;
}

}  // namespace sepia::analyzer
