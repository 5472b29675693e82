#include "common/symbols/dwarf/scopes.h"

#include <algorithm>
#include <unordered_set>

#include "common/symbols/dwarf/entries.h"

namespace sepia::symbols {
namespace {

template <class Visit>
void for_each_within(std::span<const uint64_t> addresses, uint64_t start, uint64_t end, const IsCode& is_code,
                     Visit visit) {
    size_t index = std::ranges::lower_bound(addresses, start) - addresses.begin();
    if (index == addresses.size() || addresses[index] >= end || !is_code(start)) return;
    for (; index < addresses.size() && addresses[index] < end; ++index) visit(index);
}

class ScopeWalk {
public:
    ScopeWalk(std::span<const uint64_t> addresses, const IsCode& is_code)
        : addresses_(addresses), is_code_(is_code), unplaced_(addresses.size()) {
        found_.innermost.assign(addresses.size(), kNoScope);
    }

    // Most functions stand in a namespace. Those of lambdas, local classes and Rust's types lie deeper, among
    // the many entries that describe types, which a `thorough` search reads too.
    void find_functions(Dwarf_Die& parent, bool thorough, int depth = 0) {
        Dwarf_Die child;
        int status = depth < kDeepestEntry ? dwarf_child(&parent, &child) : 1;
        for (; status == 0 && unplaced_ > 0; status = dwarf_siblingof(&child, &child)) {
            if (is_spent()) return;
            const int tag = dwarf_tag(&child);
            if (tag == DW_TAG_subprogram) claim(child, kNoScope, depth);
            const bool may_hold_functions =
                is_class(tag) || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
            if (tag == DW_TAG_namespace || tag == DW_TAG_module || (thorough && may_hold_functions)) {
                find_functions(child, thorough, depth + 1);
            }
        }
    }

    Scopes take() { return std::move(found_); }

private:
    // Sibling links that were damaged can make a walk take for ever.
    bool is_spent() { return ++steps_ > kMostSteps; }

    // Gives the function those addresses of `outer` that it holds. If there are any, looks for inlined calls.
    void claim(Dwarf_Die& function, size_t outer, int depth) {
        const size_t scope = found_.scopes.size();
        size_t claimed = 0;
        for_each_range(function, [&](uint64_t start, uint64_t end) {
            for_each_within(addresses_, start, end, is_code_, [&](size_t index) {
                if (found_.innermost[index] != outer) return;
                found_.innermost[index] = scope;
                ++claimed;
            });
        });
        if (claimed == 0) return;
        if (outer == kNoScope) unplaced_ -= claimed;
        found_.scopes.push_back({function, outer});
        find_inlined_calls(function, scope, depth + 1);
    }

    void find_inlined_calls(Dwarf_Die& parent, size_t scope, int depth) {
        if (depth >= kDeepestEntry) return;
        for_each_child(parent, [&](Dwarf_Die& child) {
            if (is_spent()) return;
            const int tag = dwarf_tag(&child);
            if (tag == DW_TAG_inlined_subroutine) claim(child, scope, depth);
            if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block) {
                find_inlined_calls(child, scope, depth + 1);
            }
        });
    }

    static constexpr uint64_t kMostSteps = 200'000'000;

    std::span<const uint64_t> addresses_;
    const IsCode& is_code_;
    size_t unplaced_;
    uint64_t steps_ = 0;
    Scopes found_;
};

}  // namespace

std::map<Dwarf_Off, std::vector<size_t>> find_units(Dwarf* dwarf, std::span<const uint64_t> addresses,
                                                    const IsCode& is_code) {
    std::map<Dwarf_Off, std::vector<size_t>> units;
    std::vector<bool> placed(addresses.size());
    size_t unplaced = addresses.size();
    const auto place = [&](Dwarf_Off unit, uint64_t start, uint64_t end) {
        for_each_within(addresses, start, end, is_code, [&](size_t index) {
            if (placed[index]) return;
            placed[index] = true;
            --unplaced;
            units[unit].push_back(index);
        });
    };

    Dwarf_Aranges* ranges = nullptr;
    size_t count = 0;
    if (dwarf_getaranges(dwarf, &ranges, &count) != 0) count = 0;
    std::unordered_set<Dwarf_Off> listed;
    for (size_t index = 0; index < count; ++index) {
        Dwarf_Addr start = 0;
        Dwarf_Word size = 0;
        Dwarf_Off unit = 0;
        if (dwarf_getarangeinfo(dwarf_onearange(ranges, index), &start, &size, &unit) != 0) continue;
        listed.insert(unit);
        place(unit, start, start + size);
    }

    // Clang writes no .debug_aranges, and a program may mix its units with GCC's.
    Dwarf_CU* unit = nullptr;
    Dwarf_Die entry;
    uint8_t type = 0;
    while (unplaced > 0 && dwarf_get_units(dwarf, unit, &unit, nullptr, &type, &entry, nullptr) == 0) {
        if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
        const Dwarf_Off offset = dwarf_dieoffset(&entry);
        if (listed.contains(offset)) continue;
        for_each_range(entry, [&](uint64_t start, uint64_t end) { place(offset, start, end); });
    }
    for (auto& [offset, indices] : units) std::ranges::sort(indices);
    return units;
}

Scopes find_scopes(Dwarf_Die unit, std::span<const uint64_t> addresses, const IsCode& is_code) {
    ScopeWalk walk(addresses, is_code);
    for (const bool thorough : {false, true}) walk.find_functions(unit, thorough);
    return walk.take();
}

}  // namespace sepia::symbols
