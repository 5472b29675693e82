// Gives frames and stacks their ids, and lists the new ones in an Increment. Nothing else makes such ids.
#pragma once

#include "collector/stacks/call_stack.h"
#include "collector/stacks/frame.h"
#include "collector/stacks/recent_stacks.h"
#include "collector/tables/increment.h"

namespace sepia::collector {

// As a sample has it.
struct InternedStack {
    result::StackId callers = 0;
    result::LocationId leaf = 0;
};

class StackInterner {
public:
    // The table of stacks starts afresh at `most_stacks`, so memory stays flat. A stack seen again after that
    // merely gets a second id.
    StackInterner(Increment& output, const FrameMaker& frames, const ScriptPlaces& scripts,
                  size_t most_stacks = 730'000)
        : output_(output), frames_(frames), scripts_(scripts), most_stacks_(most_stacks) {}

    InternedStack intern(const TrackedThread& thread, const CallStack& stack) {
        if (!stack.scripts.empty()) [[unlikely]]
            return intern_with_scripts(thread, stack);
        const result::StackId callers =
            stack.user.empty() ? static_cast<result::StackId>(stack.root) : intern_user_calls(thread, stack);
        if (stack.in_kernel) return intern_kernel_side(callers, stack);
        return {callers,
                recent_.leaf(thread.tid, stack.leaf, [&] { return locate_leaf(thread, stack.leaf); })};
    }

    result::LocationId location_of(const Frame& frame) {
        // Each piece of named code has locations of its own, whatever was at its address before.
        const uint64_t key = frame.name == nullptr ? frame.offset
                                                   : uint64_t{1} << 63 | frame.name->serial << 32 |
                                                         (frame.offset - frame.name->start);
        return frame.code->locations.find_or_make(key, [&] { return add_location(frame); });
    }

    // The stack `callers`, and one more call.
    result::StackId push(result::StackId callers, const Frame& call) {
        return push(callers, location_of(call));
    }
    result::StackId push(result::StackId callers, result::LocationId location) {
        if (stacks_.size() == most_stacks_) stacks_.clear();
        return stacks_.find_or_make(key_of(callers, location), [&] {
            output_.stacks.push_back({callers, location});
            return next_stack_++;
        });
    }

    // As far as `user`, which is as in CallStack, has an id already; never its innermost frame. It changes
    // nothing, so any number of threads may call it.
    KnownCallers look_up(result::StackRoot root, std::span<const RuntimeAddress> user,
                         const AddressSpace& code) const;

    // Whenever an address may come to mean something else.
    void forget_addresses() { recent_.forget(); }

    // For a JIT that has reused its memory.
    void forget_locations(finalize::Namer::SourceId source);

    // For a new part.
    void start_afresh();

private:
    static uint64_t key_of(result::StackId callers, result::LocationId location) {
        return uint64_t{callers} << 32 | location;
    }

    result::StackId intern_user_calls(const TrackedThread& thread, const CallStack& stack);
    InternedStack intern_kernel_side(result::StackId callers, const CallStack& stack);
    result::LocationId locate_leaf(const TrackedThread& thread, RuntimeAddress address);
    result::LocationId add_location(const Frame& frame, uint32_t replaced = 0);

    // `replaced` is as in result::Location.
    InternedStack intern_with_scripts(const TrackedThread& thread, const CallStack& stack);
    result::LocationId location_of(const Frame& frame, uint32_t replaced);
    result::LocationId location_of(ScriptPlaceId place, uint32_t replaced);

    Increment& output_;
    const FrameMaker& frames_;
    const ScriptPlaces& scripts_;
    size_t most_stacks_;
    std::vector<std::weak_ptr<CodeModule>> sources_;
    FlatMap<result::StackId> stacks_;
    FlatMap<result::LocationId> script_locations_;  // By place, and what it replaces.
    FlatMap<result::LocationId> hiding_locations_;  // By native location, likewise.
    std::vector<result::LocationId> mixed_;         // The stack in hand, outermost first.
    RecentStacks recent_;
    result::LocationId next_location_ = 0;
    result::StackId next_stack_ = result::kStackRoots;
};

}  // namespace sepia::collector
