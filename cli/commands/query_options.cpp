#include "cli/commands/query_options.h"

#include <fmt/format.h>

#include "common/os/error.h"
#include "common/text/split.h"

namespace sepia::cli {

void add_query_options(Options& options, Paths& paths, analyzer::Query& query) {
    options.text("result,r", Placeholder::directory("RESULT"),
                 "A result directory, or one part of it. Default: the newest one here.", paths.result);
    add_selection_options(options, paths, query);
}

void add_selection_options(Options& options, Paths& paths, analyzer::Query& query) {
    options.text("output,o", Placeholder::file(), "Write to FILE instead of standard output.", paths.output);
    options.value(
        "filter", "KEY=VALUE",
        "Keep the samples that match a name or a glob; with != drop them. Repeatable. Keys: function, "
        "module, source-file, source-line, thread, thread-name, process, cpu, cgroup, rank, task; wait, "
        "idle, syscall, target, waker and lock; cpu-time (effective, spin or overhead); a tracepoint's "
        "fields; and stack for any function on the "
        "stack.",
        [&query](const std::string& typed) { query.filters.push_back(analyzer::parse_filter(typed)); });
    options.value("time-filter", "FROM:TO",
                  "Keep a range of seconds from the start. Either end may be left out.",
                  [&query](const std::string& typed) { query.time = analyzer::parse_time_range(typed); });
    const auto clock_time = [](Nanoseconds& target) {
        return [&target](const std::string& typed) {
            target = analyzer::parse_clock_time(typed, os::read_clock(CLOCK_REALTIME));
        };
    };
    options.value("since", "TIME",
                  "Keep what came from this clock time on: '2026-01-31 14:05', '14:05', or 10m for ago.",
                  clock_time(paths.range.since));
    options.value("until", "TIME", "Keep what came before this clock time.", clock_time(paths.range.until));
    options.text("event", "NAME", "The event to show. Default: the first. Of memory: heap or mapped.",
                 query.event);
    options.choice("weight", analyzer::weight_names(),
                   "Weigh a sample by the CPU time or events that it stands for (default), or as one. "
                   "After 'collect threading', wait is the time blocked, and wall all of a thread's time. "
                   "After 'collect memory-consumption', the bytes ever allocated, held at the peak "
                   "(default), or live at the end.",
                   [&query](size_t choice) {
                       query.weight = static_cast<analyzer::Weight>(choice);
                       query.is_weight_given = true;
                   });
    options.choice("inline", {"on", "off"},
                   "Show inlined functions (default), or count them in their callers.",
                   [&query](size_t choice) { query.inlined = choice == 0; });
    options.choice("frames", {"mixed", "script", "native"},
                   "Show the functions of Python, Java and JavaScript in place of the interpreter's loop "
                   "(default), those alone, or what the CPU saw.",
                   [&paths](size_t choice) { paths.frames = static_cast<analyzer::FrameView>(choice); });
    options.choice(
        "call-stack-mode", analyzer::call_stack_mode_names(),
        "Show system code (default), charge its time to the line of your code that called it, or "
        "to the system function that your code called.",
        [&paths](size_t choice) { paths.charging.mode = static_cast<analyzer::CallStackMode>(choice); });
    options.list(
        "own", "GLOB",
        "The modules or source files that are your code. Repeatable. Default: all but the kernel and "
        "the libraries of the system and the language.",
        paths.charging.own);
    options.flag("no-arguments", "Show no program's arguments, which may hold secrets.",
                 paths.hides_arguments);
}

Placeholder grouping_keys() {
    std::vector<std::string> keys = analyzer::fixed_key_names();
    std::erase(keys, analyzer::key_name(analyzer::Key::stack));
    return {"KEY,...", Placeholder::Offer::word_list, plain_words(keys)};
}

size_t choose_kind(const Operands& given, const std::string& noun, const Words& kinds, Paths& paths) {
    const Arguments& operands = given.at_most(paths.result.empty() ? 2 : 1);
    if (operands.empty())
        throw Error(fmt::format("which {}? Name one of: {}", noun, text::join(texts_of(kinds), ", ")));
    if (operands.size() == 2) paths.result = operands[1];
    return choose(noun, operands[0], texts_of(kinds));
}

}  // namespace sepia::cli
