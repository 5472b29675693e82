// Writes the part that tests/e2e/made_result.py describes, so that a test of the programs knows every answer.
// Usage: make_result FILE <DESCRIPTION
#include <iostream>
#include <nlohmann/json.hpp>

#include "common/result/chunk.h"
#include "common/result/energy.h"
#include "common/result/part_writer.h"
#include "tests/analyzer/made_part.h"

namespace sepia::test {
namespace {

using nlohmann::json;

result::LabelId add_labels(const json& labels, result::Part& part) {
    result::LabelId id = result::kNoLabel;
    for (const json& label : labels) {
        part.labels.push_back({label[0], label[1], id});
        id = part.labels.size() - 1;
    }
    return id;
}

void add_run(const json& given, result::Part& part) {
    part.run.command = "app";
    part.run.elapsed = given["elapsed"].get<uint64_t>() * kMicrosecond;
    if (!given["rank"].is_null()) part.run.rank = given["rank"].get<uint32_t>();
    part.events.clear();
    for (const json& event : given["events"]) {
        const bool is_time = event.value("time", false);
        part.events.push_back({.name = event["name"],
                               .unit = is_time ? EventUnit::nanoseconds : EventUnit::events,
                               .period = event.value("period", uint64_t{0}),
                               .measures_cpu_time = is_time,
                               .state = event.value("state", result::ThreadState::running),
                               .heap = event.value("heap", result::HeapRole::none)});
    }
    part.processes.clear();
    part.threads.clear();
    for (const json& process : given["processes"]) part.processes.push_back({process[0], process[1]});
    for (const json& thread : given["threads"]) part.threads.push_back({thread[0], thread[1], thread[2]});
}

result::Part described_part(const json& given) {
    analyzer::MadePart made;
    result::Part& part = made.part;
    add_run(given, part);
    for (const json& run : given["samples"]) {
        made.next = {.microseconds = run["at"],
                     .period = run["weight"],
                     .thread = run["thread"],
                     .event = run["event"],
                     .labels = add_labels(run["labels"], part)};
        if (part.events[made.next.event].measures_cpu_time) made.next.cpu_time = made.next.period;
        made.add_frames(run["stack"], run["count"]);
    }
    for (const json& span : given["spans"])
        part.spans.push_back({span[0], add_labels(span[1], part), span[2], span[3], span[4]});
    std::vector<result::Energy> energy;
    for (const json& row : given["energy"]) energy.push_back({row[0], row[1], row[2]});
    if (!energy.empty())
        part.feature_chunks["energy"].push_back(
            {energy.size(), result::encode_chunk<result::Energy>(energy)});
    return part;
}

}  // namespace
}  // namespace sepia::test

int main(int argc, char** argv) {
    try {
        if (argc != 2) throw sepia::Error("usage: make_result FILE <DESCRIPTION");
        sepia::result::write_part(argv[1], sepia::test::described_part(nlohmann::json::parse(std::cin)));
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << "\n";
        return 1;
    }
}
