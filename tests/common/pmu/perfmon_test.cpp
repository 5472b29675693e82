// Intel's own files as the judge of the readers, of the built-in tables, and of libpfm4's encodings.
#include <set>

#include "common/pmu/libpfm.h"
#include "common/pmu/model.h"
#include "common/pmu/perfmon_json.h"
#include "common/text/split.h"
#include "tests/common/pmu/mock_machine.h"
#include "tests/common/pmu/perfmon_data.h"

namespace sepia::pmu {
namespace {

using Perfmon = test::WithPerfmonData;
using Names = std::vector<std::string>;

size_t occurrences(const std::string& path, std::string_view word) {
    const std::string text = os::read_file(path).value();
    size_t count = 0;
    for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
    return count;
}

std::vector<Definition> listed_events(const CoreEvents& events) {
    Names problems;
    std::vector<Definition> listed = read_perfmon_events(events.perfmon_files().events, problems);
    EXPECT_EQ(listed.size(), occurrences(events.perfmon_files().events, "\"EventName\""));
    return listed;
}

TEST_P(Perfmon, EveryFormulaParsesAndEveryCoreEventInItEncodes) {
    const CoreEvents events = with_perfmon();
    if (events.perfmon_files().metrics.empty()) GTEST_SKIP() << "Intel has no metric file for this core";
    const Model model = load_model(events);
    EXPECT_EQ(model.problems, Names{});

    const Catalog catalog(Machine{cpu(), "", {{"cpu", GetParam().core_type, 4, {}}}}, directory());
    Names problems;
    const auto sources = read_perfmon_metrics(model.metric_file, problems);
    EXPECT_EQ(sources.size(), occurrences(model.metric_file, "\"MetricName\""));
    for (const PerfmonMetric& source : sources) {
        ASSERT_NE(model.find(source.name), nullptr) << source.name;
        EXPECT_EQ(std::max(model.find(source.name)->level, 1U), source.level) << source.name;
        for (const auto& [alias, name] : source.events) {
            if (name.starts_with("UNC_") || name.starts_with("FREERUN_") || name == "TSC") continue;
            const auto event = catalog.resolve_on(catalog.machine().cores[0], name);
            EXPECT_TRUE(event && event->registers) << name;
        }
    }
}

TEST_P(Perfmon, BuiltInEventsHaveIntelsCodes) {
    const CoreEvents ours = built_in();
    size_t compared = 0;
    for (const Definition& theirs : listed_events(with_perfmon())) {
        const auto event = ours.find(text::lower_case(theirs.name));
        if (!event) continue;
        EXPECT_EQ(event->config, theirs.config) << theirs.name;
        ++compared;
    }
    EXPECT_GE(compared, 15);
}

// They decide where raw codes and libpfm4's events go.
TEST_P(Perfmon, BuiltInConstraintsAllowNoCounterThatIntelForbids) {
    const BuiltinCore core(cpu(), GetParam().core_type);
    const uint32_t present = (1U << core.general_counters()) - 1;
    for (const Definition& event : listed_events(with_perfmon())) {
        if (event.name == "INST_RETIRED.TOTAL_CYCLES_PS") continue;  // Restricted only under PEBS.
        const uint32_t allowed = core.allowed_counters(event.config) & present;
        EXPECT_EQ(allowed & ~event.general_counters, 0) << event.name;
        EXPECT_NE(allowed, 0) << event.name;
    }
}

// Where libpfm4 4.13 departs from Intel's lists.
std::set<std::string> explained_exceptions(std::string_view pmu) {
    // It compares unit mask 1 with the threshold, where Intel has 2.
    if (pmu == "skl" || pmu == "skx") return {"UOPS_RETIRED.STALL_CYCLES", "UOPS_RETIRED.TOTAL_CYCLES"};
    // It has select 0 for 0xa4, and the branch event's 0xc4 for 0xd4.
    if (pmu == "icx") return {"TOPDOWN.BACKEND_BOUND_SLOTS", "MEM_LOAD_MISC_RETIRED.UC"};
    return {// Unit mask 1, for the architectural 0
            "INST_RETIRED.ANY",
            // Select 0, as for a fixed counter, for 0xa4
            "TOPDOWN.BACKEND_BOUND_SLOTS", "TOPDOWN.BAD_SPEC_SLOTS", "TOPDOWN.BR_MISPREDICT_SLOTS",
            "TOPDOWN.MEMORY_BOUND_SLOTS",
            // The front-end register's value is in the unit mask.
            "INT_MISC.UNKNOWN_BRANCH_CYCLES", "UOPS_RETIRED.MS",
            // No counter mask of 1
            "ARITH.IDIV_ACTIVE", "ARITH.INT_DIVIDER_ACTIVE",
            // The same code, with a value for an extra register that it does not use
            "EXE.AMX_BUSY",
            // Unit mask 3, for 2
            "MEM_TRANS_RETIRED.STORE_SAMPLE"};
}

TEST_P(Perfmon, EncodingsAgreeWithLibpfm4) {
    if (*GetParam().libpfm == '\0') GTEST_SKIP() << "libpfm4 4.13 does not know this core";
    setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
    const Libpfm libpfm;
    size_t agreed = 0;
    std::set<std::string> exceptions;
    for (const Definition& ours : listed_events(with_perfmon())) {
        const auto theirs = libpfm.find(GetParam().libpfm, ours.name);
        if (!theirs) continue;
        if (theirs->config == ours.config && theirs->extra == ours.extra) {
            ++agreed;
            continue;
        }
        exceptions.insert(ours.name);
        // Users still get Intel's code, since the built-in events come before libpfm4's.
        const Definition given = built_in().find(text::lower_case(ours.name)).value_or(*theirs);
        EXPECT_EQ(given.config, ours.config) << ours.name;
    }
    EXPECT_GE(agreed, 200);
    EXPECT_EQ(exceptions, explained_exceptions(GetParam().libpfm));
}

INSTANTIATE_TEST_SUITE_P(, Perfmon, testing::ValuesIn(test::kPerfmonCores),
                         testing::PrintToStringParamName());

TEST(BuiltInAmdEvents, HaveLibpfm4sCodes) {
    setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
    const CoreEvents zen4(parse_cpu_model("AuthenticAMD-25-11").value(), "core", "");
    const std::pair<const char*, const char*> same[] = {
        {"ls_not_halted_cyc", "CYCLES_NOT_IN_HALT"},
        {"ex_ret_ops", "RETIRED_OPS"},
        {"ex_ret_ucode_ops", "RETIRED_UCODE_OPS"},
        {"resyncs_or_nc_redirects", "RESYNCS"},
        {"de_no_dispatch_per_slot.no_ops_from_frontend", "DISPATCH_STALLS_1.FE_NO_OPS"},
        {"de_no_dispatch_per_slot.backend_stalls", "DISPATCH_STALLS_1.BE_STALLS"},
        {"de_no_dispatch_per_slot.smt_contention", "DISPATCH_STALLS_1.SMT_CONTENTION"},
    };
    for (const auto& [ours, theirs] : same) {
        EXPECT_EQ(zen4.find(ours).value().config,
                  Libpfm().find("amd64_fam19h_zen4", theirs).value_or(Definition{}).config)
            << ours;
    }
}

}  // namespace
}  // namespace sepia::pmu
