#include "common/symbols/dwarf/inlined_calls.h"

#include "common/symbols/dwarf/entries.h"
#include "common/symbols/dwarf/entry_names.h"

namespace sepia::symbols {
namespace {

constexpr uint64_t kMostSteps = 20'000'000;

struct HostSearch {
    std::string_view identifier;
    const std::function<bool(const Function&)>& is_wanted;
    EntryNames names;
    std::set<std::string> hosts;
    uint64_t steps = 0;

    void walk(Dwarf_Die& parent, const Dwarf_Die* host, int depth) {
        Dwarf_Die child;
        int status = depth < kDeepestEntry ? dwarf_child(&parent, &child) : 1;
        for (; status == 0 && ++steps < kMostSteps; status = dwarf_siblingof(&child, &child)) {
            const int tag = dwarf_tag(&child);
            if (tag == DW_TAG_inlined_subroutine && host != nullptr) consider(child, *host);
            const bool holds_code = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
                                    tag == DW_TAG_lexical_block || tag == DW_TAG_namespace;
            if (holds_code) walk(child, tag == DW_TAG_subprogram ? &child : host, depth + 1);
        }
    }

    void consider(Dwarf_Die& call, const Dwarf_Die& host) {
        if (!text_of(call, DW_AT_name).starts_with(identifier) || !is_wanted(names.of_function(call))) return;
        const Function function = names.of_function(host);
        if (!function.name.empty() && !is_wanted(function)) hosts.insert(function.name);
    }
};

}  // namespace

std::set<std::string> hosts_of_inlined(const DwarfFile& file, std::string_view identifier,
                                       const std::function<bool(const Function&)>& is_wanted) {
    HostSearch search{identifier, is_wanted};
    Dwarf_CU* unit = nullptr;
    Dwarf_Die root;
    while (dwarf_get_units(file.handle(), unit, &unit, nullptr, nullptr, &root, nullptr) == 0)
        search.walk(root, nullptr, 0);
    return std::move(search.hosts);
}

}  // namespace sepia::symbols
