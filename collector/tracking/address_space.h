// The executable mappings of one process.
#pragma once

#include <vector>

#include "collector/tracking/code_module.h"

namespace sepia::collector {

struct Mapping {
    RuntimeAddress start = 0;
    RuntimeAddress end = 0;
    uint64_t offset = 0;  // Of `start`, in the module's addresses.
    SharedModule module;

    bool holds(RuntimeAddress address) const { return address - start < end - start; }
    uint64_t offset_of(RuntimeAddress address) const { return address - start + offset; }
};

class AddressSpace final : public unwind::RuleSource {
public:
    // Replaces what it overlaps. No backend reports unmapping, and nothing runs in unmapped memory.
    void map(Mapping mapping);

    // Gives all code that is in no file to `module`.
    void reassign_jit_code(const SharedModule& module);

    const Mapping* find(RuntimeAddress address) {
        if (last_found_ < mappings_.size() && mappings_[last_found_].holds(address))
            return &mappings_[last_found_];
        const Mapping* found = search(address);
        if (found != nullptr) last_found_ = found - mappings_.data();
        return found;
    }

    // The same, remembering nothing.
    const Mapping* search(RuntimeAddress address) const;

    const std::vector<Mapping>& mappings() const { return mappings_; }

    unwind::FrameRule rule_at(RuntimeAddress address) override;
    unwind::CallSite call_before(RuntimeAddress address) override;
    std::optional<unwind::FrameShape> frame_shape_at(RuntimeAddress address) override;
    std::optional<RuntimeAddress> direct_callee_before(RuntimeAddress address) override;

private:
    std::vector<Mapping> mappings_;  // In order, and disjoint.
    size_t last_found_ = 0;
};

}  // namespace sepia::collector
