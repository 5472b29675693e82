#include "features/gpu/gpu_survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analyzer/render/numbers.h"
#include "features/gpu/untraced.h"

namespace sepia::analyzer::gpu {
namespace {

using result::OffloadEnd;
using result::OffloadKind;

constexpr size_t kMostCollectedNotes = 20;

CallSum sum_of_call(const PlacedCall& call, Stretch range) {
    const result::Offload& row = call.row;
    CallSum sum{.calls = row.calls(),
                .amount = row.amount,
                .host_time = row.merged != 0 ? row.host_time : call.host.within(range).length()};
    sum.wait_time = row.blocks ? sum.host_time : 0;
    if (!row.is_timed()) return sum;
    sum.timed_calls = sum.calls;
    sum.timed_amount = sum.amount;
    sum.whole_device_time = row.device_time;
    sum.device_time = call.device ? call.device->within(range).length() : row.device_time;
    sum.longest = row.calls() == 1 ? row.device_time : 0;
    return sum;
}

std::vector<Stretch> pauses_in(const Parts& parts, const result::Part& part) {
    std::vector<Stretch> pauses;
    for (const result::Span& span : part.spans) {
        const Nanoseconds start = part.run.start_realtime + span.start_microseconds * kMicrosecond;
        if (span.kind == result::SpanKind::pause)
            pauses.push_back(
                {parts.since_origin(start), parts.since_origin(start + span.microseconds * kMicrosecond)});
    }
    return pauses;
}

// Adds up those with equal keys, each under its heaviest one's site and stack.
template <class KeyOf>
std::vector<NamedSum> grouped(std::vector<NamedSum> sums, KeyOf key_of) {
    std::ranges::stable_sort(sums, std::greater(), &NamedSum::weight);
    std::map<decltype(key_of(sums.front())), size_t> places;
    std::vector<NamedSum> groups;
    for (NamedSum& one : sums) {
        const auto [place, is_new] = places.try_emplace(key_of(one), groups.size());
        if (is_new) {
            groups.push_back(std::move(one));
        } else {
            groups[place->second].sum += one.sum;
        }
    }
    std::ranges::stable_sort(groups, std::greater(), &NamedSum::weight);
    return groups;
}

class Surveyor {
public:
    explicit Surveyor(const Parts& parts) : parts_(parts) {}

    void add(const PartCalls& read) {
        add_run(read.part);
        std::map<std::tuple<NodeId, result::LabelId, OffloadKind>, CallSum> sums;
        for (const PlacedCall& call : read.calls) {
            if (!call.is_selected()) continue;
            const result::Offload& row = call.row;
            if (row.end != OffloadEnd::ended) {
                Mishaps& mishaps = mishaps_[row.end];
                if (mishaps.calls == 0) mishaps.first = read.name_of(call);
                mishaps.calls += row.calls();
            }
            if (row.merged != 0) merged_from_ = std::min(merged_from_, call.host.from);
            // A wait that ends in an error was a wait all the same.
            if (row.end != OffloadEnd::refused || !row.is_command())
                sums[{call.node, row.labels, row.kind}] += sum_of_call(call, read.range);
        }
        for (const auto& [key, sum] : sums) {
            const auto [node, labels, kind] = key;
            by_stack_[{node, read.part.labels[labels].value, kind}] += sum;
        }
        add_devices(read);
    }

    void add(const WalkedSample& sample) {
        const Nanoseconds time = sample.row.microseconds * kMicrosecond;
        const auto is_in_gap = [&](size_t device) {
            const auto gap = std::ranges::upper_bound(gaps_[device], time, {}, &Stretch::to);
            return gap != gaps_[device].end() && gap->from <= time;
        };
        if (std::ranges::any_of(fed_by_thread_[sample.row.thread], is_in_gap))
            idle_work_[sample.node] += sample.row.cpu_time;
    }

    GpuSurvey finish(const Profile& profile) {
        const CallSites callers(parts_, profile);
        std::vector<NamedSum> sums;
        for (const auto& [key, sum] : by_stack_) {
            const auto& [node, name, kind] = key;
            sums.push_back({name, kind, sum, callers.site_of(node), callers.stack_of(node)});
        }
        survey_.sites = grouped(std::move(sums), [](const NamedSum& one) {
            return std::tuple(one.name, one.kind, one.site.function, one.site.source_line);
        });
        survey_.commands =
            grouped(survey_.sites, [](const NamedSum& one) { return std::pair(one.name, one.kind); });
        std::erase_if(survey_.commands, [](const NamedSum& one) { return one.kind >= OffloadKind::wait; });
        std::ranges::stable_sort(survey_.commands, std::greater(),
                                 [](const NamedSum& one) { return one.sum.device_time; });

        std::map<std::string, Nanoseconds> by_function;
        for (const auto& [node, time] : idle_work_) by_function[callers.site_of(node).function] += time;
        for (const auto& [function, time] : by_function) survey_.idle_work.push_back({function, time});
        std::ranges::stable_sort(survey_.idle_work, std::greater(), &IdleWork::time);

        append(survey_.notes, profile.warnings);
        add_caveats();
        return std::move(survey_);
    }

private:
    struct Mishaps {
        uint64_t calls = 0;
        std::string first;
    };

    void add_run(const result::Part& part) {
        survey_.analysis = part.run.analysis;
        survey_.elapsed =
            std::max(survey_.elapsed, parts_.since_origin(part.run.start_realtime + part.run.elapsed));
        for (const Note& note : part.notes) {
            if (note.text.find(collector::gpu::Untraced::kMark) != std::string::npos &&
                survey_.notes.size() < kMostCollectedNotes &&
                std::ranges::count(survey_.notes, note.text, &Note::text) == 0)
                survey_.notes.push_back(note);
        }
    }

    // Filters choose among the devices. Each keeps all its commands, or it would seem idle while it ran
    // others.
    void add_devices(const PartCalls& read) {
        const result::Part& part = read.part;
        std::map<std::pair<result::ProcessId, result::LabelId>, std::vector<const PlacedCall*>> by_device;
        for (const PlacedCall& call : read.calls) {
            if (call.row.is_command() && call.row.end != OffloadEnd::refused)
                by_device[{part.threads[call.row.thread].process, part.labels[call.row.queue].outer}]
                    .push_back(&call);
        }
        const std::vector<Stretch> pauses = pauses_in(parts_, part);
        gaps_.clear();
        fed_by_thread_.assign(part.threads.size(), {});
        for (const auto& [device, commands] : by_device) {
            const DeviceKey key{part.run.rank, part.processes[device.first].pid,
                                part.labels[device.second].value};
            const auto is_outside = [&](const PlacedCall* call) {
                return call->host.from >= read.range.to ||
                       (call->device && call->device->to < read.range.from);
            };
            // A range of time may lie wholly between two commands.
            if (std::ranges::none_of(commands, &PlacedCall::is_selected) &&
                !std::ranges::all_of(commands, is_outside))
                continue;
            for (const PlacedCall* call : commands) fed_by_thread_[call->row.thread].insert(gaps_.size());
            DeviceUse& use = survey_.devices[key];
            gaps_.push_back(use.add(commands, read.range, pauses));
            use.is_whole &= part.run.regions.empty();
        }
    }

    void add_caveats() {
        // By OffloadEnd.
        constexpr const char* kFates[] = {
            "",
            "The device gave no times for {}, such as {}. So its idle time is not known either.",
            "The device could not run {}, such as {}.",
            "The driver returned an error for {}, such as {}. A command that it refused is not counted.",
            "The run ended before the device was seen to finish {}, such as {}. Its times lack that work.",
            "The run ended within {}, such as {}."};
        for (const auto& [end, mishaps] : mishaps_) {
            survey_.caveats.emplace_back(
                fmt::format(fmt::runtime(kFates[static_cast<size_t>(end)]), counted(mishaps.calls, "call"),
                            mishaps.first),
                warning_if(end == OffloadEnd::untimed || end == OffloadEnd::unfinished));
        }
        if (merged_from_ != UINT64_MAX) {
            survey_.caveats.push_back(warning(
                fmt::format("From {} on, there were too many calls to store singly. Counts, bytes and times "
                            "by name and call "
                            "site are exact, but the timeline and the device's busy and idle time end there.",
                            format_duration(merged_from_))));
        }
    }

    const Parts& parts_;
    GpuSurvey survey_;
    std::map<std::tuple<NodeId, std::string, OffloadKind>, CallSum> by_stack_;
    std::map<NodeId, Nanoseconds> idle_work_;
    std::map<OffloadEnd, Mishaps> mishaps_;
    Nanoseconds merged_from_ = UINT64_MAX;

    // Of the current part.
    std::vector<std::vector<Stretch>> gaps_;       // For each device.
    std::vector<std::set<size_t>> fed_by_thread_;  // Indexes those.
};

}  // namespace

CallSum& CallSum::operator+=(const CallSum& other) {
    calls += other.calls;
    amount += other.amount;
    timed_calls += other.timed_calls;
    timed_amount += other.timed_amount;
    device_time += other.device_time;
    whole_device_time += other.whole_device_time;
    longest = std::max(longest, other.longest);
    host_time += other.host_time;
    wait_time += other.wait_time;
    return *this;
}

CallSum GpuSurvey::sum_of(OffloadKind first, OffloadKind last) const {
    CallSum sum;
    for (const NamedSum& site : sites) {
        if (site.kind >= first && site.kind <= last) sum += site.sum;
    }
    return sum;
}

DeviceUse GpuSurvey::all_devices() const {
    DeviceUse all;
    all.is_whole = !devices.empty();
    for (const auto& [key, use] : devices) {
        all.busy += use.busy;
        all.delayed += use.delayed;
        all.unfed += use.unfed;
        all.is_whole &= use.is_whole;
    }
    return all;
}

GpuSurvey survey_calls(const Parts& parts, const Query& query) {
    Surveyor surveyor(parts);
    return surveyor.finish(walk_calls(
        parts, query, [&surveyor](const PartCalls& read) { surveyor.add(read); },
        [&surveyor](const WalkedSample& sample) { surveyor.add(sample); }));
}

}  // namespace sepia::analyzer::gpu
