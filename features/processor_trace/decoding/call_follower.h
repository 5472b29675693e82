// Keeps the stack of one thread as its trace goes by, and counts its calls and instructions.
#pragma once

#include "features/processor_trace/decoding/stream_decoder.h"
#include "features/processor_trace/decoding/trace_rows.h"

namespace sepia::collector::pt {

// What the followers of one trace share.
struct Following {
    LedgerContext& context;
    TracedCode& code;
    TraceRows& rows;
    bool is_filtered = false;
};

class CallFollower {
public:
    CallFollower(const Following& shared, TrackedThread& thread) : shared_(shared), thread_(thread) {}

    // Whenever it comes to run.
    void begin_turn(TracedCode::Image& image, uint32_t cpu, Nanoseconds time);

    // Any but a gap or the end. `time` is that of its end.
    void follow(const Step& step, Nanoseconds time);

    // Nothing is assumed of what it did meanwhile.
    void lose(Nanoseconds from, Nanoseconds to, features::GapCause cause);
    void forget_stack();
    void finish();

    Nanoseconds time() const { return time_; }

private:
    // How it got to the next address.
    enum class Way : uint8_t { unknown, flow, call, back, from_outside };

    struct Call {
        uint32_t function = 0;
        RuntimeAddress site = 0;  // The call instruction, or what a signal interrupted. 0 if it is not known.
        result::StackId callers = 0;
        Place* entry = nullptr;  // Null where its start is not in the trace, or is not kept.
        Nanoseconds start = 0;
        uint64_t instructions_before = 0;
        bool is_in_region = false;
        bool is_traced = true;
    };

    void arrive(RuntimeAddress address, const Place& place, bool is_traced = true);
    void come_from_outside(RuntimeAddress address, const Place& place);
    void begin_call(RuntimeAddress address, RuntimeAddress site, bool is_traced);
    void replace_call(RuntimeAddress address, bool is_traced);
    void enter_trampoline(uint32_t function);
    void open(Call call, RuntimeAddress address, bool is_counted);
    void start_in(const Place& place);
    bool return_to(RuntimeAddress address);
    bool unwind_to(uint32_t function);
    void end_calls(size_t kept, bool is_cut = false);
    result::StackId callers_of(const Place& place) const;
    void flush();

    const Following& shared_;
    TrackedThread& thread_;
    TracedCode::Image* image_ = nullptr;
    std::vector<Call> stack_;
    Way way_ = Way::unknown;
    RuntimeAddress last_ = 0;  // The last instruction that ran, or the one that an interrupt came before.
    bool is_outside_ = false;  // In user code that the CPU's filters leave out.
    Nanoseconds time_ = 0;
    uint64_t instructions_ = 0;
    Tally tally_;
};

}  // namespace sepia::collector::pt
