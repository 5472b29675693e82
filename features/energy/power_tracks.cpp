#include "features/energy/power_tracks.h"

#include <algorithm>
#include <map>

#include "analyzer/energy/energy_use.h"

namespace sepia::features {
namespace {

// By EnergyDomain.
constexpr const char* kPowerNames[] = {"Package power", "Core power", "DRAM power"};

// Readings that follow each other may be this far apart, since their times are rounded.
constexpr uint64_t kRoundingMicroseconds = 2;

std::vector<analyzer::CounterPoint> power_points(const std::vector<result::Energy>& rows, size_t domain) {
    std::vector<analyzer::CounterPoint> points;
    for (const result::Energy& row : rows) {
        if (static_cast<size_t>(row.domain) != domain || row.microseconds == 0) continue;
        if (!points.empty() && points.back().microseconds + kRoundingMicroseconds >= row.start_microseconds)
            points.pop_back();
        points.push_back({row.start_microseconds,
                          static_cast<double>(row.microjoules) / static_cast<double>(row.microseconds)});
        points.push_back({row.start_microseconds + row.microseconds});
    }
    return points;
}

}  // namespace

std::vector<analyzer::CounterTrack> power_tracks(const analyzer::Parts& parts,
                                                 const analyzer::Query& /*query*/) {
    // The ranks of a host read the same counters, so the one with the most readings stands for all.
    std::map<std::string, std::vector<result::Energy>> by_host;
    parts.for_each([&](const result::Part& part) {
        Notes in_summary;
        std::vector<result::Energy> rows = analyzer::energy_rows(parts, part, in_summary);
        std::vector<result::Energy>& kept = by_host[part.run.host];
        if (rows.size() > kept.size()) kept = std::move(rows);
    });
    std::vector<analyzer::CounterTrack> tracks;
    for (const auto& [host, rows] : by_host) {
        for (size_t domain = 0; domain < result::kEnergyDomains; ++domain) {
            analyzer::CounterTrack track{kPowerNames[domain] + (by_host.size() > 1 ? " of " + host : ""),
                                         analyzer::CounterUnit::watts, power_points(rows, domain)};
            if (std::ranges::any_of(track.points, [](const auto& point) { return point.value > 0.0; }))
                tracks.push_back(std::move(track));
        }
    }
    return tracks;
}

}  // namespace sepia::features
