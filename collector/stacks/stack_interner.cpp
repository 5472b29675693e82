#include "collector/stacks/stack_interner.h"

#include <numeric>

namespace sepia::collector {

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
        return push(callers, frames_.user(process, call));
    };
    if (stack.known == nullptr)
        return recent_.intern(thread.tid, static_cast<result::StackId>(stack.root), calls, add);
    return std::accumulate(calls.rbegin() + stack.known->frames, calls.rend(), stack.known->stack, add);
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

result::LocationId StackInterner::add_location(const Frame& frame) {
    CodeModule& code = *frame.code;
    const uint64_t address = code.stored_address(frame.offset);  // First, as it may find a problem.
    if (!code.source_id) {
        code.source_id = static_cast<finalize::Namer::SourceId>(sources_.size());
        sources_.push_back(code.weak_from_this());
        output_.sources.push_back(code.source());
    }
    output_.locations.push_back({*code.source_id, address, frame.name});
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
    recent_.forget();
    next_location_ = 0;
    next_stack_ = result::kStackRoots;
}

}  // namespace sepia::collector
