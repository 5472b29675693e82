// The short way to a table of functions must agree with the call tree, which shares none of its adding.
#include "analyzer/query/stored_totals.h"

#include <gtest/gtest.h>

#include <random>

#include "analyzer/reports/hotspots.h"
#include "common/finalize/totals.h"
#include "tests/analyzer/made_part.h"

namespace sepia::analyzer {
namespace {

// Few functions, so that they recurse, inline each other and inline themselves. Some samples come late.
result::Part tangled_part(std::mt19937& random) {
    MadePart made;
    for (int function = 0; function < 12; ++function) made.location("f" + std::to_string(function));
    result::Part& part = made.part;
    for (int place = 0; place < 30; ++place) {
        result::Location location = part.locations[random() % 12];
        for (result::FunctionId function = location.function; random() % 3 != 0; function = random() % 12) {
            part.source_frames.push_back({function, result::kNoFile, 1, location.source});
            location.source = part.source_frames.size() - 1;
        }
        part.locations.push_back(location);
    }
    const auto any_stack = [&] {
        const auto id = static_cast<result::StackId>(random() % part.stacks.size());
        return id < result::kStackRoots ? id % 2 : id;
    };
    const auto any_location = [&] {
        return static_cast<result::LocationId>(random() % part.locations.size());
    };
    while (part.stacks.size() < 200) part.stacks.push_back({any_stack(), any_location()});
    for (uint64_t chunk = 0; chunk < 50; ++chunk) {
        std::vector<result::Sample> samples;
        for (uint64_t row = 0; row < 20; ++row) {
            const uint64_t time = random() % 100 == 0 ? random() % 1000 : chunk * 20 + row;
            samples.push_back({time, 1, 1 + random() % 1000, 0, 0, 0, any_stack(), any_location()});
        }
        result::add_samples(part, samples);
    }
    return part;
}

std::string hotspots_json(const result::Part& part, TimeRange time) {
    Request request{.format = Format::json};
    request.query.time = time;
    return rendered(hotspots_report, Parts("r", {part}), request);
}

TEST(StoredTotals, GiveWhatTheCallTreeGivesForAnyRangeOfTime) {
    std::mt19937 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
    for (int round = 0; round < 40; ++round) {
        const result::Part plain = tangled_part(random);
        result::Part totalled = plain;
        totalled.function_totals = finalize::add_up(plain).functions;
        const uint64_t from = random() % (round % 2 == 0 ? 100 : 900);
        const TimeRange time = round == 0 ? TimeRange() : TimeRange{from, from + 10 + random() % 1000};
        ASSERT_TRUE(stored_totals(Parts("r", {totalled}), {.keys = {Key::function}, .time = time}));
        ASSERT_EQ(hotspots_json(totalled, time), hotspots_json(plain, time)) << time.from << ":" << time.to;
    }
}

}  // namespace
}  // namespace sepia::analyzer
