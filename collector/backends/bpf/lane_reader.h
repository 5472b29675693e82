// Reads the records of one lane, and puts their stacks together again.
#pragma once

#include <span>

#include "collector/backends/bpf/programs/layout.h"
#include "collector/records/records.h"
#include "common/os/descriptor.h"

namespace sepia::collector::bpf {

// What one record holds. It points into the ring, but for the stack's bytes and Python's frames, which are in
// the batch.
struct Contents {
    const sepia_bpf_record* record = nullptr;
    const sepia_bpf_event* event = nullptr;
    const sepia_bpf_call* transfer = nullptr;
    const __u64* file = nullptr;  // Its id. The next three come where the lane describes it.
    const sepia_bpf_description* description = nullptr;
    const sepia_bpf_socket* socket = nullptr;
    std::vector<std::string_view> path;  // The file's own name first.
    FirstWords words{};
    std::span<const RuntimeAddress> kernel_chain;
    std::span<const RuntimeAddress> user_chain;
    bool has_user_state = false;
    int64_t call = -1;
    unwind::UserState user;
};

class LaneReader {
public:
    // The ring follows `lane`.
    LaneReader(sepia_bpf_lane& lane, const sepia_bpf_settings& settings);

    // Null where there is none up to that time.
    const sepia_bpf_record* next(Nanoseconds horizon);

    // Moves past that record, with at most `stack_limit` bytes of its stack. Every record must come through
    // here, wanted or not, since the stacks of later ones build on it. Throws Error for a damaged ring.
    void read(Contents& contents, size_t stack_limit, RecordBatch& batch);

    // Frees what was read, which nothing may point into any more, and arms the doorbell.
    void release();

    uint64_t lost_samples() const;
    uint64_t lost_switches() const;
    uint64_t lost_calls() const;

private:
    // A stack in the making. Offsets are from the block in which it starts.
    struct Assembly {
        RuntimeAddress first_block = 0;
        uint32_t shift = 0;
        std::span<std::byte> bytes;
        size_t done = 0;
    };

    const std::byte* at(uint64_t position) const { return ring_ + (position & (ring_bytes_ - 1)); }
    std::byte* in_shadow(const Assembly& stack, size_t offset) const;
    Assembly begin_stack(const sepia_bpf_stack& stack, size_t limit, unwind::UserState& user,
                         RecordBatch& batch);
    void fill_from_shadow(Assembly& stack, size_t end) const;
    void apply(const sepia_bpf_part& part, Assembly& stack) const;

    sepia_bpf_lane* lane_;
    const std::byte* ring_;
    uint32_t ring_bytes_;
    uint32_t work_to_wake_;
    os::MemoryMap shadow_;           // Most of it is never touched.
    std::vector<std::byte> python_;  // The items of the record in hand.
    uint64_t position_ = 0;
    uint64_t head_ = 0;
};

}  // namespace sepia::collector::bpf
