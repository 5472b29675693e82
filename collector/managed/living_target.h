// A Target that is a process on this machine. Reading its memory neither stops nor changes it.
#pragma once

#include "collector/managed/runtime/target.h"
#include "collector/tracking/address_space.h"
#include "common/os/process_memory.h"

namespace sepia::collector::managed {

class LivingTarget final : public Target {
public:
    // `library` holds the runtime. Both it and `code` outlast this.
    LivingTarget(uint32_t pid, AddressSpace& code, const CodeModule* library)
        : pid_(pid), code_(code), library_(library) {}

    std::string read(RuntimeAddress address, size_t size) override;
    bool is_out_of_reach() const override { return failure_ != 0; }
    Nanoseconds now() const override { return now_; }
    Code code_at(RuntimeAddress address) override;
    bool follows_call(RuntimeAddress address) override;

    // Before each stack. Within one, a block that was read once is not read again.
    void look_afresh();

    bool is_forbidden() const;

private:
    static constexpr size_t kBlockBytes = 512;
    static constexpr size_t kBlocks = 16;

    uint32_t pid_;
    AddressSpace& code_;
    const CodeModule* library_;
    Nanoseconds now_ = 0;
    os::ProcessMemory memory_{kBlockBytes, kBlocks};
    int failure_ = 0;  // The errno that ended all reading. The pid may be another's after that.
};

}  // namespace sepia::collector::managed
