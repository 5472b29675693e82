// Builds a part in memory from stacks written as text, so that a test knows every answer.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analyzer/reports/entry.h"
#include "common/result/part.h"
#include "common/text/split.h"

namespace sepia::analyzer {

class MadePart {
public:
    result::Part part;
    // What the next samples are like.
    result::Sample next{.period = kMillisecond, .cpu_time = kMillisecond};

    MadePart() {
        part.run = {.state = result::State::finalized,
                    .backend = "perf",
                    .traits = {result::Trait::perf_events},
                    .elapsed = kSecond};
        part.events = {{.name = "cpu-clock",
                        .unit = EventUnit::nanoseconds,
                        .frequency = 1000,
                        .measures_cpu_time = true}};
        part.processes = {{.pid = 10, .name = "app"}};
        part.threads = {{.tid = 10, .name = "app"}, {.tid = 11, .name = "worker"}};
        part.modules = {{.name = "app", .path = "/bin/app", .build_id = "aa"},
                        {.name = "libc.so.6", .path = "/lib/libc.so.6", .build_id = "cc"}};
    }

    // Its function's bare name is `name` up to a parenthesis. Names that start with "c_" are in libc.
    result::LocationId location(const std::string& name) {
        const auto [entry, is_new] = locations_.try_emplace(name, part.locations.size());
        if (is_new) {
            const result::ModuleId module = name.starts_with("c_") ? 1 : 0;
            part.locations.push_back(
                {module, 0x1000, static_cast<result::FunctionId>(part.functions.size())});
            part.functions.push_back({module, name.substr(0, name.find('(')), name});
        }
        return entry->second;
    }

    // Makes the samples of `outer` fall on /src/inner.h:5, in a function inlined at /src/outer.c:20.
    void inline_into(const std::string& outer, const std::string& inner) {
        const result::FunctionId inlined = part.locations[location(inner)].function;
        result::Location& place = part.locations[location(outer)];
        const auto file = static_cast<result::FileId>(part.files.size());
        part.files.insert(part.files.end(), {{"/src/outer.c"}, {"/src/inner.h"}});
        place.source = part.source_frames.size() + 1;
        part.source_frames.push_back({place.function, file, 20});
        part.source_frames.push_back({inlined, file + 1, 5, place.source - 1});
    }

    // Samples, a millisecond apart, with these frames; the outermost first.
    void add_frames(const std::vector<std::string>& frames, size_t count,
                    result::StackRoot root = result::StackRoot::complete) {
        next.callers = static_cast<result::StackId>(root);
        for (size_t index = 0; index + 1 < frames.size(); ++index) {
            part.stacks.push_back({next.callers, location(frames[index])});
            next.callers = part.stacks.size() - 1;
        }
        next.leaf = location(frames.back());
        std::vector<result::Sample> samples;
        for (; samples.size() < count; next.microseconds += 1000) samples.push_back(next);
        result::add_samples(part, samples);
    }

    // `stack` is "main a b".
    void add(std::string_view stack, size_t count, result::StackRoot root = result::StackRoot::complete) {
        const std::vector<std::string_view> words = text::words(stack);
        add_frames({words.begin(), words.end()}, count, root);
    }

    Parts parts() const { return Parts("r000hs", {part}); }

private:
    std::map<std::string, result::LocationId> locations_;
};

// 600 ms in `spin` under `a`, 300 ms in `spin` under `b`, and then 100 ms in libc on another thread and CPU.
inline MadePart sixty_thirty_ten() {
    MadePart made;
    made.add("main a spin", 600);
    made.add("main b spin", 300);
    made.next.thread = made.next.cpu = 1;
    made.add("c_clone work c_copy", 100);
    made.part.run.user_time = kSecond;
    made.part.run.system_time = 0;
    return made;
}

inline std::string rendered(const ReportMaker& make, const Parts& parts, const Request& request = {},
                            Screen screen = {}) {
    Output output(screen);
    Options unset;
    render(make.bind(unset)(parts, request), request.format, output);
    return output.text();
}

inline bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

}  // namespace sepia::analyzer
