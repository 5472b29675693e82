#include "collector/managed/v8/engine.h"

#include "arch/code_patterns.h"
#include "common/symbols/jit_code.h"

namespace sepia::collector::managed::v8 {
namespace {

using unwind::ManagedFrame;

constexpr Nanoseconds kEdgeTrustedFor = 100 * kMillisecond;
constexpr size_t kMostEdges = 1 << 17;
constexpr uint32_t kMostPushedByBuiltin = 256;
constexpr uint64_t kLongestFramelessStart = 96;
constexpr size_t kDispatchTableEntries = size_t{3} * 256;
constexpr uint64_t kLargestHandlerSpan = 1 << 20;
constexpr uint64_t kLastHandlerBytes = 64;
constexpr std::string_view kUnknownFunction = "[JavaScript]";
constexpr std::string_view kOtherCode = "[regular expression or stub]";

constexpr std::string_view kMaglevCaveat =
    "V8's Maglev compiler records lines and inlined functions only at calls and checks, so in its code a "
    "short "
    "run of instructions may count for the line or function before it. 'node --no-maglev' avoids that.";
constexpr std::string_view kUnknownMaglevCaveat =
    "Some JavaScript ran as code of V8's Maglev compiler, which keeps no lines, and what that has inlined "
    "counts for the caller. To tell them apart, run Node.js with --no-maglev.";

}  // namespace

Engine::Engine(std::unique_ptr<Target> target, ScriptPlaces& places, std::shared_ptr<const Layout> layout)
    : Runtime(std::move(target), places),
      layout_(std::move(layout)),
      heap_(this->target()),
      functions_(this->target(), heap_, *layout_, places),
      code_(this->target(), heap_, *layout_, functions_, places),
      builtins_([this](uint64_t address, size_t size) { return this->target().read_up_to(address, size); }) {}

void Engine::begin(Nanoseconds time) {
    Runtime::begin(time);
    handler_.reset();
}

bool Engine::is_its_code(RuntimeAddress address) {
    const Target::Code code = target().code_at(address);
    return code == Target::Code::generated || code == Target::Code::runtime;
}

bool Engine::may_be_returned_to(RuntimeAddress address) {
    if (target().code_at(address) != Target::Code::generated) return target().follows_call(address);
    const std::string before = target().read(address - arch::kLongestCallBytes, arch::kLongestCallBytes);
    return before.empty() ? target().is_out_of_reach()
                          : arch::direct_call_ending(before) || arch::ends_with_indirect_call(before);
}

// The frame of a stub has a small integer where that of a function has its context.
bool Engine::has_function_frame(const ManagedFrame& frame) const {
    return is_object(slot_of(frame, layout_->context_slot)) &&
           is_object(slot_of(frame, layout_->function_slot));
}

std::optional<arch::FrameExtent> Engine::edge_at(RuntimeAddress address) {
    if (edges_.size() > kMostEdges) edges_.clear();
    Edge& edge = edges_.find_or_make(address, [] { return Edge{}; });
    const bool may_change = target().code_at(address) == Target::Code::generated;
    if (edge.read_at != 0 && (!may_change || time() <= edge.read_at + kEdgeTrustedFor)) return edge.extent;
    const std::string code = target().read_up_to(address, arch::kEdgeCodeBytes);
    if (code.empty()) return edge.extent;
    edge = {arch::extent_before_frame_pointer(code), target().now()};
    if (!edge.extent) edge.extent = arch::extent_in_epilogue(code);
    return edge.extent;
}

// Most builtins make a frame only on their slow paths. Nothing where this one has.
Engine::Caller Engine::leave_builtin_early(const ManagedFrame& frame) {
    const uint64_t base = frame.value_of(arch::kFramePointer).value_or(0);
    const bool is_builtin = target().code_at(frame.instruction()) == Target::Code::runtime;
    const auto trace = [&] { return builtins_.to_return({frame.instruction(), false}); };
    const auto traced = is_builtin ? builtin_frames_.find_or_make(frame.instruction(), trace) : std::nullopt;
    if (traced && traced->base == arch::kFramePointer) return std::nullopt;
    if (traced && traced->base == arch::kStackPointer && !traced->through && traced->offset > 0) {
        if (frame.stack_pointer() + traced->offset + arch::kFrameRecordSlot == base) return std::nullopt;
        const Caller caller =
            caller_by(frame, {static_cast<uint32_t>(traced->offset),
                              traced->saved[arch::kFramePointerAmongSaved] == arch::kFrameRecordSlot});
        if (caller && may_be_returned_to(caller->instruction)) return caller;
    }
    // In a stub's own frame, slots that are not yet written may hold old return addresses.

    const uint32_t reach =
        is_builtin && has_function_frame(frame) ? kMostPushedByBuiltin : arch::kPushedByCall;
    for (uint32_t bytes = arch::kPushedByCall; bytes <= reach && frame.stack_pointer() + bytes <= base;
         bytes += sizeof base) {
        const Caller caller = caller_by(frame, {bytes});
        if (!caller) break;
        if (is_its_code(caller->instruction) && may_be_returned_to(caller->instruction)) return caller;
    }
    return std::nullopt;
}

// A function may check a few things before it makes its frame, and baseline code has a builtin make it.
Engine::Caller Engine::leave_prologue(const ManagedFrame& frame, const Code& code) {
    if (frame.instruction() - code.start > kLongestFramelessStart) return std::nullopt;
    const std::string done = target().read(code.start, frame.instruction() - code.start);
    if (arch::may_have_made_frame(done)) return std::nullopt;
    const Caller caller = caller_by(frame, {arch::kPushedByCall});
    return caller && may_be_returned_to(caller->instruction) ? caller : std::nullopt;
}

// The handlers are the last of the builtins, and the interpreter keeps their table in a register.
void Engine::learn_handlers(const ManagedFrame& frame) {
    const Tagged array = slot_of(frame, layout_->bytecode_array_slot);
    if (!is_object(array) || frame.value_of(arch::kV8BytecodeArrayRegister) != array) return;
    const std::string table = target().read(frame.value_of(arch::kV8DispatchTableRegister).value_or(0),
                                            kDispatchTableEntries * sizeof array);
    RuntimeAddress first = UINT64_MAX;
    RuntimeAddress last = 0;
    for (size_t at = 0; at < table.size(); at += sizeof array) {
        if (field_of(table, at) == 0) continue;
        first = std::min(first, field_of(table, at));
        last = std::max(last, field_of(table, at));
    }
    if (last == 0 || last - first > kLargestHandlerSpan || !is_its_code(first)) return;
    first_handler_ = first;
    last_handler_ = last + kLastHandlerBytes;
}

void Engine::name_compiled(const ManagedFrame& frame, CodeByTime<Code>::Found found, bool has_frame) {
    Code& code = *found.code;
    const RuntimeAddress inside = frame.instruction() - (frame.is_interrupted ? 0 : 1);
    ScriptPlaceId place = ScriptPlaceId::none;
    if (!found.is_certain) {
        place = stand_in(symbols::kReusedAddress);
    } else if (code.kind() == Code::Kind::other) {
        place = stand_in(kOtherCode);
    } else if (code.kind() == Code::Kind::optimized) {
        place = code_.place_in_optimized(code, inside);
        if (code.positions.empty() && !code.inlinings.empty())
            set_caveat(code.maglev ? kMaglevCaveat : kUnknownMaglevCaveat);
    } else {
        const Tagged closure = has_frame ? slot_of(frame, layout_->function_slot)
                                         : frame.value_of(arch::kV8FunctionRegister).value_or(0);
        const auto bytecode = functions_.find(code.data, closure, time());
        if (bytecode.code != nullptr && bytecode.is_certain)
            place = code_.place_in_baseline(code, inside, *bytecode.code, time());
    }
    add(place != ScriptPlaceId::none ? place : stand_in(kUnknownFunction), frame.index);
}

void Engine::name_interpreted(const ManagedFrame& frame) {
    const Tagged array = slot_of(frame, layout_->bytecode_array_slot);
    const Tagged saved = slot_of(frame, layout_->bytecode_offset_slot);
    if (!has_function_frame(frame) || !is_object(array)) return;
    const auto found = functions_.find(array, slot_of(frame, layout_->function_slot), time());
    const bool has_handler = handler_ && handler_->index + 1 == frame.index;
    if (found.code == nullptr && !has_handler && heap_.type_of(array) != layout_->bytecode_array_type) return;

    ScriptPlaceId place = ScriptPlaceId::none;
    if (found.code != nullptr && found.is_certain) {
        // Both count from the array's pointer.
        const auto within = [&](uint64_t distance) {
            const uint64_t offset = distance + 1 - layout_->bytecodes;
            return offset < found.code->length ? std::optional<uint32_t>(offset) : std::nullopt;
        };
        auto offset = has_handler && handler_->offset ? within(*handler_->offset) : std::nullopt;
        if (!offset && is_integer(saved)) offset = within(integer_of(saved));
        place = functions_.place_in(*found.code, offset, time());
    } else {
        place = stand_in(found.code == nullptr ? kUnknownFunction : symbols::kReusedAddress);
    }
    add(place, frame.index - (has_handler ? 1 : 0), has_handler ? 2 : 1);
}

unwind::ManagedStep Engine::step(const ManagedFrame& frame) {
    const RuntimeAddress address = frame.instruction();
    if (!is_its_code(address) || !frame.value_of(arch::kFramePointer)) return {};
    const auto found = code_.find(address - (frame.is_interrupted ? 0 : 1), time());

    Caller early;
    if (frame.is_interrupted) {
        if (const auto extent = edge_at(address)) early = caller_by(frame, *extent);
        if (early && !may_be_returned_to(early->instruction)) early.reset();
        const bool is_function = found.code != nullptr && found.code->kind() != Code::Kind::other;
        if (!early) early = is_function ? leave_prologue(frame, *found.code) : leave_builtin_early(frame);
        if (found.code == nullptr && first_handler_ == 0) learn_handlers(frame);
    } else if (frame.index == 1 && found.code != nullptr && found.code->kind() == Code::Kind::baseline &&
               address - found.code->start <= kLongestFramelessStart &&
               slot_of(frame, layout_->bytecode_array_slot) != found.code->data) {
        // It has called the builtin that is about to make its frame.
        early = caller_by(frame, {arch::kPushedByCall});
        if (early && !may_be_returned_to(early->instruction)) early.reset();
    }
    if (found.code != nullptr) {
        name_compiled(frame, found, !early);
    } else if (address >= first_handler_ && address < last_handler_) {
        handler_ = {frame.index, early ? frame.value_of(arch::kV8BytecodeOffsetRegister) : std::nullopt};
    } else if (!early) {
        name_interpreted(frame);
    }
    return {true, early ? early : caller_by_frame_pointer(frame)};
}

void Engine::name_by_address(RuntimeAddress address, uint32_t index) {
    const auto [code, is_certain] = code_.find(address, time());
    // Other code does not lead to its function, and is left to a perf map.
    if (code != nullptr && is_certain && code->kind() == Code::Kind::optimized)
        add(code_.place_in_optimized(*code, address), index);
}

}  // namespace sepia::collector::managed::v8
