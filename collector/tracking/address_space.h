// The executable mappings of one process.
#pragma once

#include <vector>

#include "collector/tracking/code_module.h"
#include "collector/tracking/generated_code.h"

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

    // Lets it read code that is in no file from the memory of that living process.
    void belongs_to(uint32_t pid) { living_pid_ = pid; }

    // That of the sample that is about to be unwound.
    void set_time(Nanoseconds now) { generated_.set_time(now); }

    // For the next stack alone; null for none.
    void unwind_with(unwind::ManagedFrames* managed) { managed_ = managed; }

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

    unwind::ManagedFrames* managed_frames() override { return managed_; }
    unwind::FrameRule rule_at(RuntimeAddress address) override;
    unwind::CallSite call_before(RuntimeAddress address) override;
    std::optional<unwind::FrameShape> frame_shape_at(RuntimeAddress address) override;
    std::optional<RuntimeAddress> direct_callee_before(RuntimeAddress address) override;
    std::optional<arch::TracedFrame> traced_frame_at(arch::CodePoint point) override;
    void note_frame_pointer(bool is_set) override;
    bool is_seen_to_set_frame_pointers() override { return sets_frame_pointers(); }

    // For other threads. Null where that would take decoding.
    const std::optional<arch::TracedFrame>* known_traced_frame_at(arch::CodePoint point) const;
    bool sets_frame_pointers() const { return frame_pointer_credit_ > 0; }

private:
    std::string read_code(RuntimeAddress address, size_t size) const;

    std::vector<Mapping> mappings_;  // In order, and disjoint.
    size_t last_found_ = 0;
    std::optional<uint32_t> living_pid_;
    GeneratedCode generated_;
    unwind::ManagedFrames* managed_ = nullptr;
    int frame_pointer_credit_ = 0;
};

}  // namespace sepia::collector
