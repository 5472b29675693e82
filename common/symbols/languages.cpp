#include "common/symbols/languages.h"

#include "common/symbols/symbol_table.h"

namespace sepia::symbols {
namespace {

constexpr std::string_view kAdaMain = "_ada_";

bool is_ada_source(std::string_view source) {
    return source.ends_with(".adb") || source.ends_with(".ads");
}

}  // namespace

Languages::Languages(std::span<const Symbol> symbols, std::span<const std::string_view> sources) {
    // GNAT wants the unit Parent.Child in parent-child.adb.
    for (std::string_view source : sources) {
        source.remove_prefix(source.rfind('/') + 1);
        if (is_ada_source(source)) ada_roots_.insert(source.substr(0, source.find_first_of("-.")));
    }
    bool has_ada_runtime = !ada_roots_.empty();
    for (const Symbol& symbol : symbols) {
        has_ada_runtime |= symbol.name.starts_with("__gnat_");
        // GHC's runtime, the program's entry, or one of the workers ("$w") that every library has.
        has_haskell_ |= symbol.name.ends_with("_info") &&
                        (symbol.name.starts_with("stg_ap_") || symbol.name == "ZCMain_main_info" ||
                         symbol.name.find("_zdw") != std::string_view::npos);
    }
    if (has_ada_runtime) ada_roots_.insert({"ada", "gnat", "interfaces", "system"});
}

bool Languages::could_matter(std::string_view symbol) {
    if (is_mangled(symbol)) return false;
    return symbol.find("__", 1) != std::string_view::npos || symbol.ends_with("_info") ||
           symbol.starts_with(kAdaMain) || symbol.starts_with("_i_") || symbol.starts_with("_c_");
}

Language Languages::of(std::string_view symbol, std::string_view source) const {
    if (source.ends_with(".m") || source.ends_with(".mm")) return Language::objective_c;
    if (is_ada_source(source)) return Language::ada;
    if (source.ends_with(".c")) return Language::unknown;
    if (symbol.starts_with(kAdaMain)) symbol.remove_prefix(kAdaMain.size());
    if (ada_roots_.contains(symbol.substr(0, symbol.find("__")))) return Language::ada;
    return has_haskell_ ? Language::haskell : Language::unknown;
}

}  // namespace sepia::symbols
