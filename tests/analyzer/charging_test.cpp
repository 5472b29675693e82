#include "analyzer/query/charging.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "analyzer/exports/folded.h"
#include "analyzer/query/own_code.h"
#include "analyzer/reports/hotspots.h"
#include "tests/analyzer/made_part.h"

namespace sepia::analyzer {
namespace {

using result::ModuleKind;

struct Code {
    std::string module;
    std::string function = "f";
    std::string file;
    ModuleKind kind = ModuleKind::file;
};

bool is_system(const Code& code, const std::vector<std::string>& globs = {}, bool shows_scripts = false) {
    const result::Module module{code.kind, code.module.substr(code.module.rfind('/') + 1), code.module};
    const result::Function function{0, code.function.substr(0, code.function.find('(')), code.function};
    return OwnCode(globs, shows_scripts).is_system(module, &function, code.file);
}

TEST(SystemCode, IsTheKernelAndTheLibrariesOfSystemAndLanguage) {
    for (const Code& code :
         std::vector<Code>{{"vmlinux", "schedule", "", ModuleKind::kernel},
                           {"[vdso]", "time", "", ModuleKind::vdso},
                           {"/usr/lib/x86_64-linux-gnu/libz.so.1.2.13"},
                           {"/opt/conda/lib/libstdc++.so.6.0.32"},
                           {"/nix/store/abc-glibc/lib/ld-linux-x86-64.so.2"},
                           {"/opt/sepia/lib/sepia/libsepia-agent.so"},
                           {"/home/me/app", "push_back", "/usr/include/c++/12/bits/stl_vector.h"},
                           {"/home/me/app", "sort", "/opt/llvm/bin/../include/c++/v1/__algorithm/sort.h"},
                           {"/home/me/app", "std::__introsort_loop<int*>(int*, int*)"},
                           {"/home/me/app", "memcpy@plt"},
                           {"/home/me/app", "__memmove_avx_unaligned_erms"},
                           {"/home/me/app", "push", "/rustc/0123/library/alloc/src/vec/mod.rs"},
                           {"/home/me/app", "core::slice::sort::recurse"},
                           {"/home/me/app", "<alloc::vec::Vec<app::Item> as core::ops::drop::Drop>::drop"},
                           {"/home/me/app", "<&T as core::fmt::Debug>::fmt"},
                           {"/home/me/app", "runtime.mallocgc"},
                           {"/opt/env/lib/python3.13/json/decoder.py", "decode", "", ModuleKind::script},
                           {"<frozen importlib._bootstrap>", "_find_and_load", "", ModuleKind::script},
                           {"java/util/HashMap.java", "java.util.HashMap.put", "", ModuleKind::script},
                           {"node:fs", "readSync", "", ModuleKind::script}}) {
        EXPECT_TRUE(is_system(code)) << code.module << " " << code.function;
    }
}

TEST(SystemCode, IsNeverTheProgramItselfOrWhatTheUserWrote) {
    for (const Code& code : std::vector<Code>{
             {"/usr/bin/gzip"},
             {"/usr/lib/gcc/x86_64-linux-gnu/12/cc1plus"},
             {"/usr/bin/python3.11"},
             {"/home/me/lib/libcurl-like.so"},
             {"/usr/src/app/server", "f", "/usr/src/app/server.c"},
             {"/home/me/app", "std::hash<Key>::operator()(Key const&)", "/home/me/key.h"},
             {"/home/me/app", "core::Engine::run()"},
             {"/home/me/app", "<app::Item as core::fmt::Display>::fmt"},
             {"/home/me/app", "std::thread::_State_impl<Mine>::_M_run()"},
             {"/home/me/venv/lib/python3.13/site-packages/mine/a.py", "f", "", ModuleKind::script},
             {"[unknown]", "[short waits]", "", ModuleKind::unknown}}) {
        EXPECT_FALSE(is_system(code)) << code.module << " " << code.function;
    }
}

TEST(SystemCode, IncludesAnInterpreterWhoseScriptsAreShown) {
    EXPECT_TRUE(is_system({"/usr/bin/python3.11"}, {}, true));
    EXPECT_FALSE(is_system({"/home/me/fast.cpython-311-x86_64-linux-gnu.so"}, {}, true));
}

TEST(OwnGlobs, SayWhatIsTheUsersAndNothingElseIs) {
    const Code mine{"/home/me/app", "parse", "/home/me/src/parse.c"};
    const Code stl{"/home/me/app", "push_back", "/usr/include/c++/12/bits/stl_vector.h"};
    const Code rust{"/home/me/app", "push", "/rustc/0123/library/alloc/src/vec/mod.rs"};
    for (const char* glob : {"app", "/home/me/*", "parse.c", "*.c", "src/*", "src/"}) {
        EXPECT_FALSE(is_system(mine, {glob})) << glob;
        EXPECT_TRUE(is_system(stl, {glob})) << glob;
        EXPECT_TRUE(is_system(rust, {glob})) << glob;
    }
    EXPECT_TRUE(is_system(mine, {"other.c"}));
    EXPECT_FALSE(is_system(stl, {"other.c", "stl_vector.h"}));
    EXPECT_FALSE(is_system({"/lib/libc.so.6", "__memmove_erms"}, {"libc.so*"}));
}

Parts charged(const MadePart& made, CallStackMode mode, std::vector<std::string> own = {}) {
    return Parts("r000hs", {made.part}, FrameView::mixed, {mode, std::move(own)});
}

// The counts by stack, without the thread.
std::map<std::string, int> charged_stacks(const Parts& parts, const Query& query = {}) {
    Output output;
    write_folded(run_query(parts, folded_query(query)), output);
    std::map<std::string, int> stacks;
    for (std::string_view line : text::lines(output.text())) {
        text::take_until(line, ';');
        stacks[std::string(line.substr(0, line.rfind(' ')))] +=
            std::stoi(std::string(line.substr(line.rfind(' '))));
    }
    return stacks;
}

using Counts = std::map<std::string, int>;

MadePart through_libc() {
    MadePart made;
    made.add("c_start main copy c_memcpy c_fault", 50);
    made.add("c_start main c_qsort c_merge compare", 30);
    made.add("c_start main c_qsort c_merge", 15);
    made.add("c_start c_exit", 5);
    return made;
}

TEST(CallStackMode, ChargesSystemCodeToItsCaller) {
    EXPECT_EQ(charged_stacks(charged(through_libc(), CallStackMode::user_only)),
              (Counts{{"main;copy", 50}, {"main;compare", 30}, {"main", 15}, {"[system code]", 5}}));
    EXPECT_EQ(charged_stacks(charged(through_libc(), CallStackMode::user_plus_one)),
              (Counts{{"main;copy;c_memcpy", 50},
                      {"main;c_qsort;compare", 30},
                      {"main;c_qsort", 15},
                      {"[system code]", 5}}));
}

TEST(CallStackMode, LetsFiltersSeeWhatItLeavesOut) {
    const Parts parts = charged(through_libc(), CallStackMode::user_only);
    EXPECT_EQ(charged_stacks(parts, {.filters = {parse_filter("stack=c_memcpy")}}),
              (Counts{{"main;copy", 50}}));
    EXPECT_EQ(charged_stacks(parts, {.filters = {parse_filter("function=c_merge")}}), (Counts{{"main", 15}}));
    EXPECT_EQ(charged_stacks(parts, {.filters = {parse_filter("function=copy")}}),
              (Counts{{"main;copy", 50}}));
}

TEST(CallStackMode, ChargesAnInlinedHeaderToTheCallingLine) {
    MadePart made;
    made.inline_into("fill", "push_back");
    made.part.files.back().path = "/usr/include/c++/12/bits/stl_vector.h";
    made.add("main fill", 7);
    made.add("main fill c_malloc", 3);
    const Profile profile = run_query(charged(made, CallStackMode::user_only),
                                      {.keys = {Key::source_line}, .callers = Callers::none});
    ASSERT_EQ(profile.nodes.size(), 2);
    EXPECT_EQ(frame_label(profile, profile.nodes.back().frame), "/src/outer.c:20");
    EXPECT_EQ(profile.series.front().self.back().samples, 10);
    EXPECT_EQ(charged_stacks(charged(made, CallStackMode::user_plus_one)),
              (Counts{{"main;fill;push_back", 10}}));
}

TEST(CallStackMode, KeepsALambdaThatWasInlinedInTheLibrary) {
    MadePart made;
    made.inline_into("std::sort", "lambda");
    made.part.files[1].path = "/usr/include/c++/12/bits/stl_algo.h";
    made.add("main std::sort", 4);
    EXPECT_EQ(charged_stacks(charged(made, CallStackMode::user_only)), (Counts{{"main;lambda", 4}}));
}

TEST(CallStackMode, WarnsWhereLittleIsTheUsers) {
    const std::string text = rendered(
        hotspots_report, charged(through_libc(), CallStackMode::user_only, {"ap"}), {.format = Format::json});
    EXPECT_PRED2(contains, text, "--own ap: no module or source file matches");
    EXPECT_PRED2(contains, text, "[system code] is 100% of the total");
}

TEST(CallStackMode, GivesAnyStackWhatFilteringItsNamesWould) {
    EXPECT_TRUE(rc::check([] {
        const auto names = rc::gen::element<std::string>("a", "b", "c_x", "c_y");
        const auto stacks = *rc::gen::container<std::vector<std::vector<std::string>>>(
            8, rc::gen::nonEmpty(rc::gen::resize(8, rc::gen::container<std::vector<std::string>>(names))));
        const bool keeps_one = *rc::gen::arbitrary<bool>();
        MadePart made;
        Counts expected;
        for (const std::vector<std::string>& stack : stacks) {
            made.add_frames(stack, 2);
            std::vector<std::string> kept;
            for (size_t index = 0; index < stack.size(); ++index) {
                if (stack[index].size() == 1 || (keeps_one && index > 0 && stack[index - 1].size() == 1))
                    kept.push_back(stack[index]);
            }
            expected[kept.empty() ? kNoOwnCode : text::join(kept, ";")] += 2;
        }
        const auto mode = keeps_one ? CallStackMode::user_plus_one : CallStackMode::user_only;
        RC_ASSERT(charged_stacks(charged(made, mode)) == expected);
    }));
}

}  // namespace
}  // namespace sepia::analyzer
