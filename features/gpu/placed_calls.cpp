#include "features/gpu/placed_calls.h"

#include <algorithm>
#include <map>
#include <utility>

#include "analyzer/query/own_code.h"
#include "analyzer/query/own_line.h"
#include "common/result/feature_table.h"
#include "features/gpu/device_clock.h"

namespace sepia::analyzer::gpu {
namespace {

Stretch asked_range(const Parts& parts, const Query& query) {
    const auto exact = [](uint64_t microseconds) {
        return std::min(microseconds, UINT64_MAX / kMicrosecond) * kMicrosecond;
    };
    const Nanoseconds from = exact(query.time.from);
    return {from, std::max(from, std::min(exact(query.time.to), parts.since_origin(parts.range().until)))};
}

std::vector<PlacedCall> placed_calls(const Parts& parts, const result::Part& part) {
    const auto place = [&](Nanoseconds start, Nanoseconds length) {
        const Nanoseconds realtime = part.run.start_realtime + (start - part.run.start_monotonic);
        const Nanoseconds from = parts.since_origin(realtime);
        return Stretch{from, std::max(from, parts.since_origin(realtime + length))};
    };
    std::vector<PlacedCall> calls;
    for (const result::Offload& row : result::read_rows<result::Offload>(part))
        calls.push_back({row, place(row.start, row.merged == 0 ? row.host_time : 0)});
    std::ranges::stable_sort(calls, {}, [](const PlacedCall& call) { return call.row.start; });

    std::map<std::pair<result::ProcessId, result::LabelId>, std::vector<PlacedCall*>> by_device;
    for (PlacedCall& call : calls) {
        if (call.row.is_timed() && call.row.merged == 0)
            by_device[{part.threads[call.row.thread].process, part.labels[call.row.queue].outer}].push_back(
                &call);
    }
    for (const auto& [device, commands] : by_device) {
        std::vector<const result::Offload*> rows(commands.size());
        std::ranges::transform(commands, rows.begin(), [](const PlacedCall* call) { return &call->row; });
        const std::vector<Nanoseconds> delays = delays_on_host(rows);
        for (size_t index = 0; index < rows.size(); ++index)
            commands[index]->device = place(rows[index]->start + delays[index], rows[index]->device_time);
    }
    return calls;
}

// Samples that weigh nothing, by which the filters and the tree of stacks get to see the calls.
std::vector<result::Sample> stand_ins(const PartCalls& read) {
    std::vector<result::Sample> samples;
    for (size_t index = 0; index < read.calls.size() && !read.part.events.empty(); ++index) {
        const auto& [row, host, device, node] = read.calls[index];
        // One that was before the origin lies at 0.
        const Nanoseconds end = std::max(host.to, device ? device->to : 0);
        if (end == 0 || end < read.range.from || host.from >= read.range.to) continue;
        samples.push_back({.microseconds = std::max(host.from, read.range.from) / kMicrosecond,
                           .thread = row.thread,
                           .callers = row.callers,
                           .leaf = row.leaf,
                           .labels = row.labels,
                           .data_source = index + 1});
    }
    return samples;
}

}  // namespace

Stretch Stretch::within(Stretch range) const {
    return {std::clamp(from, range.from, range.to), std::clamp(to, range.from, range.to)};
}

bool has_calls(const Parts& parts) {
    bool found = false;
    parts.for_each([&found](const result::Part& part) { found |= has_offloads(part); });
    return found;
}

Profile walk_calls(const Parts& parts, const Query& query,
                   const std::function<void(const PartCalls&)>& see_calls, const SampleVisitor& see_sample) {
    std::optional<PartCalls> read;
    bool are_calls_due = false;
    const auto hand_over = [&] {
        if (std::exchange(are_calls_due, false)) see_calls(*read);
    };
    const auto begin = [&](const result::Part& part) {
        read.emplace(PartCalls{part, asked_range(parts, query), placed_calls(parts, part)});
        are_calls_due = true;
        return stand_ins(*read);
    };
    const auto add = [&](const WalkedSample& sample) {
        const uint64_t number = sample.row.data_source;
        if (are_calls_due && number != 0 && number <= read->calls.size()) {
            read->calls[number - 1].node = sample.node;
        } else {
            hand_over();
            if (see_sample) see_sample(sample);
        }
    };
    return walk_samples(
        parts,
        {.every_event = true,
         .keys = {Key::function, Key::source_line},
         .filters = query.filters,
         .time = query.time,
         .inlined = query.inlined},
        {.sample = add, .end_part = [&](const result::Part&) { hand_over(); }, .more_samples = begin});
}

CallSites::CallSites(const Parts& parts, const Profile& profile)
    : profile_(profile), is_system_(system_frames(parts, profile)) {}

std::string CallSites::function_of(FrameId id) const {
    const uint32_t function = profile_.frames[id].function;
    return function != kNone ? profile_.functions[function].row.name : frame_label(profile_, id);
}

CallSites::Site CallSites::site_of(NodeId node) const {
    FrameId chosen = kNone;
    for (; profile_.nodes[node].parent != kNone; node = profile_.nodes[node].parent) {
        const FrameId id = profile_.nodes[node].frame;
        const Frame& frame = profile_.frames[id];
        if (frame.kind != FrameKind::code) continue;
        const bool is_loader =
            frame.module != kNone && profile_.modules[frame.module].row.name.starts_with("libOpenCL");
        const bool is_own = !is_system_[id];
        if (is_own || (chosen == kNone && !is_loader)) chosen = id;
        if (is_own) break;
    }
    if (chosen == kNone) return {"[unknown]"};
    const Frame& frame = profile_.frames[chosen];
    return {function_of(chosen),
            frame.file != kNone ? source_line_text(profile_.files[frame.file], frame.line) : ""};
}

std::vector<std::string> CallSites::stack_of(NodeId node) const {
    std::vector<std::string> names;
    for (; profile_.nodes[node].parent != kNone; node = profile_.nodes[node].parent)
        names.push_back(function_of(profile_.nodes[node].frame));
    std::ranges::reverse(names);
    return names;
}

}  // namespace sepia::analyzer::gpu
