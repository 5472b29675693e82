// The table of `collect gpu-offload`: a row for each kernel, transfer, wait and build.
#pragma once

#include "common/result/declaration.h"
#include "common/result/part.h"

namespace sepia::result {

enum class OffloadKind : uint8_t {
    kernel,
    to_device,
    to_host,
    on_device,  // A copy or a fill.
    shared,     // Mapped, migrated or shared memory, of which the driver decides whether it moves.
    // These two are no commands, and have only the host's time.
    wait,
    build,
};

enum class OffloadEnd : uint8_t {
    ended,
    untimed,     // The device gave no times.
    failed,      // On the device.
    refused,     // The call returned an error.
    unfinished,  // The command was not seen to end before its program or the collection did,
    unreturned,  // nor even the call to return.
};

struct Offload {
    static constexpr const char* kNameKey = "gpu-command";
    static constexpr Nanoseconds kLongest = uint64_t{1} << 56;

    Nanoseconds start = 0;  // Of the call, by the clock of Run::start_monotonic. It may be before the part.
    Nanoseconds host_time = 0;
    Nanoseconds seen_after = 0;  // From the start until the host knew that the command had ended.
    uint64_t amount = 0;         // A transfer's bytes, or a kernel's work-items.
    // These three are by the device's clock.
    Nanoseconds queued = 0;  // Or, without `knows_queued`, when it started.
    Nanoseconds delay = 0;   // From then until it started.
    Nanoseconds device_time = 0;
    // Past the limit, so many like calls in one row. It has the first one's start, and the sums of the
    // amounts and of the host's and the device's time.
    uint64_t merged = 0;
    ThreadId thread = 0;
    StackId callers = 0;
    LocationId leaf = 0;
    LabelId labels = kNoLabel;  // The innermost is its name, under kNameKey.
    LabelId queue = kNoLabel;   // Its name, within the label that names its device.
    OffloadKind kind = OffloadKind::kernel;
    OffloadEnd end = OffloadEnd::ended;
    bool blocks = false;
    bool knows_queued = false;

    uint64_t calls() const { return merged == 0 ? 1 : merged; }
    bool is_command() const { return kind < OffloadKind::wait; }
    bool is_timed() const { return is_command() && end == OffloadEnd::ended; }
};

template <>
struct Schema<Offload> {
    static constexpr const char* kChunkKind = "offloads";

    static void fields(auto&& visit) {
        visit("start_ns", &Offload::start, Coding::delta);
        visit("host_ns", &Offload::host_time, Coding::plain);
        visit("seen_after_ns", &Offload::seen_after, Coding::plain);
        visit("amount", &Offload::amount, Coding::plain);
        visit("queued_ns", &Offload::queued, Coding::delta);
        visit("delay_ns", &Offload::delay, Coding::plain);
        visit("device_ns", &Offload::device_time, Coding::plain);
        visit("merged", &Offload::merged, Coding::plain);
        visit("thread", &Offload::thread, Coding::plain);
        visit("callers", &Offload::callers, Coding::plain);
        visit("leaf", &Offload::leaf, Coding::plain);
        visit("labels", &Offload::labels, Coding::plain);
        visit("queue", &Offload::queue, Coding::plain);
        visit("kind", &Offload::kind, Coding::plain);
        visit("end", &Offload::end, Coding::plain);
        visit("blocks", &Offload::blocks, Coding::plain);
        visit("knows_queued", &Offload::knows_queued, Coding::plain);
    }

    static bool is_sound(const Offload& row, const Part& part) {
        return row.thread < part.threads.size() && row.callers < part.stacks.size() &&
               row.leaf < part.locations.size() && row.labels < part.labels.size() &&
               row.queue < part.labels.size() && row.kind <= OffloadKind::build &&
               row.end <= OffloadEnd::unreturned &&
               (row.host_time | row.seen_after | row.delay | row.device_time) < Offload::kLongest;
    }
};

inline bool has_offloads(const Part& part) {
    return part.feature_chunks.contains(std::string_view(Schema<Offload>::kChunkKind));
}

}  // namespace sepia::result
