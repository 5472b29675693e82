// Unwinds and names the frames of Node.js's V8: interpreted, baseline, optimized and inlined functions.
#pragma once

#include "arch/frame_tracer.h"
#include "collector/managed/runtime/runtime.h"
#include "collector/managed/v8/code_space.h"

namespace sepia::collector::managed::v8 {

class Engine final : public Runtime {
public:
    Engine(std::unique_ptr<Target> target, ScriptPlaces& places, std::shared_ptr<const Layout> layout);

    void begin(Nanoseconds time) override;
    unwind::ManagedStep step(const unwind::ManagedFrame& frame) override;
    void name_by_address(RuntimeAddress address, uint32_t index) override;

private:
    using Caller = std::optional<unwind::ManagedCaller>;

    // What the instructions at an address say.
    struct Edge {
        std::optional<arch::FrameExtent> extent;  // Where the frame pointer is not yet, or no longer, set.
        Nanoseconds read_at = 0;
    };

    // A bytecode's handler, which the next frame stands for too.
    struct Handler {
        uint32_t index = 0;
        std::optional<uint64_t> offset;  // Unless the frame has it.
    };

    bool is_its_code(RuntimeAddress address);
    bool may_be_returned_to(RuntimeAddress address);
    bool has_function_frame(const unwind::ManagedFrame& frame) const;
    std::optional<arch::FrameExtent> edge_at(RuntimeAddress address);
    Caller leave_builtin_early(const unwind::ManagedFrame& frame);
    Caller leave_prologue(const unwind::ManagedFrame& frame, const Code& code);
    void learn_handlers(const unwind::ManagedFrame& frame);
    void name_compiled(const unwind::ManagedFrame& frame, CodeByTime<Code>::Found found, bool has_frame);
    void name_interpreted(const unwind::ManagedFrame& frame);

    std::shared_ptr<const Layout> layout_;
    Heap heap_;
    Functions functions_;
    CodeSpace code_;
    arch::FrameTracer builtins_;
    FlatMap<Edge> edges_;
    FlatMap<std::optional<arch::TracedFrame>> builtin_frames_;
    RuntimeAddress first_handler_ = 0;
    RuntimeAddress last_handler_ = 0;
    std::optional<Handler> handler_;
};

}  // namespace sepia::collector::managed::v8
