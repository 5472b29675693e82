// Tells a change from noise: that of sampling, and that from one run to the next.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace sepia::analyzer {

// The samples of one thing in one run.
struct SampleSum {
    double weight = 0;
    double variance = 0;  // Of `weight`, from sampling: the sum of the squares of the samples' weights.

    SampleSum& operator+=(const SampleSum& other) {
        weight += other.weight;
        variance += other.variance;
        return *this;
    }
};

// What all comparisons of two sides share.
struct Design {
    size_t base_runs = 0;
    // What a sample typically weighs, for a thing that has none on that side.
    double base_grain = 0;
    double new_grain = 0;
};

// Of the mean run of each side.
struct Change {
    double before = 0;
    double after = 0;
    double margin = INFINITY;      // Half the width of the difference's confidence interval.
    double detectable = INFINITY;  // A difference that would be found nine times in ten.

    double difference() const { return after - before; }
    bool is_significant() const { return std::abs(difference()) > margin; }
    // Not finite where the base has nothing.
    double percent(double amount) const { return 100 * amount / before; }
};

// `runs` has the base's first. `risk` is the chance that the interval misses the true difference.
Change measure_change(std::span<const SampleSum> runs, const Design& design, double risk);

// Divides `risk` among things of these weights, as in a weighted Bonferroni correction: half of it evenly,
// and half by weight, so that a long tail of cold functions does not hide a change in a hot one.
std::vector<double> share_risk(const std::vector<double>& weights, double risk);

}  // namespace sepia::analyzer
