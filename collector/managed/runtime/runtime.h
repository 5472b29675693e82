// A runtime in one process, which unwinds and names its own frames from what its memory says of them.
#pragma once

#include <memory>
#include <vector>

#include "arch/managed_frames.h"
#include "collector/managed/runtime/target.h"
#include "collector/stacks/call_stack.h"
#include "collector/unwind/managed_frames.h"

namespace sepia::collector::managed {

class Runtime : public unwind::ManagedFrames {
public:
    Runtime(std::unique_ptr<Target> target, ScriptPlaces& places)
        : target_(std::move(target)), places_(places) {}

    // Before each stack, with the time at which it was taken.
    virtual void begin(Nanoseconds time) {
        time_ = time;
        frames_.clear();
    }

    // For a frame that was found without the stack's contents. `address` is as in CallStack::user.
    virtual void name_by_address(RuntimeAddress address, uint32_t index) = 0;

    // Those that were named since `begin`.
    std::span<const ScriptFrame> frames() const { return frames_; }

    // Why it names nothing, as a phrase. Empty where it does, or has yet to find out.
    const std::string& problem() const { return problem_; }

    // What a reader of its names should know, as sentences. Empty for nothing.
    std::string_view caveat() const { return caveat_; }

    Target& target() const { return *target_; }

protected:
    ScriptPlaces& places() const { return places_; }
    Nanoseconds time() const { return time_; }
    void set_caveat(std::string_view lasting_text) { caveat_ = lasting_text; }
    void give_up(std::string why) { problem_ = std::move(why); }

    void add(ScriptPlaceId place, uint32_t index, uint32_t replaces = 1) {
        if (place != ScriptPlaceId::none) frames_.push_back({place, index, replaces});
    }

    // For code that is no function of the program's.
    ScriptPlaceId stand_in(std::string_view name) {
        return places_.place(places_.function({.name = std::string(name)}), 0);
    }

    // The caller of a frame of that extent.
    static std::optional<unwind::ManagedCaller> caller_by(const unwind::ManagedFrame& frame,
                                                          arch::FrameExtent extent) {
        const RuntimeAddress address = frame.stack_pointer() + extent.bytes;
        const auto instruction = frame.stack.read(address + arch::kReturnAddressSlot, 8);
        if (!instruction) return std::nullopt;
        return unwind::ManagedCaller{*instruction, address,
                                     extent.has_saved_frame_pointer
                                         ? frame.stack.read(address + arch::kFrameRecordSlot, 8)
                                         : frame.value_of(arch::kFramePointer)};
    }

    // The caller of a frame that has set its frame pointer.
    static std::optional<unwind::ManagedCaller> caller_by_frame_pointer(const unwind::ManagedFrame& frame) {
        constexpr uint64_t kLargestFrame = 16 << 20;
        const auto base = frame.value_of(arch::kFramePointer);
        if (!base || *base - frame.stack_pointer() > kLargestFrame) return std::nullopt;
        return caller_by(
            frame, {static_cast<uint32_t>(*base - frame.stack_pointer() - arch::kFrameRecordSlot), true});
    }

    // The word at `slot` from the frame pointer; 0 where the sample lacks it.
    static uint64_t slot_of(const unwind::ManagedFrame& frame, int64_t slot) {
        const auto base = frame.value_of(arch::kFramePointer);
        if (!base || *base + slot < frame.stack_pointer()) return 0;
        return unwind::StackMemory(frame.stack).read(*base + slot, 8).value_or(0);
    }

private:
    std::unique_ptr<Target> target_;
    ScriptPlaces& places_;
    Nanoseconds time_ = 0;
    std::vector<ScriptFrame> frames_;
    std::string problem_;
    std::string_view caveat_;
};

}  // namespace sepia::collector::managed
