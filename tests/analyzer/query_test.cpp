#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <set>

#include "analyzer/query/branches.h"
#include "analyzer/query/totals.h"
#include "tests/analyzer/made_part.h"
#include "tests/support/error_of.h"

namespace sepia::analyzer {
namespace {

using Weights = std::map<std::string, uint64_t>;
using test::error_of;

// Milliseconds by name.
Weights weigh(const Parts& parts, Query query, Amount FrameTotal::*which = &FrameTotal::self) {
    if (query.keys.empty()) query.keys = {Key::function};
    const Profile profile = run_query(parts, query);
    Weights weights;
    for (const FrameTotal& row : frame_totals(profile, profile.series.front())) {
        if ((row.*which).weight == 0) continue;
        const std::string label = frame_label(profile, row.frame);
        EXPECT_TRUE(weights.emplace(label, (row.*which).weight / kMillisecond).second)
            << label << " is there twice";
    }
    return weights;
}

Query filtered(const std::vector<std::string>& filters) {
    Query query{.keys = {Key::function}};
    for (const std::string& filter : filters) query.filters.push_back(parse_filter(filter));
    return query;
}

uint64_t kept(const MadePart& made, const std::vector<std::string>& filters) {
    return run_query(made.parts(), filtered(filters)).series.front().selected.samples;
}

TEST(Query, WeighsByTimeAndNotByCount) {
    MadePart made;
    made.add("main short", 10);
    made.next.cpu_time = 50 * kMillisecond;
    made.add("main long", 1);
    EXPECT_EQ(weigh(made.parts(), {}), (Weights{{"short", 10}, {"long", 50}}));
    EXPECT_EQ(run_query(made.parts(), {.weight = Weight::samples}).series.front().selected.weight, 11);
}

TEST(Query, GroupsByEachKey) {
    const Parts parts = sixty_thirty_ten().parts();
    EXPECT_EQ(weigh(parts, {.keys = {Key::module}}), (Weights{{"app", 900}, {"libc.so.6", 100}}));
    EXPECT_EQ(weigh(parts, {.keys = {Key::module}}, &FrameTotal::total),
              (Weights{{"app", 1000}, {"libc.so.6", 100}}));
    EXPECT_EQ(weigh(parts, {.keys = {Key::thread}}),
              (Weights{{"app (tid 10)", 900}, {"worker (tid 11)", 100}}));
    EXPECT_EQ(weigh(parts, {.keys = {Key::process}}), (Weights{{"app (pid 10)", 1000}}));
    EXPECT_EQ(weigh(parts, {.keys = {Key::cpu}}), (Weights{{"CPU 0", 900}, {"CPU 1", 100}}));
}

TEST(Query, KeepsGroupsApartThatShareAStack) {
    MadePart made;
    made.add("main f f", 3);
    made.next.thread = 1;
    result::add_samples(made.part, std::vector(2, made.next));
    const Profile profile =
        run_query(made.parts(), {.keys = {Key::thread, Key::function}, .callers = Callers::merged});
    std::string walked;
    walk_top_down(profile, profile.series.front(), [&](const Branch& branch) {
        walked += frame_label(profile, branch.frame) + " " + std::to_string(branch.total.samples) + "; ";
        return Next::descend;
    });
    EXPECT_EQ(walked, "app (tid 10) 3; main 3; f 3; worker (tid 11) 2; main 2; f 2; ");
}

TEST(Query, KeepsOverloadsAndNamesakesApart) {
    MadePart made;
    made.add("f(int)", 1);
    made.add("f(double)", 2);
    made.add("g(int)", 3);
    made.add("local(1)", 4);
    made.add("local(2)", 5);
    made.part.files = {{}, {"/a/x.c"}, {"/b/y.c"}};
    made.part.functions[3] = {0, "local", "local", 1};
    made.part.functions[4] = {0, "local", "local", 2};
    EXPECT_EQ(weigh(made.parts(), {}),
              (Weights{{"f(int)", 1}, {"f(double)", 2}, {"g", 3}, {"local [x.c]", 4}, {"local [y.c]", 5}}));
}

TEST(Query, ShowsInlinedFunctionsOrChargesTheirCallers) {
    MadePart made;
    made.inline_into("outer", "inner");
    made.add("main outer", 7);
    made.add("main outer callee", 2);
    const Parts parts = made.parts();
    EXPECT_EQ(weigh(parts, {}), (Weights{{"inner", 7}, {"callee", 2}}));
    EXPECT_EQ(weigh(parts, {}, &FrameTotal::total),
              (Weights{{"main", 9}, {"outer", 9}, {"inner", 9}, {"callee", 2}}));
    EXPECT_EQ(weigh(parts, {.inlined = false}), (Weights{{"outer", 7}, {"callee", 2}}));
    EXPECT_EQ(weigh(parts, {.keys = {Key::source_line}}),
              (Weights{{"/src/inner.h:5", 7}, {"[no source]", 2}}));
    EXPECT_EQ(weigh(parts, {.keys = {Key::source_line}, .inlined = false}).at("/src/outer.c:20"), 7);
    EXPECT_EQ(kept(made, {"source-line=inner.h:5"}), 7);
    EXPECT_EQ(kept(made, {"source-file=src/*.h"}), 7);
    EXPECT_EQ(kept(made, {"function=outer"}), 0);
    EXPECT_EQ(kept(made, {"stack=inner"}), 9);
}

TEST(Query, MatchesPartsByModuleIdentityAndName) {
    MadePart one;
    one.add("main f", 1);
    MadePart other;
    other.add("g", 2);
    other.add("main f", 4);
    other.part.modules[0].path = "/elsewhere/app";
    EXPECT_EQ(weigh(Parts("r", {one.part, other.part}), {}), (Weights{{"f", 5}, {"g", 2}}));
    other.part.modules[0] = {.name = "app", .path = "/bin/app", .build_id = "bb"};
    EXPECT_EQ(weigh(Parts("r", {one.part, other.part}), {.keys = {Key::module}}),
              (Weights{{"app (aa)", 1}, {"app (bb)", 6}}));
}

TEST(Filters, OnOneKeyAreAlternativesAndOnSeveralMustAllHold) {
    const MadePart made = sixty_thirty_ten();
    EXPECT_EQ(kept(made, {"module=libc*"}), 100);
    EXPECT_EQ(kept(made, {"module!=/lib/*"}), 900);
    EXPECT_EQ(kept(made, {"stack=a", "stack=work"}), 700);
    EXPECT_EQ(kept(made, {"stack=main", "stack!=a"}), 300);
    EXPECT_EQ(kept(made, {"stack=a", "thread=worker"}), 0);
    EXPECT_EQ(kept(made, {"thread=11", "process=app", "cpu=1"}), 100);
    EXPECT_EQ(kept(made, {"process=10", "cpu!=1"}), 900);
}

TEST(Filters, TakeNamesWithGlobCharactersLiterallyToo) {
    MadePart made;
    made.add("operator[](int)", 1);
    made.add("f<char[3]>(char*)", 2);
    made.add("operator!=(A)", 4);
    EXPECT_EQ(kept(made, {"function=operator[]"}), 1);
    EXPECT_EQ(kept(made, {"function=f<char[3]>(char*)"}), 2);
    EXPECT_EQ(kept(made, {"function=operator!="}), 4);
}

TEST(Filters, SayWhenTheyMatchNothing) {
    const Parts parts = sixty_thirty_ten().parts();
    EXPECT_TRUE(run_query(parts, filtered({"function=spin"})).warnings.empty());
    EXPECT_PRED2(contains, run_query(parts, filtered({"module!=libz*"})).warnings.at(0).text,
                 "no sample matches 'libz*'");
    EXPECT_PRED2(contains, run_query(parts, filtered({"cpu=0", "thread=11"})).warnings.at(0).text,
                 "all of the filters");
    EXPECT_PRED2(contains, run_query(parts, {.time = parse_time_range("5:")}).warnings.at(0).text,
                 "took 1.000 s");
}

TEST(TimeRange, HoldsItsStartButNotItsEnd) {
    const Parts parts = sixty_thirty_ten().parts();
    EXPECT_EQ(weigh(parts, {.time = parse_time_range("0.85:0.91")}), (Weights{{"spin", 50}, {"c_copy", 10}}));
    EXPECT_EQ(weigh(parts, {.time = parse_time_range(":0.9")}), (Weights{{"spin", 900}}));
    EXPECT_EQ(weigh(parts, {.time = parse_time_range("0.9:")}), (Weights{{"c_copy", 100}}));
}

// 10 ms running; then 300 ms blocked on a lock, 200 in a sleep, and 40 runnable.
MadePart waiting() {
    MadePart made;
    made.add("main spin", 10);
    made.part.events.push_back(
        {.name = "blocked", .unit = EventUnit::nanoseconds, .state = result::ThreadState::blocked});
    made.part.events.push_back(
        {.name = "runnable", .unit = EventUnit::nanoseconds, .state = result::ThreadState::runnable});
    made.part.labels = {{}, {"wait", "lock"}, {"prev_state", "S", 1}, {"wait", "sleep"}, {"cpu", "7", 3}};
    made.next = {.period = 100 * kMillisecond, .event = 1, .labels = 2};
    made.add("main take", 3);
    made.next.labels = 4;
    made.add("main nap", 2);
    made.next = {.period = 40 * kMillisecond, .event = 2};
    made.add("main spin", 1);
    return made;
}

TEST(Weight, WaitIsTheTimeBlockedAndWallIsAllTime) {
    const Parts parts = waiting().parts();
    EXPECT_EQ(weigh(parts, {}), (Weights{{"spin", 10}}));
    EXPECT_EQ(weigh(parts, {.weight = Weight::wait}), (Weights{{"take", 300}, {"nap", 200}}));
    EXPECT_EQ(weigh(parts, {.weight = Weight::wall}), (Weights{{"take", 300}, {"nap", 200}, {"spin", 50}}));
    EXPECT_PRED2(contains, error_of([] { run_query(sixty_thirty_ten().parts(), {.weight = Weight::wall}); }),
                 "collect threading");
}

TEST(Labels, AreKeysToGroupBy) {
    Query query{.weight = Weight::wall};
    add_keys("Wait,field:cpu", query);
    EXPECT_EQ(weigh(waiting().parts(), query), (Weights{{"Wait=lock, cpu=[none]", 300},
                                                        {"Wait=sleep, cpu=7", 200},
                                                        {"Wait=[none], cpu=[none]", 50}}));
}

TEST(Labels, FiltersOnOneAreAlternativesAndOnTwoMustBothHold) {
    const auto kept_by = [](const std::vector<std::string>& filters) {
        Query query = filtered(filters);
        query.weight = Weight::wall;
        return weigh(waiting().parts(), query);
    };
    EXPECT_EQ(kept_by({"wait=lock", "wait=sleep"}), (Weights{{"take", 300}, {"nap", 200}}));
    EXPECT_EQ(kept_by({"wait=*", "prev-state=S"}), (Weights{{"take", 300}}));
    EXPECT_EQ(kept_by({"wait!=lock"}), (Weights{{"nap", 200}, {"spin", 50}}));
    EXPECT_EQ(kept_by({"wait=[none]"}), (Weights{{"spin", 50}}));
}

TEST(Mistakes, GetTheirFix) {
    Query misspelt;
    add_keys("thread,modul", misspelt);
    EXPECT_PRED2(contains, error_of([&] { run_query(MadePart().parts(), misspelt); }),
                 "Did you mean 'module'");
    EXPECT_PRED2(contains, error_of([] { parse_filter("spin"); }), "KEY=VALUE");
    EXPECT_PRED2(contains, error_of([] { parse_time_range("2:1"); }), "less than");
    for (const char* typed : {"1", "a:b", "-1:2", "1:2:3", "nan:"}) {
        EXPECT_PRED2(contains, error_of([typed] { parse_time_range(typed); }), "FROM:TO");
    }
    EXPECT_PRED2(contains, error_of([] { run_query(MadePart().parts(), {.event = "cpu-clok"}); }),
                 "'cpu-clock'");
}

TEST(Events, OfTwoCoreTypesAddUpOnlyAsTime) {
    MadePart made;
    made.part.events = {{.name = "cycles", .core_type = "core", .period = 5, .measures_cpu_time = true},
                        {.name = "cycles", .core_type = "atom", .period = 5, .measures_cpu_time = true}};
    made.add("f", 3);
    made.next.event = 1;
    made.add("f", 4);
    EXPECT_EQ(weigh(made.parts(), {}).at("f"), 7);

    for (result::Event& event : made.part.events) event.measures_cpu_time = false;
    EXPECT_EQ(weigh(made.parts(), {}).at("f"), 3);
    EXPECT_PRED2(contains, run_query(made.parts(), {}).warnings.at(0).text, "--event atom/cycles");
    EXPECT_EQ(weigh(made.parts(), {.event = "ATOM/cycles"}).at("f"), 4);
    EXPECT_EQ(run_query(made.parts(), {.every_event = true}).series.at(1).selected.samples, 4);
}

// Milliseconds by path, "a b c ".
Weights paths_of(const Profile& profile, decltype(walk_top_down) walk) {
    Weights weights;
    std::vector<std::string> path{""};
    walk(profile, profile.series.front(), [&](const Branch& branch) {
        path.resize(branch.depth + 1);
        path.push_back(path.back() + frame_label(profile, branch.frame) + " ");
        weights[path.back()] += branch.total.weight / kMillisecond;
        return Next::descend;
    });
    return weights;
}

TEST(Sums, AgreeWithCountingEachStackByHand) {
    EXPECT_TRUE(rc::check([] {
        using rc::gen::container;
        const auto frame = rc::gen::element<std::string>("a", "b", "c", "d");
        const auto stack = rc::gen::resize(8, rc::gen::nonEmpty(container<std::vector<std::string>>(frame)));
        MadePart made;
        Weights self, total, top_down, bottom_up;
        for (const auto& frames :
             *rc::gen::resize(30, container<std::vector<std::vector<std::string>>>(stack))) {
            made.next.thread ^= 1;
            made.add_frames(frames, 1);
            ++self[frames.back()];
            for (const std::string& name : std::set(frames.begin(), frames.end())) ++total[name];
            std::string down, up;
            for (size_t index = 0; index < frames.size(); ++index) {
                ++top_down[down += frames[index] + " "];
                ++bottom_up[up += frames[frames.size() - 1 - index] + " "];
            }
        }
        for (const Callers callers : {Callers::all, Callers::merged}) {
            RC_ASSERT(weigh(made.parts(), {.callers = callers}) == self);
            RC_ASSERT(weigh(made.parts(), {.callers = callers}, &FrameTotal::total) == total);
        }
        RC_ASSERT(weigh(made.parts(), {.callers = Callers::none}) == self);
        const Profile profile = run_query(made.parts(), {.keys = {Key::function}});
        const Profile by_thread = run_query(made.parts(), {.keys = {Key::thread, Key::function}});
        Weights summed;
        for (const FrameTotal& row : frame_totals(by_thread, by_thread.series.front())) {
            summed[frame_label(by_thread, row.frame)] += row.total.weight / kMillisecond;
        }
        RC_ASSERT(summed == total);
        RC_ASSERT(paths_of(profile, walk_top_down) == top_down);
        RC_ASSERT(paths_of(profile, walk_bottom_up) == bottom_up);
    }));
}

}  // namespace
}  // namespace sepia::analyzer
