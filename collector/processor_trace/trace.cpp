#include "collector/processor_trace/trace.h"

#include <linux/perf_event.h>

#include "common/symbols/byte_reader.h"

namespace sepia::collector::pt {

void add_trace_events(std::vector<PlannedEvent>& events) {
    const auto group = static_cast<uint32_t>(events.size());
    for (const char* name : {kInstructions, kCalls})
        events.push_back(
            {.event = {.name = name, .pmu = kPmu, .kernel = false}, .group = group, .period = 1});
}

bool Stream::add_announcement(std::string_view body, Turn turn) {
    const auto [offset, size, flags] = symbols::ByteReader(body).read<std::array<uint64_t, 3>>();
    turns.push_back(turn);
    if ((flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL)) != 0) losses.push_back(offset + size);
    return (flags & PERF_AUX_FLAG_TRUNCATED) != 0;
}

void Trace::add(uint32_t stream, uint64_t offset, std::string_view packets) {
    if (packets.size() > limit - bytes) was_cut = streams[stream].was_cut = true;
    packets = packets.substr(0, limit - bytes);
    if (packets.empty()) return;
    bytes += packets.size();
    std::vector<Stream::Piece>& pieces = streams[stream].pieces;
    // perf pads each piece to a whole word, and counts that in its size.
    const uint64_t before = pieces.empty() ? UINT64_MAX : offset - pieces.back().offset;
    if (!pieces.empty() && before <= pieces.back().packets.size() &&
        pieces.back().packets.size() - before < sizeof(uint64_t)) {
        pieces.back().packets.resize(before);
    } else {
        pieces.push_back({offset, ""});
    }
    pieces.back().packets += packets;
}

Nanoseconds Trace::last_turn() const {
    Nanoseconds last = 0;
    for (const auto& [key, stream] : streams) {
        for (const Turn& turn : stream.turns) last = std::max(last, turn.time);
    }
    return last;
}

}  // namespace sepia::collector::pt
