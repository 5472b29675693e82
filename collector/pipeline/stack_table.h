// Gives locations and stacks their ids, and lists the new ones in an Increment.
#pragma once

#include "collector/pipeline/increment.h"
#include "collector/tracking/code_module.h"

namespace sepia::collector {

class StackTable {
public:
    // The table of stacks starts afresh at `most_stacks`, so memory stays flat. A stack seen again after that
    // merely gets a second id.
    explicit StackTable(Increment& output, size_t most_stacks = 190'000)
        : output_(output), most_stacks_(most_stacks) {}

    result::LocationId location(const SharedModule& module, uint64_t offset) {
        return module->locations.find_or_make(offset, [&] { return add_location(module, offset); });
    }

    // Each piece of code that a JIT announces has locations of its own, whatever was at its address before.
    result::LocationId location(const SharedModule& module, uint64_t address,
                                const symbols::SharedJitEntry& code) {
        const uint64_t key = uint64_t{1} << 63 | code->serial << 32 | (address - code->start);
        return module->locations.find_or_make(key, [&] {
            const result::LocationId id = add_location(module, address);
            output_.locations.back().announced = code;
            return id;
        });
    }

    result::StackId stack(result::StackId caller, result::LocationId location) {
        if (stacks_.size() == most_stacks_) stacks_.clear();
        return stacks_.find_or_make(uint64_t{caller} << 32 | location, [&] {
            output_.stacks.push_back({caller, location});
            return next_stack_++;
        });
    }

    // Adds nothing, so any number of threads may call it. Null for a stack that has no id yet.
    const result::StackId* known_stack(result::StackId caller, const CodeModule& module,
                                       uint64_t offset) const {
        const result::LocationId* location = module.locations.find(offset);
        return location != nullptr ? stacks_.find(uint64_t{caller} << 32 | *location) : nullptr;
    }

    // For a JIT that has reused its memory.
    void forget_locations(finalize::Namer::SourceId source);

    // For a new part.
    void start_afresh();

private:
    result::LocationId add_location(const SharedModule& module, uint64_t offset);

    Increment& output_;
    size_t most_stacks_;
    std::vector<std::weak_ptr<CodeModule>> sources_;
    FlatMap<result::StackId> stacks_;
    result::LocationId next_location_ = 0;
    result::StackId next_stack_ = result::kStackRoots;
};

}  // namespace sepia::collector
