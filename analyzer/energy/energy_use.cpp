#include "analyzer/energy/energy_use.h"

#include <algorithm>
#include <cmath>

#include "common/result/feature_table.h"

namespace sepia::analyzer {

std::vector<result::Energy> energy_rows(const Parts& parts, const result::Part& part, Notes& notes) {
    std::vector<result::Energy> stored;
    try {
        stored = result::read_rows<result::Energy>(part);
    } catch (const Error& error) {
        notes.push_back(warning(std::string("Some energy is left out: ") + error.what()));
    }
    std::vector<result::Energy> rows;
    for (result::Energy row : stored) {
        const Nanoseconds start = part.run.start_realtime + row.start_microseconds * kMicrosecond;
        const Nanoseconds middle = start + row.microseconds * kMicrosecond / 2;
        if (static_cast<size_t>(row.domain) >= result::kEnergyDomains || !parts.range().holds(middle))
            continue;
        row.start_microseconds = parts.since_origin(start) / kMicrosecond;
        rows.push_back(row);
    }
    return rows;
}

void EnergySum::add(const result::Run& run, const std::vector<result::Energy>& rows) {
    Sums& sums = by_host_and_rank_[run.host][run.rank.value_or(0)];
    for (const result::Energy& row : rows) {
        Sum& sum = sums[static_cast<size_t>(row.domain)];
        sum.joules += static_cast<double>(row.microjoules) / 1e6;
        sum.seconds += static_cast<double>(row.microseconds) / 1e6;
        if (row.domain == result::EnergyDomain::package) source_ = row.source;
    }
}

EnergyUse EnergySum::total() const {
    EnergyUse use{.hosts = by_host_and_rank_.size(), .source = source_};
    for (size_t domain = 0; domain < result::kEnergyDomains; ++domain) {
        DomainEnergy total{.seconds = INFINITY};
        for (const auto& [host, ranks] : by_host_and_rank_) {
            Sum longest;
            for (const auto& [rank, sums] : ranks) {
                if (sums[domain].seconds > longest.seconds) longest = sums[domain];
            }
            total.joules += longest.joules;
            total.watts += longest.joules / longest.seconds;
            total.seconds = std::min(total.seconds, longest.seconds);
        }
        // One that missed readings would pass for a share of all the package's energy. Some come once a
        // second.
        constexpr double kLongestReading = 1.1;
        const double due = use.domains.front() ? use.domains.front()->seconds - kLongestReading : 0;
        if (total.joules > 0 && total.seconds > std::max(due, 0.0)) use.domains[domain] = total;
    }
    return use;
}

}  // namespace sepia::analyzer
