// The code that a JVM has generated: compiled methods, with what was inlined at each address, and stubs.
#pragma once

#include "arch/frame_tracer.h"
#include "collector/managed/hotspot/methods.h"

namespace sepia::collector::managed::hotspot {

// What is known of one address.
struct Site {
    ScriptPlaceId place = ScriptPlaceId::none;
    uint32_t frame_bytes = 0;  // 0 where the code does not say, as in most stubs.
    bool has_saved_frame_pointer = true;
    bool may_be_returned_to = false;
    bool is_method = false;
    bool thaws_frames =
        false;  // A virtual thread returns here, to have its next frames copied from the heap.
    bool interrupts_caller = false;  // The caller has made no call: it has met a safepoint's poll.
    // Of a frame that is to be deoptimized: where the address that it was to return to is, from the stack
    // pointer.
    std::optional<uint32_t> original_slot;
};

class CodeCache {
public:
    CodeCache(Target& target, const Layout& layout, Methods& methods, ScriptPlaces& places);

    bool holds(RuntimeAddress address) const { return heap_of(address) != nullptr; }

    // Nothing where no code is known there.
    std::optional<Site> site_at(arch::CodePoint point, Nanoseconds time);

private:
    struct ScopeStart {
        int32_t code_offset = 0;  // Just after the instructions that it is for.
        uint32_t scope = 0;
    };

    struct Blob {
        RuntimeAddress start = 0;
        RuntimeAddress end = 0;
        std::string identity;
        std::string header;
        std::string name;
        Nanoseconds met_at = 0;
        bool is_method = false;

        std::optional<std::vector<ScopeStart>> scopes;
        FlatMap<Site> sites;
    };

    const CodeHeap* heap_of(RuntimeAddress address) const;
    std::optional<RuntimeAddress> block_of(RuntimeAddress address);
    std::optional<Blob> read_blob(RuntimeAddress address);
    bool is_still_there(const Blob& blob);
    RuntimeAddress code_of(const Blob& blob) const;
    const std::vector<ScopeStart>& scopes_of(Blob& blob);
    ScriptPlaceId place_of_scope(const Blob& blob, uint32_t scope);
    ScriptPlaceId place_in_method(Blob& blob, arch::CodePoint point);
    Site read_site(Blob& blob, arch::CodePoint point);

    Target& target_;
    const Layout& layout_;
    Methods& methods_;
    ScriptPlaces& places_;
    CodeByTime<Blob> blobs_;
    std::map<RuntimeAddress, std::string> blob_names_;
};

}  // namespace sepia::collector::managed::hotspot
