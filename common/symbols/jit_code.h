// Named pieces of generated code, by address. A later piece replaces what it overlaps.
#pragma once

#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "common/symbols/function.h"

namespace sepia::symbols {

struct JitEntry {
    uint64_t start = 0;
    uint64_t size = 0;
    std::string name;
    uint64_t serial = 0;  // For a reader that must tell pieces at one address apart.
};

using SharedJitEntry = std::shared_ptr<const JitEntry>;

// Stands for the name where an address has had several, and nothing tells which a sample met.
inline constexpr std::string_view kReusedAddress = "[jit: reused address]";

class JitCode {
public:
    // False for one without a name or an extent, which is passed over.
    bool add(JitEntry entry);

    // The latest entry that covers the address, or null.
    SharedJitEntry find(uint64_t address) const;

    // Whether entries of different names have covered the address.
    bool is_reused(uint64_t address) const;

    // The entries of other names that adding `entry` would replace, at least in part.
    std::vector<SharedJitEntry> rivals_of(const JitEntry& entry) const;

private:
    struct Piece {
        uint64_t end = 0;
        SharedJitEntry entry;
        bool is_reused = false;
    };

    const Piece* piece_at(uint64_t address) const;
    void split_at(uint64_t address);

    std::map<uint64_t, Piece> pieces_;  // By start. They never overlap.
};

Function function_of(const JitEntry& entry);

}  // namespace sepia::symbols
