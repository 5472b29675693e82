#include "analyzer/html/page_uarch.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "analyzer/html/payload.h"
#include "analyzer/html/sheets.h"
#include "analyzer/metrics/core_metrics.h"
#include "analyzer/reports/uarch.h"
#include "common/pmu/perfmon_map.h"

namespace sepia::analyzer {
namespace {

constexpr uint64_t kSlices = 20;

using Tallies = std::vector<Tally>;

void add(const Tallies& more, Tallies& sum) {
    for (size_t index = 0; index < sum.size(); ++index) {
        if (sum[index].count) *sum[index].count += more[index].count.value_or(0);
        sum[index].error = std::hypot(sum[index].error, more[index].error);
        sum[index].samples += more[index].samples;
    }
}

std::span<const pmu::Metric> tree_of(const CoreMetrics& core) {
    const std::vector<pmu::Metric>& metrics = core.model().metrics;
    return {metrics.begin(), std::find_if(metrics.begin(), metrics.end(),
                                          [](const auto& metric) { return metric.level == 0; })};
}

std::string values_json(const std::deque<CoreMetrics>& cores, const Tallies& tallies) {
    return json_array(cores, [&tallies](const CoreMetrics& core) {
        const Breakdown breakdown = core.evaluate(tallies, false);
        return json_array(
            std::span(breakdown.values).first(tree_of(core).size()), [&](const MetricValue& value) {
                if (!value.value || !std::isfinite(*value.value)) return std::string("null");
                const bool on_path = std::count(breakdown.bottleneck.begin(), breakdown.bottleneck.end(),
                                                &value - breakdown.values.data()) != 0;
                return fmt::format(R"([{:.1f},{},"{}"])", *value.value, value.doubt != Doubt::none,
                                   on_path                 ? "bottleneck"
                                   : value.above_threshold ? "high"
                                                           : "");
            });
    });
}

// By the first slice, and then by the number of further ones.
std::string ranges_json(const Parts& parts, const Query& selection, uint64_t width,
                        const std::deque<CoreMetrics>& cores) {
    std::vector<Tallies> slices;
    for (uint64_t slice = 0; slice < kSlices; ++slice) {
        Query query = selection;
        query.time = {std::min(selection.time.to, selection.time.from + slice * width),
                      std::min(selection.time.to, selection.time.from + (slice + 1) * width)};
        slices.push_back(totals_of(tally_events(parts, query)));
    }
    return json_array(slices, [&](const Tallies& first) {
        Tallies sum = first;
        return json_array(std::span(slices).subspan(&first - slices.data()), [&](const Tallies& last) {
            if (&last != &first) add(last, sum);
            return values_json(cores, sum);
        });
    });
}

}  // namespace

std::string uarch_json(const Parts& parts, const Request& request, const Perfmon& perfmon, TimeRange extent,
                       Report& summary) {
    size_t hardware_events = 0;
    parts.for_each([&hardware_events](const result::Part& part) {
        const auto counts_hardware = [](const result::Event& event) {
            return !event.core_type.empty() && !event.measures_cpu_time;
        };
        hardware_events += std::count_if(part.events.begin(), part.events.end(), counts_hardware);
    });
    if (hardware_events == 0) return "null";
    const EventTable table = tally_events(parts, request.query);
    std::deque<CoreMetrics> cores;
    for (const std::string& type : core_types_in(table))
        cores.emplace_back(table, type, pmu::perfmon_directory(perfmon.directory));
    const auto has_values = [totals = totals_of(table)](const CoreMetrics& core) {
        const std::vector<MetricValue> values = core.evaluate(totals, false).values;
        return std::any_of(values.begin(), values.end(),
                           [](const MetricValue& value) { return value.value.has_value(); });
    };
    if (std::none_of(cores.begin(), cores.end(), has_values)) return "null";

    Report rest = uarch_report(parts, request, perfmon);
    copy_advice(rest, summary);
    std::erase_if(rest.sections,
                  [](const Section& section) { return section.table && section.table->key == kMainTable; });
    const auto core_json = [](const CoreMetrics& core) {
        const auto metric_json = [](const pmu::Metric& metric) {
            return fmt::format("[{},{},{}]", json_name(metric.name), metric.level,
                               json_name(metric.description));
        };
        return fmt::format(R"({{"type":{},"metrics":{}}})", json_name(core.core_type()),
                           json_array(tree_of(core), metric_json));
    };
    const uint64_t width = (extent.to - extent.from) / kSlices + 1;
    return fmt::format(R"({{"cores":{},"whole":{},"sliceMicroseconds":{},"ranges":{},"sheet":{}}})",
                       json_array(cores, core_json), values_json(cores, totals_of(table)), width,
                       table.rows.empty() ? "[]" : ranges_json(parts, request.query, width, cores),
                       sheet_json(rest));
}

}  // namespace sepia::analyzer
