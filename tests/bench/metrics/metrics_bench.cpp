// Times `report uarch` with all of Intel's files for a CPU, beside merely parsing that JSON. The result
// counts every event that the metrics name. Usage: metrics_bench [PERFMON_DIRECTORY]
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "analyzer/reports/uarch.h"
#include "common/os/files.h"
#include "common/pmu/core_events.h"
#include "common/pmu/model.h"
#include "common/result/part_writer.h"
#include "tests/support/paths.h"

namespace sepia::bench {
namespace {

double least_milliseconds(const std::function<void()>& work) {
    Nanoseconds least = UINT64_MAX;
    for (int round = 0; round < 15; ++round) {
        const Nanoseconds start = os::read_clock(CLOCK_PROCESS_CPUTIME_ID);
        work();
        least = std::min(least, os::read_clock(CLOCK_PROCESS_CPUTIME_ID) - start);
    }
    return 1e3 * to_seconds(least);
}

result::Part counts_of_everything(const pmu::CoreEvents& events, const std::string& core_type) {
    result::Part part{
        .run = {.state = result::State::finalized, .cpu_model = events.cpu().text(), .elapsed = kSecond}};
    for (const pmu::Symbol& symbol : pmu::load_model(events).symbols) {
        if (symbol.kind != pmu::Symbol::Kind::event) continue;
        const auto id = static_cast<result::EventId>(part.events.size());
        part.events.push_back({symbol.name, EventUnit::events, "cpu", core_type, id / 4});
        part.counts.push_back(
            {.event = id, .value = 1000003 + id * 7919, .enabled = kSecond, .running = kSecond / 4});
    }
    return part;
}

void compare(const std::string& directory, const char* model) {
    const pmu::CpuModel cpu = pmu::parse_cpu_model(model).value_or(pmu::CpuModel{});
    const std::string core_type = pmu::core_types(cpu).front();
    const pmu::CoreEvents events(cpu, core_type, directory);
    const os::TemporaryDirectory scratch;
    result::write_part(scratch / "result.db", counts_of_everything(events, core_type));

    const double parsing = least_milliseconds([&] {
        for (const std::string& path : {events.perfmon_files().events, events.perfmon_files().metrics}) {
            if (nlohmann::json::parse(os::read_file(path).value_or("")).empty())
                throw Error(path + " is empty");
        }
    });
    const double reporting = least_milliseconds([&] {
        analyzer::Output output;
        analyzer::render(analyzer::uarch_report(analyzer::Parts(scratch.path()), {}, {directory}),
                         analyzer::Format::text, output);
    });
    fmt::print("{:<20} {:>8.1f} ms {:>8.1f} ms {:>6.2f}\n", model, parsing, reporting, reporting / parsing);
}

}  // namespace
}  // namespace sepia::bench

int main(int argc, char** argv) try {
    const std::string directory = argc > 1 ? argv[1] : sepia::test::shared_data_directory() + "/perfmon";
    fmt::print("{:<20} {:>11} {:>11} {:>6}\n", "CPU", "JSON alone", "Report", "Ratio");
    for (const char* model :
         {"GenuineIntel-6-5E", "GenuineIntel-6-55-4", "GenuineIntel-6-6A", "GenuineIntel-6-8F",
          "GenuineIntel-6-97", "GenuineIntel-6-AD", "GenuineIntel-6-AF"}) {
        sepia::bench::compare(directory, model);
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "metrics_bench: %s\n", error.what());
    return 1;
}
