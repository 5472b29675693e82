#include "common/symbols/dwarf/entry_names.h"

#include <algorithm>
#include <array>

#include "common/symbols/demangle.h"
#include "common/symbols/dwarf/entries.h"

namespace sepia::symbols {
namespace {

constexpr int kDeepestName = 32;

// GCC's spelling, and the demangler's.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kSpellings{{
    {"long long unsigned int", "unsigned long long"},
    {"long unsigned int", "unsigned long"},
    {"short unsigned int", "unsigned short"},
    {"__int128 unsigned", "unsigned __int128"},
    {"long int", "long"},
    {"short int", "short"},
    {"{anonymous}", "(anonymous namespace)"},
}};

std::string own_name(Dwarf_Die& die) {
    std::string name(text_of(die, DW_AT_name));
    for (const auto& [from, to] : kSpellings) {
        for (size_t at = 0; (at = name.find(from, at)) != std::string::npos; at += to.size()) {
            name.replace(at, from.size(), to);
        }
    }
    return name;
}

// The entry that stands in the function's own scope.
Dwarf_Die declaration_of(Dwarf_Die die) {
    for (int step = 0; step < kDeepestName; ++step) {
        std::optional<Dwarf_Die> next = follow(die, DW_AT_abstract_origin);
        if (!next) next = follow(die, DW_AT_specification);
        if (!next) break;
        die = *next;
    }
    return die;
}

// The units that dwz makes have no language; the one that uses them does.
int source_language(Dwarf_Die& declaration, Dwarf_Die& use) {
    for (Dwarf_Die* die : {&declaration, &use}) {
        Dwarf_Die unit;
        const int language = dwarf_srclang(dwarf_diecu(die, &unit, nullptr, nullptr));
        if (language >= 0) return language;
    }
    return -1;
}

bool is_c_plus_plus(int language) {
    constexpr int kCPlusPlus17 = 0x2a;
    constexpr int kCPlusPlus20 = 0x2b;
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
           language == kCPlusPlus17 || language == kCPlusPlus20;
}

bool is_lambda(Dwarf_Die& type) {
    bool found = false;
    for_each_child(
        type, [&](Dwarf_Die& member) { found |= text_of(member, DW_AT_name).starts_with("operator()"); });
    return found;
}

// A parameter's own const is no part of its function's type.
std::string without_const(std::string type) {
    constexpr std::string_view kConst = " const";
    if (type.ends_with(kConst)) type.resize(type.size() - kConst.size());
    return type;
}

}  // namespace

std::string_view mangled_name(Dwarf_Die& function) {
    std::string_view name = text_of(function, DW_AT_linkage_name);
    if (name.empty()) name = text_of(function, DW_AT_MIPS_linkage_name);
    return is_mangled(name) ? origin_name(name) : "";
}

Function EntryNames::of_function(Dwarf_Die function, int depth) {
    if (const std::string_view mangled = mangled_name(function); !mangled.empty()) return demangle(mangled);
    const std::string name = own_name(function);
    Dwarf_Die declaration = declaration_of(function);
    const int language = source_language(declaration, function);
    if (language == DW_LANG_Ada83 || language == DW_LANG_Ada95) return demangle(name, Language::ada);
    if (name.empty() || depth > kDeepestName || !is_c_plus_plus(language)) return {name, name};
    if (const auto [known, is_new] = functions_.try_emplace(declaration.addr, Function{name, name});
        !is_new) {
        return known->second;
    }

    const std::string qualified = scope_of(declaration, depth) + name;
    const bool has_c_linkage = qualified == name && name.find('<') == std::string::npos &&
                               dwarf_hasattr(&declaration, DW_AT_external) != 0;
    // Line tables alone have no declarations, and so no parameters either.
    const bool is_described = qualified != name || dwarf_hasattr(&declaration, DW_AT_decl_line) != 0;
    const std::string parameters = is_described && !has_c_linkage ? parameters_of(declaration, depth) : "";
    return functions_[declaration.addr] = {qualified, qualified + parameters};
}

// Entries do not point to their parents, but lie after them and before their next siblings.
std::optional<Dwarf_Die> EntryNames::parent_of(Dwarf_Die& die) {
    Dwarf_Die scope;
    if (dwarf_diecu(&die, &scope, nullptr, nullptr) == nullptr) return std::nullopt;
    for (int depth = 0; depth < kDeepestEntry; ++depth) {
        const auto [known, is_new] = children_.try_emplace(scope.addr);
        std::vector<Dwarf_Die>& children = known->second;
        if (is_new) for_each_child(scope, [&](Dwarf_Die& child) { children.push_back(child); });
        const auto next = std::ranges::upper_bound(children, die.addr, {}, &Dwarf_Die::addr);
        if (next == children.begin()) break;
        if (next[-1].addr == die.addr) return scope;
        scope = next[-1];
    }
    return std::nullopt;
}

// Empty, or ending in "::".
std::string EntryNames::scope_of(Dwarf_Die& die, int depth) {
    std::optional<Dwarf_Die> parent = parent_of(die);
    while (parent && dwarf_tag(&*parent) == DW_TAG_lexical_block) parent = parent_of(*parent);
    if (!parent) return {};
    const int tag = dwarf_tag(&*parent);
    if (tag == DW_TAG_subprogram) return of_function(*parent, depth + 1).full_name + "::";
    return tag == DW_TAG_namespace || is_class(tag) ? of_type(parent, depth + 1) + "::" : "";
}

std::string EntryNames::of_type(std::optional<Dwarf_Die> type, int depth) {
    if (!type) return "void";
    if (depth > kDeepestName) return "?";
    if (const auto [known, is_new] = types_.try_emplace(type->addr, "?"); !is_new) return known->second;
    std::string name = spell_type(*type, depth + 1);
    name.resize(std::min(name.size(), kLongestDemangledName));
    return types_[type->addr] = name;
}

std::string EntryNames::spell_type(Dwarf_Die& type, int depth) {
    std::optional<Dwarf_Die> inner = follow(type, DW_AT_type);
    const int inner_tag = inner ? dwarf_tag(&*inner) : 0;
    switch (const int tag = dwarf_tag(&type)) {
        case DW_TAG_pointer_type:
            if (inner_tag != DW_TAG_subroutine_type) return of_type(inner, depth) + "*";
            return of_type(follow(*inner, DW_AT_type), depth) + " (*)" + parameters_of(*inner, depth);
        case DW_TAG_reference_type:
            return of_type(inner, depth) + "&";
        case DW_TAG_rvalue_reference_type:
            return of_type(inner, depth) + "&&";
        case DW_TAG_const_type:
            return without_const(of_type(inner, depth)) + " const";
        case DW_TAG_volatile_type:
            return of_type(inner, depth) + " volatile";
        case DW_TAG_restrict_type:
            return of_type(inner, depth);
        case DW_TAG_array_type:
            return of_type(inner, depth) + " []";
        case DW_TAG_subroutine_type:
            return of_type(inner, depth) + " " + parameters_of(type, depth);
        case DW_TAG_ptr_to_member_type:
            return of_type(inner, depth) + " " + of_type(follow(type, DW_AT_containing_type), depth) + "::*";
        case DW_TAG_typedef:
            // It stands for its type, unless it is that type's only name.
            if (!(is_class(inner_tag) || inner_tag == DW_TAG_enumeration_type) || !own_name(*inner).empty()) {
                return of_type(inner, depth);
            }
            return scope_of(type, depth) + own_name(type);
        default:
            if (const auto definition = follow(type, DW_AT_signature)) return of_type(definition, depth);
            Dwarf_Die declaration = declaration_of(type);
            std::string name = own_name(type);
            if (name.empty() && tag == DW_TAG_namespace) name = "(anonymous namespace)";
            if (name.empty() || name.starts_with("<lambda")) {
                // DWARF lacks the number that the demangler shows.
                const auto line = number_of(type, DW_AT_decl_line);
                name = (is_lambda(type) ? "{lambda" : "{unnamed type") +
                       (line ? "@" + std::to_string(*line) : "") + "}";
            }
            return scope_of(declaration, depth) + name;
    }
}

std::string EntryNames::parameters_of(Dwarf_Die& function, int depth) {
    std::string list;
    std::string qualifier;
    const auto add = [&](Dwarf_Die& child) {
        const int tag = dwarf_tag(&child);
        if (tag != DW_TAG_formal_parameter && tag != DW_TAG_unspecified_parameters) return;
        if (list.size() > kLongestDemangledName) return;
        Dwarf_Die parameter = declaration_of(child);
        const std::string type = tag == DW_TAG_formal_parameter
                                     ? without_const(of_type(follow(parameter, DW_AT_type), depth + 1))
                                     : "...";
        if (dwarf_hasattr(&parameter, DW_AT_artificial) == 0) {
            list += (list.empty() ? "" : ", ") + type;
        } else if (list.empty() && type.ends_with(" const*")) {
            qualifier = " const";  // From `this`.
        }
    };
    for_each_child(function, [&](Dwarf_Die& child) {
        dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack ? for_each_child(child, add) : add(child);
    });
    return "(" + list + ")" + qualifier;
}

}  // namespace sepia::symbols
