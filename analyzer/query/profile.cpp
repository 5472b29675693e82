#include "analyzer/query/profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analyzer/query/device_time.h"
#include "analyzer/query/event_choice.h"
#include "analyzer/query/frames.h"
#include "analyzer/query/heap_rows.h"
#include "analyzer/query/idle.h"
#include "analyzer/query/own_code.h"
#include "analyzer/query/part_fold.h"
#include "analyzer/query/rank_roll.h"
#include "analyzer/query/sample_walk.h"
#include "analyzer/query/spin.h"
#include "common/os/files.h"
#include "common/result/ranks.h"
#include "common/result/unknown_cpu.h"
#include "common/result/waits.h"
#include "common/text/nearest.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

// What the parts have in common, for the warnings.
struct Seen {
    std::vector<std::string> unfinished;
    size_t parts = 0;
    bool unfinalized = false;
    Nanoseconds elapsed = 0;
    FilterBits matched = 0;
    std::vector<std::string> unmatched_own;
    std::set<std::string> label_keys = {"wait", "waker", "lock", "syscall", "target", "idle", kTimeUseKey};
    uint64_t idle = 0;  // Of the selected weight, where that is worth a note.
};

std::vector<std::string> labels_asked_for(const Query& query) {
    std::vector<std::string> names = query.labels;
    for (const Filter& filter : query.filters) {
        if (filter.key == Key::label) names.push_back(filter.label);
    }
    return names;
}

void check_labels(const Seen& seen, const std::vector<std::string>& asked) {
    for (const std::string& name : asked) {
        const auto is_it = [&name](const std::string& key) { return names_label(name, key); };
        if (std::any_of(seen.label_keys.begin(), seen.label_keys.end(), is_it)) continue;
        std::vector<std::string> known = fixed_key_names();
        std::copy_if(seen.label_keys.begin(), seen.label_keys.end(), std::back_inserter(known),
                     [](const std::string& key) { return !key.empty() && key != "task" && key != "mark"; });
        throw Error(text::unknown_name("key", name, known));
    }
}

void warn_of_state(const Seen& seen, const std::string& result, Profile& profile) {
    if (!seen.unfinished.empty()) {
        const size_t others = seen.unfinished.size() - 1;
        profile.warnings.push_back(warning(fmt::format(
            "{}{} is unfinished: its collector is still running, or was killed. This shows what it had "
            "written. If it has ended, 'sepia finalize' adds source lines and inlined functions.",
            seen.parts == 1 ? result : seen.unfinished.front(),
            others == 0 ? "" : fmt::format(", like {} more of the {} parts,", others, seen.parts))));
    } else if (seen.unfinalized) {
        profile.warnings.push_back(warning(fmt::format(
            "{} has no source lines or inlined functions yet: 'sepia finalize' adds them.", result)));
    }
}

// RankRoll tells of ranks.
void warn_of_left_out(const Parts& parts, Profile& profile) {
    constexpr size_t kMostExplained = 5;
    constexpr size_t kMostNamed = 20;
    size_t count = 0;
    std::vector<std::string> names;
    for (const auto& [path, why] : parts.left_out()) {
        if (result::rank_of_part(path)) continue;
        if (++count <= kMostExplained) {
            profile.warnings.push_back(warning("The figures lack one part of this result, since " + why));
        } else if (names.size() < kMostNamed) {
            names.push_back(os::base_name(path));
        }
    }
    if (names.empty()) return;
    profile.warnings.push_back(warning(
        fmt::format("They lack {} more that cannot be read: {}{}.", count - kMostExplained,
                    text::join(names, ", "), count > kMostExplained + kMostNamed ? ", and others" : "")));
}

void warn_of_selection(const Seen& seen, Profile& profile) {
    const Query& query = profile.query;
    Amount selected;
    Amount unfiltered;
    for (const Series& series : profile.series) {
        selected += series.selected;
        unfiltered += series.unfiltered;
    }
    if (unfiltered.samples == 0) return;
    const size_t before = profile.warnings.size();
    for (size_t index = 0; index < query.filters.size(); ++index) {
        if ((seen.matched >> index & 1) != 0) continue;
        const Filter& filter = query.filters[index];
        const bool may_be_caller = filter.key == Key::function;
        profile.warnings.push_back(warning(fmt::format(
            "--filter {}: no sample matches '{}'. To see what there is, use --group-by {}{}.",
            filter_text(filter), filter.pattern,
            filter.key == Key::label ? filter.label
                                     : key_name(filter.key == Key::stack ? Key::function : filter.key),
            may_be_caller ? "; to match callers too, use the key 'stack'" : "")));
    }
    if (selected.samples != 0 || profile.warnings.size() > before) return;
    profile.warnings.push_back(warning(
        query.time.is_everything() ? "No sample passes all of the filters."
                                   : fmt::format("No sample{} lies in the time range. The run took {:.3f} s.",
                                                 query.filters.empty() ? "" : " that passes the filters",
                                                 to_seconds(seen.elapsed))));
}

void warn_of_charging(const Seen& seen, Profile& profile) {
    for (const std::string& glob : seen.unmatched_own) {
        profile.warnings.push_back(warning(
            fmt::format("--own {}: no module or source file matches. To see what there is, use --group-by "
                        "module,source-file.",
                        glob)));
    }
    const auto stand_in = std::ranges::find_if(
        profile.modules, [](const ProfileModule& module) { return module.row.name == kNoOwnCode; });
    if (stand_in == profile.modules.end()) return;
    const Series& series = profile.series.front();
    uint64_t weight = 0;
    for (NodeId node = 0; node < series.self.size(); ++node) {
        if (profile.frames[profile.nodes[node].frame].module == stand_in - profile.modules.begin())
            weight += series.self[node].weight;
    }
    if (weight <= series.selected.weight / 10) return;
    profile.warnings.push_back(warning(
        fmt::format("{} is {:.0f}% of the total: those stacks have no frame of your code, or end before "
                    "one. --own GLOB says which modules or source files are yours.",
                    kNoOwnCode, 100.0 * weight / series.selected.weight)));
}

void tell_of_idle_time(const Seen& seen, Profile& profile) {
    const uint64_t selected = seen.idle != 0 ? profile.series.front().selected.weight : 0;
    if (seen.idle <= selected / 4) return;
    profile.warnings.emplace_back(fmt::format(
        "{:.0f}% of this time is idle: threads were parked until there was work, or until another had ended. "
        "--filter idle=no leaves that out.",
        100.0 * seen.idle / selected));
}

// So that a range of time keeps just the part of a wait that lies in it.
std::vector<result::Sample> cut_waits(const result::Part& part, std::span<const result::Sample> samples,
                                      const TimeRange& range) {
    std::vector<result::Sample> pieces;
    for (result::Sample sample : samples) {
        for (const uint64_t edge : {range.from, range.to}) {
            const bool is_across =
                edge > sample.microseconds && edge - sample.microseconds < sample.period / kMicrosecond;
            if (!is_across || !is_wait(part.events[sample.event])) continue;
            sample.period -= pieces.emplace_back(sample).period = (edge - sample.microseconds) * kMicrosecond;
            sample.microseconds = edge;
        }
        pieces.push_back(sample);
    }
    return pieces;
}

std::string group_label(const Group& group, const Query& query) {
    std::vector<std::string> words;
    for (const Key key : query.keys) {
        if (key == Key::thread) words.push_back(fmt::format("{} (tid {})", group.thread, group.tid));
        if (key == Key::thread_name) words.push_back(group.thread);
        if (key == Key::process) words.push_back(fmt::format("{} (pid {})", group.process, group.pid));
        if (key == Key::cpu)
            words.push_back(group.cpu == result::kUnknownCpu ? "[unknown CPU]"
                                                             : fmt::format("CPU {}", group.cpu));
        if (key == Key::cgroup) words.push_back(group.cgroup.empty() ? "[no cgroup]" : group.cgroup);
        if (key == Key::rank) words.push_back(group.rank ? fmt::format("rank {}", *group.rank) : "[no rank]");
        if (key == Key::task) words.push_back(group.task);
        for (size_t index = 0; key == Key::label && index < group.labels.size(); ++index)
            words.push_back(fmt::format("{}={}", query.labels[index], group.labels[index]));
    }
    return text::join(words, ", ");
}

}  // namespace

Profile run_query(const Parts& parts, const Query& query) {
    return walk_samples(parts, query, {});
}

Profile walk_samples(const Parts& parts, const Query& query, const SampleWalk& walk) {
    Profile profile{.query = query};
    Frames frames(profile);
    EventChoice events(profile);
    TreeBuilder tree(profile.nodes);
    Seen seen{.unmatched_own = parts.charging().own};
    RankRoll ranks;
    HeapRows heap(parts, query);
    const std::vector<std::string> labels = labels_asked_for(query);
    const bool asks_for_idle = std::ranges::any_of(
        labels, [](const std::string& name) { return names_label(name, result::waits::kIdleKey); });
    const bool asks_for_use =
        std::ranges::any_of(labels, [](const std::string& name) { return names_label(name, kTimeUseKey); });
    parts.for_each([&](const result::Part& read) {
        const std::optional<result::Part> timed = with_device_time(read, query);
        const result::Part& stored = timed ? *timed : read;
        std::optional<IdleLabels> idle_labels;
        std::optional<TimeUseLabels> use_labels;
        const result::Part& with_idle = asks_for_idle ? idle_labels.emplace(stored).part() : stored;
        const result::Part& part = asks_for_use ? use_labels.emplace(with_idle).part() : with_idle;
        SampleVisitor visit = walk.sample;
        if (query.weighs_waits() && !asks_for_idle && has_single_waits(part)) {
            visit = [&, idle = IdleWaits(part)](const WalkedSample& sample) {
                if (idle.holds(sample.row)) seen.idle += sample.weight;
                if (walk.sample) walk.sample(sample);
            };
        }
        const auto labelled = [&](std::span<const result::Sample> rows) {
            if (idle_labels) rows = idle_labels->label(rows);
            return use_labels ? use_labels->label(rows) : rows;
        };
        const std::vector<uint32_t> series = events.series_of(part);
        PartFold fold(part, series, profile, frames, tree);
        if (walk.begin_part) walk.begin_part(part);
        const bool cuts_waits =
            !query.time.is_everything() && std::any_of(part.events.begin(), part.events.end(), is_wait);
        const auto add = [&](std::span<const result::Sample> rows) {
            if (cuts_waits) return fold.add(labelled(cut_waits(part, rows, query.time)), visit);
            fold.add(labelled(rows), visit);
        };
        if (walk.more_samples) fold.add(labelled(walk.more_samples(stored)), visit);
        has_heap(part) ? heap.for_each_chunk(stored, series, add) : parts.for_each_chunk(stored, add);
        if (walk.end_part) walk.end_part(part);
        seen.matched |= fold.matched_filters();
        std::erase_if(seen.unmatched_own,
                      [&part](const std::string& glob) { return matches_any_code(glob, part); });
        for (size_t id = 0; !labels.empty() && id < part.labels.size(); ++id)
            seen.label_keys.insert(part.labels[id].key);
        ++seen.parts;
        seen.elapsed = std::max(seen.elapsed, parts.since_origin(part.run.start_realtime + part.run.elapsed));
        seen.unfinalized |= part.run.state == result::State::collected && !part.locations.empty();
        ranks.add(part.run);
        if (part.run.state == result::State::collecting && !part.run.rank)
            seen.unfinished.push_back(part.path);
    });
    check_labels(seen, labels);
    profile.warnings = ranks.warnings(parts);
    warn_of_left_out(parts, profile);
    warn_of_state(seen, parts.name(), profile);
    heap.explain(profile.warnings);
    events.finish();
    warn_of_selection(seen, profile);
    warn_of_charging(seen, profile);
    tell_of_idle_time(seen, profile);
    for (Series& series : profile.series) series.self.resize(profile.nodes.size());
    frames.assign_labels();
    return profile;
}

std::string frame_label(const Profile& profile, FrameId id) {
    const Frame& frame = profile.frames[id];
    if (frame.kind == FrameKind::truncated) return "[truncated]";
    if (frame.kind == FrameKind::kernel_only) return "[kernel]";
    if (frame.kind == FrameKind::group) return group_label(profile.groups[frame.group], profile.query);

    std::string source = frame.file == kNone ? "" : profile.files[frame.file];
    if (frame.line != 0) source += fmt::format(":{}", frame.line);
    if (frame.function != kNone) {
        const std::string& name = profile.functions[frame.function].label;
        return source.empty() ? name : fmt::format("{} at {}", name, os::base_name(source));
    }
    if (profile.query.has(Key::source_file) || profile.query.has(Key::source_line)) {
        return source.empty() ? "[no source]" : source;
    }
    return profile.modules[frame.module].label;
}

}  // namespace sepia::analyzer
