#include <fmt/format.h>
#include <gtest/gtest.h>

#include "tests/common/finalize/named_part.h"
#include "tests/support/error_of.h"

namespace sepia::finalize {
namespace {

using result::ModuleKind;
using Names = std::vector<std::string>;

class Finalizing : public testing::Test, public test::NamedPart {
protected:
    // Leaves the stripped "app", and "files/deep/whole". Programs differ only in the function's name.
    uint64_t build(const std::string& function, const std::string& options = "") {
        write("a.c", fmt::format("static int {0}(void) {{ return 1; }}\nint main(void) {{ return {0}(); }}",
                                 function));
        run("mkdir -p files/deep && gcc -g a.c -o files/deep/whole " + options +
            " && strip files/deep/whole -o app");
        return address("files/deep/whole", function);
    }

    const Names named_{"work | work a.c:1"};
};

TEST_F(Finalizing, RenumbersOnlyWhatItMust) {
    const uint64_t work = build("work");
    const uint64_t main = address("files/deep/whole", "main");
    run("strip -g files/deep/whole -o named && cp files/deep/whole lines");
    Namer namer({});
    const auto with_lines = namer.add_source({.path = *this / "lines", .image = image("lines")});
    const auto without = namer.add_source({.path = *this / "named", .image = image("named")});
    store(namer, {namer.locate(with_lines, work + 1), namer.locate(without, main),
                  namer.locate(without, work), namer.locate(with_lines, main + 1)});
    const result::Part before = result::read_part(part_path());
    const result::Part after = finalized(namer);
    EXPECT_EQ(test::spell(after), (Names{"work | work a.c:1", "main", "work", "main | main a.c:2"}));
    EXPECT_EQ(after.functions.size(), 4U);
    EXPECT_EQ(after.locations[1].function, before.locations[1].function);

    // As by a second process, which had read the part before the first had finalized it.
    result::rewrite_symbols(before, {}, {}, std::span<const result::FunctionId>());
    EXPECT_EQ(result::read_part(part_path()).functions, before.functions);
}

TEST_F(Finalizing, AddsNamesFromADebugFileAloneAndNeverLosesThem) {
    const uint64_t work = build("work");
    EXPECT_EQ(test::spell(collect("app", {work + 1})), Names{fmt::format("app+{:#x}", work)});
    run("rm app && objcopy --only-keep-debug files/deep/whole");

    const result::Part part = finalize_again({*this / "files"});
    EXPECT_EQ(test::spell(part), named_);
    EXPECT_EQ(part.functions.size(), 1U);
    EXPECT_EQ(part.modules[0].symbols, result::SymbolSource::full);
    EXPECT_EQ(outcome.modules[0].names_added, 1U);

    const std::string bytes = read("result.db");
    finalize_again({*this / "files"});
    run("strip -g files/deep/whole");
    finalize_again({*this / "files"});
    finalize_again();
    EXPECT_TRUE(read("result.db") == bytes);
}

TEST_F(Finalizing, NeverTakesARebuiltProgramForTheOriginal) {
    for (const char* options : {"", "-Wl,--build-id=none"}) {
        const Names before = test::spell(collect("app", {build("work", options)}));
        build("else_", options);
        run("cp files/deep/whole app && cp app files/app");
        EXPECT_EQ(test::spell(finalize_again({*this / "files"})), before);
        EXPECT_TRUE(outcome.modules[0].replaced);
    }
}

TEST_F(Finalizing, MatchesByNameSizeAndTimeWithoutABuildId) {
    const uint64_t work = build("work", "-Wl,--build-id=none");
    run("cp files/deep/whole app");
    Namer namer({});
    store(namer, {namer.locate(namer.add_source({.path = *this / "app", .image = image("app")}), work)});
    run("cp -p app files/deep/app && cp app files/app && touch -d yesterday app files/app");
    EXPECT_EQ(test::spell(finalize_again()), Names{"work"});
    EXPECT_EQ(test::spell(finalize_again({*this / "files"})), named_);
}

TEST_F(Finalizing, ReadsADeletedProgramThatIsStillOpen) {
    const uint64_t work = build("work");
    Namer namer({});
    const auto source =
        namer.add_source({.path = *this / "files/deep/whole", .image = image("files/deep/whole")});
    run("rm -r files");
    store(namer, {namer.locate(source, work)});
    EXPECT_EQ(test::spell(finalized(namer)), named_);
}

TEST_F(Finalizing, GivesAnOverwrittenProgramNoneOfItsSuccessorsNames) {
    const uint64_t work = build("work");
    run("cp files/deep/whole app && mkdir kept && cp -p app kept/ && ln app same_file");
    Namer namer({});
    const auto source = namer.add_source({.path = *this / "app", .image = image("app")});
    build("longer_name");
    run("cat files/deep/whole > same_file");
    store(namer, {namer.locate(source, work)});
    const result::Part overwritten = finalized(namer);
    EXPECT_EQ(test::spell(overwritten), Names{"[app]"});
    EXPECT_EQ(overwritten.modules[0].problem, "it was overwritten during the run");

    const result::Part mended = finalize_again({*this / "kept"});
    EXPECT_EQ(test::spell(mended), named_);
    EXPECT_EQ(mended.modules[0].problem, "");
}

TEST_F(Finalizing, FinishesAKilledRunButNotALiveOne) {
    {
        const result::PartWriter writer(part_path(), {});
        EXPECT_NE(test::error_of([&] { finalize_again(); }).find("still being written"), std::string::npos);
    }
    run("touch -d '1 minute ago' result.db");
    const result::Part part = finalize_again();
    EXPECT_TRUE(outcome.was_interrupted);
    EXPECT_EQ(part.run.state, result::State::finalized);
    EXPECT_FALSE(part.run.user_time);
}

TEST_F(Finalizing, NamesJitCodeAsItsMapGrows) {
    Namer namer({});
    namer.add_source({.path = "never sampled"});
    const auto jit = namer.add_source({.kind = ModuleKind::jit, .path = *this / "map"});
    const auto unknown = namer.add_source({.kind = ModuleKind::unknown});
    write("map", "1000 100 first\n");
    std::vector<result::Location> locations{namer.locate(jit, 0x1010), namer.locate(unknown, 1)};
    run("echo 5000 100 elsewhere >> map");
    EXPECT_TRUE(namer.refresh_jit_names().empty());
    run("echo 1000 100 second >> map");
    EXPECT_EQ(namer.refresh_jit_names(), std::vector{jit});
    for (const uint64_t address : {0x1010, 0x2000, 0x3000, 0x3008})
        locations.push_back(namer.locate(jit, address));
    store(namer, locations);

    run("echo 2000 100 at exit >> map");
    const result::Part part = finalized(namer);
    EXPECT_EQ(test::spell(part),
              (Names{"first", "[unknown]", "[jit: reused address]", "at exit", "[jit]", "[jit]"}));
    EXPECT_EQ(part.functions.size(), 5U);
    EXPECT_EQ(part.modules.size(), 2U);
}

}  // namespace
}  // namespace sepia::finalize
