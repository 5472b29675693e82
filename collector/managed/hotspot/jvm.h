// Unwinds and names the frames of a HotSpot JVM: interpreted, compiled and inlined methods, and its stubs.
#pragma once

#include "collector/managed/hotspot/code_cache.h"
#include "collector/managed/runtime/runtime.h"

namespace sepia::collector::managed::hotspot {

class Jvm final : public Runtime {
public:
    // `exports` are those of libjvm.so, which is loaded at `bias`.
    Jvm(std::unique_ptr<Target> target, ScriptPlaces& places, std::shared_ptr<const Exports> exports,
        uint64_t bias)
        : Runtime(std::move(target), places), exports_(std::move(exports)), bias_(bias) {}

    Jvm(std::unique_ptr<Target> target, ScriptPlaces& places, Layout layout)
        : Runtime(std::move(target), places) {
        adopt(std::move(layout));
    }

    unwind::ManagedStep step(const unwind::ManagedFrame& frame) override;
    void name_by_address(RuntimeAddress address, uint32_t index) override;

private:
    using Caller = std::optional<unwind::ManagedCaller>;

    void adopt(Layout layout);
    bool is_its_code(RuntimeAddress address);
    bool may_be_returned_to(RuntimeAddress address);
    Caller if_sound(Caller caller);
    Caller leave_interpreter(const unwind::ManagedFrame& frame);
    Caller leave_method_entry(const unwind::ManagedFrame& frame);
    bool has_call_below(const unwind::ManagedFrame& frame, RuntimeAddress end);
    Caller leave_stub(const unwind::ManagedFrame& frame, const Site& site);

    std::shared_ptr<const Exports> exports_;
    uint64_t bias_ = 0;
    Nanoseconds next_attempt_ = 0;
    int attempts_ = 0;
    std::optional<Layout> layout_;
    std::optional<Methods> methods_;
    std::optional<CodeCache> code_;
};

}  // namespace sepia::collector::managed::hotspot
