// Walks one stream of a trace with libipt's block decoder, and takes it up again after each gap.
#pragma once

#include <deque>
#include <functional>
#include <span>

#include "collector/processor_trace/trace.h"
#include "common/elf/addresses.h"
#include "features/processor_trace/decoding/libipt.h"
#include "features/processor_trace/tables/tables.h"

namespace sepia::collector::pt {

// What the last instruction of a block does.
enum class Transfer : uint8_t { flow, call, back };

struct Step {
    enum class Kind : uint8_t {
        ran,          // Straight from `address` to the instruction at `last`.
        entered,      // Tracing goes on, perhaps in another thread: at `address`, or at 0 after a gap.
        left,         // For `address`, which is not traced; 0 for the kernel.
        interrupted,  // Before the instruction at `address`.
        gap,          // `address` is that of missing code.
        end,
    };

    Kind kind = Kind::end;
    Transfer transfer = Transfer::flow;
    features::GapCause cause = features::GapCause::overflow;
    uint16_t instructions = 0;
    bool is_64_bit = true;
    RuntimeAddress address = 0;
    RuntimeAddress last = 0;
};

class StreamDecoder {
public:
    // It may change the packets that it has passed.
    StreamDecoder(const Trace& trace, Stream& stream);

    Step next();

    // After each `entered`: the code of the thread that runs. It must outlive its use.
    void use(pt_image* image, std::function<bool(RuntimeAddress)> has_code);

    // At the end of the last step; it never falls. 0 until the trace has told it.
    Nanoseconds time() const { return time_; }

private:
    bool synchronize();
    bool skip_unknown_code();
    void open(std::span<char> packets);
    void read_block();
    void read_event();
    void fail(int status, RuntimeAddress address);
    void read_time();
    void see_ticks(uint64_t ticks);
    bool is_stuck();

    const Trace& trace_;
    std::deque<std::span<char>> runs_;  // Of packets, with a gap between any two.
    Owned<pt_block_decoder> decoder_{nullptr, LIBIPT(pt_blk_free_decoder)};
    decltype(&pt_blk_next) next_block_ = LIBIPT(pt_blk_next);
    decltype(&pt_blk_event) next_event_ = LIBIPT(pt_blk_event);
    decltype(&pt_blk_time) read_ticks_ = LIBIPT(pt_blk_time);
    decltype(&pt_blk_set_image) set_image_ = LIBIPT(pt_blk_set_image);
    decltype(&pt_blk_sync_forward) find_start_ = LIBIPT(pt_blk_sync_forward);
    decltype(&pt_blk_get_offset) read_offset_ = LIBIPT(pt_blk_get_offset);

    pt_config config_{};
    std::function<bool(RuntimeAddress)> has_code_;
    std::deque<Step> steps_;
    int status_ = -pte_nosync;
    features::GapCause last_cause_ = features::GapCause::mismatch;  // Of skipping code.
    uint64_t ticks_ = 0;
    Nanoseconds time_ = 0;
    Nanoseconds repeats_until_ = 0;
    uint64_t blocks_ = 0;
    uint64_t last_offset_ = 0;
};

}  // namespace sepia::collector::pt
