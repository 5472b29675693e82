#include "common/symbols/jit_code.h"

#include "common/symbols/demangle.h"

namespace sepia::symbols {

bool JitCode::add(JitEntry entry) {
    const uint64_t start = entry.start;
    const uint64_t end = start + entry.size;
    if (end <= start || entry.name.empty()) return false;
    split_at(start);
    split_at(end);
    std::vector<std::pair<uint64_t, uint64_t>> reused;
    for (auto old = pieces_.lower_bound(start); old != pieces_.end() && old->first < end;
         old = pieces_.erase(old)) {
        if (!old->second.is_reused && old->second.entry->name == entry.name) continue;
        if (reused.empty() || reused.back().second != old->first) reused.emplace_back(old->first, 0);
        reused.back().second = old->second.end;
    }
    pieces_[start] = {end, std::make_shared<const JitEntry>(std::move(entry))};
    for (const auto& [first, after] : reused) {
        split_at(first);
        split_at(after);
        pieces_[first].is_reused = true;
    }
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

const JitCode::Piece* JitCode::piece_at(uint64_t address) const {
    const auto next = pieces_.upper_bound(address);
    if (next == pieces_.begin() || std::prev(next)->second.end <= address) return nullptr;
    return &std::prev(next)->second;
}

SharedJitEntry JitCode::find(uint64_t address) const {
    const Piece* piece = piece_at(address);
    return piece != nullptr ? piece->entry : nullptr;
}

bool JitCode::is_reused(uint64_t address) const {
    const Piece* piece = piece_at(address);
    return piece != nullptr && piece->is_reused;
}

std::vector<SharedJitEntry> JitCode::rivals_of(const JitEntry& entry) const {
    std::vector<SharedJitEntry> rivals;
    auto piece = pieces_.upper_bound(entry.start);
    if (piece_at(entry.start) != nullptr) --piece;
    for (; piece != pieces_.end() && piece->first < entry.start + entry.size; ++piece) {
        if (piece->second.entry->name != entry.name) rivals.push_back(piece->second.entry);
    }
    return rivals;
}

Function function_of(const JitEntry& entry) {
    if (entry.name == kReusedAddress) return nameless(entry.name);
    Function function = is_mangled(entry.name) ? demangle(entry.name) : Function{entry.name, entry.name};
    function.start = entry.start;
    function.size = entry.size;
    return function;
}

}  // namespace sepia::symbols
