// Puts a bottleneck into plain words, by the rules of data/advice.rules.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/metrics/core_metrics.h"
#include "common/pmu/data_file.h"

namespace sepia::analyzer {

struct Advice {
    std::string bottleneck;  // "Backend_Bound > Memory_Bound"
    std::string meaning;
    std::vector<std::string> figures;
    std::string remedy;
};

class Advisor {
public:
    Advisor();

    // Nothing where the counts support no bottleneck.
    std::optional<Advice> advise(const pmu::Model& model, const Breakdown& breakdown) const;

private:
    std::vector<pmu::Section> rules_;
};

// "35.7%" or "1.25", with a '?' where it is in doubt; or "not measured".
std::string value_text(const pmu::Metric& metric, const MetricValue& value);

}  // namespace sepia::analyzer
