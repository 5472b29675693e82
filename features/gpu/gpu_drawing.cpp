#include "features/gpu/gpu_drawing.h"

#include <fmt/format.h>

#include <map>

#include "analyzer/render/numbers.h"
#include "common/os/files.h"
#include "features/gpu/gpu_words.h"
#include "features/gpu/placed_calls.h"

namespace sepia::analyzer::gpu {
namespace {

using result::OffloadKind;

std::string details_of(const PlacedCall& call, const CallSites& callers) {
    const result::Offload& row = call.row;
    std::string details;
    if (row.kind == OffloadKind::kernel) details = counted(row.amount, "work-item") + "\n";
    if (row.is_command() && row.kind != OffloadKind::kernel) {
        const std::string rate = moves_bytes(row.kind) ? brief_rate(row.amount, row.device_time) : "";
        details = fmt::format("{} {}{}{}\n", brief_bytes(row.amount), direction_words(row.kind),
                              rate.empty() ? "" : ", at ", rate);
    }
    const auto [function, line] = callers.site_of(call.node);
    return details + fmt::format("from {}{}{}", function, line.empty() ? "" : ", ", os::base_name(line));
}

void draw_part(const PartCalls& read, const CallSites& callers, Drawing& drawing) {
    std::map<std::pair<result::ThreadId, result::LabelId>, RowId> rows;
    // The thread's own, for kNoLabel.
    const auto row_of = [&](const PlacedCall& call, result::LabelId queue) {
        const auto [entry, is_new] = rows.try_emplace({call.row.thread, queue});
        if (!is_new) return entry->second;
        RowOwner owner = owner_of(read.part, call.row.thread);
        if (queue != result::kNoLabel) {
            owner.tid = 0;
            owner.name = fmt::format("queue {} of {}", read.queue_of(call), read.device_of(call));
        }
        return entry->second = drawing.row(owner, "OpenCL");
    };
    for (const PlacedCall& call : read.calls) {
        const result::Offload& row = call.row;
        if (!call.is_selected() || row.merged != 0) continue;
        const std::string& name = read.name_of(call);
        const bool is_kernel = row.kind == OffloadKind::kernel;
        const RowTime queued{row_of(call, result::kNoLabel), call.host.from};
        if (drawing.wants_span(queued.row, call.host.from, call.host.to)) {
            drawing.add_span(
                queued.row, call.host.from, call.host.to,
                drawing.name(is_kernel ? "launch " + name : name, row.blocks ? Hue::wait : Hue::other),
                details_of(call, callers));
        }
        if (!call.device) continue;
        const RowTime began{row_of(call, row.queue), call.device->from};
        const Hue hue = is_kernel ? Hue::work : Hue::transfer;
        if (drawing.wants_span(began.row, call.device->from, call.device->to))
            drawing.add_span(began.row, call.device->from, call.device->to, drawing.name(name, hue),
                             details_of(call, callers));
        if (drawing.wants_arrow(queued, began, row.device_time))
            drawing.add_arrow(queued, began, row.device_time, drawing.name("queued", Hue::other), name);
    }
}

}  // namespace

void draw_calls(const Parts& parts, const Query& query, Drawing& drawing) {
    if (!has_calls(parts)) return;
    // Frames have their names only after a whole walk.
    const Profile profile = walk_calls(parts, query, [](const PartCalls&) {});
    const CallSites callers(parts, profile);
    Nanoseconds merged_from = UINT64_MAX;
    walk_calls(parts, query, [&](const PartCalls& read) {
        draw_part(read, callers, drawing);
        for (const PlacedCall& call : read.calls) {
            if (call.row.merged != 0) merged_from = std::min(merged_from, call.host.from);
        }
    });
    if (merged_from != UINT64_MAX) {
        drawing.add_limit(
            fmt::format("From {} on, OpenCL's calls were too many to store singly, and are not drawn.",
                        format_duration(merged_from)));
    }
}

}  // namespace sepia::analyzer::gpu
