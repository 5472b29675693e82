#include "common/symbols/jit_code.h"

#include "common/symbols/demangle.h"

namespace sepia::symbols {

bool JitCode::add(JitEntry entry) {
    const uint64_t start = entry.start;
    const uint64_t end = start + entry.size;
    if (end <= start || entry.name.empty()) return false;
    split_at(start);
    split_at(end);
    pieces_.erase(pieces_.lower_bound(start), pieces_.lower_bound(end));
    pieces_[start] = {end, std::make_shared<const JitEntry>(std::move(entry))};
    return true;
}

void JitCode::split_at(uint64_t address) {
    const auto next = pieces_.lower_bound(address);
    if (next == pieces_.begin()) return;
    Piece& before = std::prev(next)->second;
    if (before.end <= address) return;
    pieces_.emplace_hint(next, address, before);
    before.end = address;
}

SharedJitEntry JitCode::find(uint64_t address) const {
    const auto next = pieces_.upper_bound(address);
    if (next == pieces_.begin() || std::prev(next)->second.end <= address) return nullptr;
    return std::prev(next)->second.entry;
}

Function function_of(const JitEntry& entry) {
    Function function = demangle(entry.name);
    function.start = entry.start;
    function.size = entry.size;
    return function;
}

}  // namespace sepia::symbols
