#include "collector/managed/hotspot/jvm.h"

#include "common/symbols/jit_code.h"

namespace sepia::collector::managed::hotspot {
namespace {

using unwind::ManagedFrame;

constexpr uint64_t kMostSearchedBytes = 4096;
constexpr int kMostAttempts = 100;  // It runs a few stubs before it has made its interpreter.
constexpr uint32_t kMostPushedByStub = 128;
constexpr std::string_view kInterpreter = "[interpreter]";
constexpr std::string_view kVirtualThreadCaveat =
    "Some stacks of virtual threads are truncated. After such a thread has waited, the JVM keeps its outer "
    "frames on the heap until it returns to them, so those callers' totals are too low. Self times are "
    "right.";

}  // namespace

void Jvm::adopt(Layout layout) {
    layout_ = std::move(layout);
    methods_.emplace(target(), *layout_, places());
    code_.emplace(target(), *layout_, *methods_, places());
}

bool Jvm::is_its_code(RuntimeAddress address) {
    if (!layout_ && problem().empty() && time() >= next_attempt_ &&
        target().code_at(address) == Target::Code::generated) {
        next_attempt_ = ++attempts_ < kMostAttempts ? target().now() : UINT64_MAX;
        std::string why;
        if (auto layout = read_layout(target(), *exports_, bias_, why)) adopt(std::move(*layout));

        give_up(why);
    }
    return code_ && code_->holds(address);
}

bool Jvm::may_be_returned_to(RuntimeAddress address) {
    if (layout_->is_interpreter(address)) return true;
    if (!code_->holds(address)) return target().follows_call(address);
    const auto site = code_->site_at({address, true}, time());
    if (site && site->thaws_frames) set_caveat(kVirtualThreadCaveat);
    return site ? site->may_be_returned_to : target().is_out_of_reach();
}

Jvm::Caller Jvm::if_sound(Caller caller) {
    return caller && may_be_returned_to(caller->instruction) ? caller : std::nullopt;
}

// Were the frame pointer that of a frame further out, compiled methods would lie in between.
bool Jvm::has_call_below(const ManagedFrame& frame, RuntimeAddress end) {
    if (end - frame.stack_pointer() > kMostSearchedBytes) return true;
    for (RuntimeAddress slot = frame.stack_pointer(); slot < end; slot += sizeof slot) {
        const uint64_t word = frame.stack.read(slot, sizeof slot).value_or(0);
        if (code_->holds(word) && !layout_->is_interpreter(word) && may_be_returned_to(word)) return true;
    }
    return false;
}

// Until the frame is whole, the method and the caller's stack pointer are in registers.
Jvm::Caller Jvm::leave_method_entry(const ManagedFrame& frame) {
    const uint64_t senders = frame.value_of(arch::kJavaBytecodeRegister).value_or(0);
    if (senders - frame.stack_pointer() > kMostSearchedBytes) return std::nullopt;
    const auto base = frame.value_of(arch::kFramePointer);
    const auto in_java = [&](const Caller& caller) { return caller && code_->holds(caller->instruction); };
    Caller caller;
    if (base && *base >= frame.stack_pointer() && *base < senders) caller = caller_by_frame_pointer(frame);
    if (!in_java(caller)) caller = caller_by(frame, {arch::kPushedByCall});
    if (!in_java(caller)) caller = caller_by(frame, {-arch::kFrameRecordSlot, true});
    if (!in_java(caller)) caller = {frame.value_of(arch::kJavaReturnRegister).value_or(0), 0, base};
    if (!in_java(caller) || !may_be_returned_to(caller->instruction)) return std::nullopt;
    caller->stack_pointer = senders;
    const auto callee = methods_->find(frame.value_of(arch::kJavaCalleeRegister).value_or(0), time());
    add(callee.code != nullptr && callee.is_certain
            ? places().place(callee.code->function(), line_at(callee.code->lines, 0))
            : stand_in(kInterpreter),
        frame.index);
    return caller;
}

Jvm::Caller Jvm::leave_interpreter(const ManagedFrame& frame) {
    if (const Caller caller = frame.is_interrupted ? leave_method_entry(frame) : std::nullopt) return caller;
    Caller caller = caller_by_frame_pointer(frame);
    const auto [method, is_certain] = methods_->find(slot_of(frame, arch::kJavaMethodSlot), time());
    // The frame has the bytecode of the last call. A runtime's function keeps the register.
    RuntimeAddress bytecode = frame.value_of(arch::kJavaBytecodeRegister).value_or(0);
    const bool is_running = method != nullptr && method->holds(bytecode);
    if (!is_running) bytecode = slot_of(frame, arch::kJavaBytecodeSlot);
    const bool is_sound = method != nullptr && (method->holds(bytecode) || method->bytecode_count == 0);
    if (frame.is_interrupted && !is_running &&
        (!is_sound ||
         has_call_below(frame, *frame.value_of(arch::kFramePointer) - arch::kJavaFixedFrameBytes))) {
        add(stand_in(kInterpreter), frame.index);
        // It is returning, and has left its frame.
        caller = caller_by(frame, {arch::kPushedByCall});
        return caller && layout_->is_interpreter(caller->instruction) ? caller : std::nullopt;
    }
    if (is_sound && is_certain) {
        add(places().place(method->function(), line_at(method->lines, bytecode - method->bytecodes)),
            frame.index);
    } else {
        add(stand_in(is_sound ? symbols::kReusedAddress : kInterpreter), frame.index);
    }
    if (!caller) return caller;
    // It has moved the return address, to make room for its locals.
    caller->stack_pointer = slot_of(frame, arch::kJavaSendersStackSlot);
    return if_sound(caller);
}

// Most stubs say nothing of their frames. They have none, push a few registers, or set the frame pointer.
Jvm::Caller Jvm::leave_stub(const ManagedFrame& frame, const Site& site) {
    const auto base = frame.value_of(arch::kFramePointer);
    Caller caller;
    if (site.frame_bytes != 0) caller = caller_by(frame, {site.frame_bytes, site.has_saved_frame_pointer});
    if (caller && site.interrupts_caller && code_->holds(caller->instruction)) {
        caller->is_interrupted = true;
        return caller;
    }
    if (if_sound(caller)) return caller;
    if (!frame.is_interrupted) {
        caller = caller_by_frame_pointer(frame);
        if (!caller || if_sound(caller)) return caller;
        // The barrier at a method's entry pushes a word before its frame pointer.
        caller->instruction = frame.stack.read(caller->stack_pointer, sizeof(uint64_t)).value_or(0);
        caller->stack_pointer += sizeof(uint64_t);
        return code_->holds(caller->instruction) ? if_sound(caller) : std::nullopt;
    }

    const bool is_near = base && *base - frame.stack_pointer() <= kMostSearchedBytes;
    const Caller by_base = is_near ? if_sound(caller_by_frame_pointer(frame)) : std::nullopt;
    // No stub that is called from compiled code, or from the interpreter, keeps their frame pointer.
    const bool is_callers = by_base && methods_->find(slot_of(frame, arch::kJavaMethodSlot), time()).code;
    for (uint32_t bytes = arch::kPushedByCall; bytes <= kMostPushedByStub; bytes += sizeof(uint64_t)) {
        if (by_base && !is_callers && bytes > arch::kPushedByCall) return by_base;
        caller = caller_by(frame, {bytes});
        if (caller && code_->holds(caller->instruction) && if_sound(caller)) return caller;
    }
    return std::nullopt;
}

unwind::ManagedStep Jvm::step(const ManagedFrame& frame) {
    if (!is_its_code(frame.instruction())) return {};
    if (layout_->is_interpreter(frame.instruction())) return {true, leave_interpreter(frame)};
    auto site = code_->site_at({frame.instruction(), !frame.is_interrupted}, time());
    if (!site) return {true, std::nullopt};
    if (site->original_slot) {
        const auto original = frame.stack.read(frame.stack_pointer() + *site->original_slot, 8);
        const auto former = code_->site_at({original.value_or(0), true}, time());
        if (former && former->frame_bytes == site->frame_bytes) site->place = former->place;
    }
    add(site->place, frame.index);
    if (!site->is_method) return {true, leave_stub(frame, *site)};
    // A method handle's linker has no frame.
    const arch::FrameExtent extent = site->frame_bytes != 0
                                         ? arch::FrameExtent{site->frame_bytes, site->has_saved_frame_pointer}
                                         : arch::FrameExtent{arch::kPushedByCall};
    if (site->frame_bytes == 0 && !frame.is_interrupted) return {true, std::nullopt};
    return {true, if_sound(caller_by(frame, extent))};
}

void Jvm::name_by_address(RuntimeAddress address, uint32_t index) {
    if (!is_its_code(address)) return;
    if (layout_->is_interpreter(address)) return add(stand_in(kInterpreter), index);
    const bool is_call = index != 0;
    if (const auto site = code_->site_at({address + (is_call ? 1 : 0), is_call}, time()))
        add(site->place, index);
}

}  // namespace sepia::collector::managed::hotspot
