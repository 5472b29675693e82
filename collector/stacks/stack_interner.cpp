#include "collector/stacks/stack_interner.h"

#include <numeric>

#include "common/result/limits.h"

namespace sepia::collector {
namespace {

// With the deepest native and kernel stacks, this stays within what a reader accepts.
constexpr size_t kMostScriptFrames = 3000;

// It stands between a program and its runtime, whose stacks are to be the same as without it.
bool is_in_openmp_shim(const Frame& frame) {
    return frame.code->source().path.ends_with("/libsepia-openmp.so");
}

}  // namespace

result::LocationId StackInterner::locate_leaf(const TrackedThread& thread, RuntimeAddress address) {
    return location_of(frames_.user(*thread.process, address));
}

InternedStack StackInterner::intern_kernel_side(result::StackId callers, const CallStack& stack) {
    for (size_t frame = stack.kernel.size(); frame > 1; --frame)
        callers = push(callers, frames_.kernel(stack.kernel[frame - 1] - 1));
    return {callers, location_of(frames_.kernel(stack.leaf))};
}

result::StackId StackInterner::intern_user_calls(const TrackedThread& thread, const CallStack& stack) {
    const auto calls = stack.user.subspan(stack.in_kernel ? 0 : 1);
    const auto add = [this, &process = *thread.process](result::StackId callers, RuntimeAddress call) {
        const Frame frame = frames_.user(process, call);
        return is_in_openmp_shim(frame) ? callers : push(callers, frame);
    };
    if (stack.known == nullptr)
        return recent_.intern(thread.tid, static_cast<result::StackId>(stack.root), calls, add);
    return std::accumulate(calls.rbegin() + stack.known->frames, calls.rend(), stack.known->stack, add);
}

result::LocationId StackInterner::location_of(const Frame& frame, uint32_t replaced) {
    const result::LocationId plain = location_of(frame);
    if (replaced == 0) return plain;
    return hiding_locations_.find_or_make(pair_key(plain, replaced),
                                          [&] { return add_location(frame, replaced); });
}

result::LocationId StackInterner::location_of(ScriptPlaceId place, uint32_t replaced) {
    return script_locations_.find_or_make(pair_key(static_cast<uint32_t>(place), replaced), [&] {
        output_.locations.push_back({.script = scripts_[place], .replaced = replaced});
        return next_location_++;
    });
}

InternedStack StackInterner::intern_with_scripts(const TrackedThread& thread, const CallStack& stack) {
    const auto natives = stack.user_or_leaf();
    const auto native_at = [&](size_t index) {
        return frames_.user(*thread.process, index == 0 && !stack.in_kernel ? stack.leaf : natives[index]);
    };
    const auto scripts = stack.scripts.first(std::min(stack.scripts.size(), kMostScriptFrames));
    mixed_.clear();
    size_t left = natives.size();  // Those from here on are done.
    for (size_t index = scripts.size(); index-- > 0;) {
        const ScriptFrame& script = scripts[index];
        const size_t inner = std::min<size_t>(script.runs_in, left);
        // The native frames are hidden by the innermost of those that run in them, which may be the leaf.
        size_t innermost = index;
        while (innermost > 0 && scripts[innermost - 1].runs_in == script.runs_in) --innermost;
        const size_t hidden =
            std::clamp<size_t>(scripts[innermost].replaces, inner == 0 ? 1 : 0, result::kMostReplacedFrames);
        while (left > inner + hidden) mixed_.push_back(location_of(native_at(--left)));
        uint32_t replaced = 0;
        while (left > inner) replaced = location_of(native_at(--left), replaced) + 1;
        for (; index > innermost; --index) mixed_.push_back(location_of(scripts[index].place, 0));
        mixed_.push_back(location_of(scripts[index].place, replaced));
    }
    while (left > 0) {
        const Frame frame = native_at(--left);
        if (left == 0 || !is_in_openmp_shim(frame)) mixed_.push_back(location_of(frame));
    }

    auto callers = static_cast<result::StackId>(stack.root);
    for (const result::LocationId call : std::span(mixed_).first(mixed_.size() - (stack.in_kernel ? 0 : 1)))
        callers = push(callers, call);
    return stack.in_kernel ? intern_kernel_side(callers, stack) : InternedStack{callers, mixed_.back()};
}

KnownCallers StackInterner::look_up(result::StackRoot root, std::span<const RuntimeAddress> user,
                                    const AddressSpace& code) const {
    KnownCallers known{static_cast<result::StackId>(root)};
    for (const Mapping* mapping = nullptr; known.frames + 1 < user.size(); ++known.frames) {
        const RuntimeAddress address = user[user.size() - 1 - known.frames];
        if (mapping == nullptr || !mapping->holds(address)) mapping = code.search(address);
        // A JIT may have announced other code at the address since.
        if (mapping == nullptr || mapping->module->source().kind == result::ModuleKind::jit) break;
        const result::LocationId* location = mapping->module->locations.find(mapping->offset_of(address));
        const result::StackId* stack =
            location != nullptr ? stacks_.find(key_of(known.stack, *location)) : nullptr;
        if (stack == nullptr) break;
        known.stack = *stack;
    }
    return known;
}

result::LocationId StackInterner::add_location(const Frame& frame, uint32_t replaced) {
    CodeModule& code = *frame.code;
    const uint64_t address = code.stored_address(frame.offset);  // First, as it may find a problem.
    if (!code.source_id) {
        code.source_id = static_cast<finalize::Namer::SourceId>(sources_.size());
        sources_.push_back(code.weak_from_this());
        output_.sources.push_back(code.source());
    }
    output_.locations.push_back({*code.source_id, address, frame.name, nullptr, replaced});
    return next_location_++;
}

void StackInterner::forget_locations(finalize::Namer::SourceId source) {
    recent_.forget();
    if (source >= sources_.size()) return;  // It was of the part before.
    if (const SharedModule module = sources_[source].lock()) module->locations.clear();
}

void StackInterner::start_afresh() {
    for (const auto& source : std::exchange(sources_, {})) {
        if (const SharedModule module = source.lock()) {
            module->source_id.reset();
            module->locations = {};
        }
    }
    stacks_.clear();
    script_locations_ = {};
    hiding_locations_ = {};
    recent_.forget();
    next_location_ = 0;
    next_stack_ = result::kStackRoots;
}

}  // namespace sepia::collector
