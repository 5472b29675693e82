#include "common/symbols/language_names.h"

#include <algorithm>
#include <vector>

#include "common/symbols/byte_reader.h"
#include "common/text/split.h"

namespace sepia::symbols {
namespace {

constexpr size_t kAbsent = std::string_view::npos;

bool is_capital(char letter) {
    return letter >= 'A' && letter <= 'Z';
}

bool is_small(char letter) {
    return letter >= 'a' && letter <= 'z';
}

std::vector<std::string_view> parts_between(std::string_view text, std::string_view separator) {
    std::vector<std::string_view> parts;
    for (size_t end = 0; (end = text.find(separator)) != kAbsent; text.remove_prefix(end + separator.size()))
        parts.push_back(text.substr(0, end));
    parts.push_back(text);
    return parts;
}

// "$2b" is "+".
std::string without_ocaml_escapes(std::string_view text) {
    std::string plain;
    for (size_t at = 0; at < text.size(); ++at) {
        const auto code = text[at] == '$' && at + 2 < text.size()
                              ? text::parse_integer<uint8_t>(text.substr(at + 1, 2), 16)
                              : std::nullopt;
        const bool is_escape = code && *code > ' ';
        plain += is_escape ? static_cast<char>(*code) : text[at];
        if (is_escape) at += 2;
    }
    return plain;
}

// Of "NAME$PARAMETER$PARAMETER$$RESULT". An operator's name starts with "$".
void add_pascal_scope(std::string_view scope, Function& function) {
    if (scope.starts_with('$')) scope.remove_prefix(1);
    const std::string_view name = scope.substr(0, scope.find('$'));
    const std::string_view types = scope.substr(name.size());
    const size_t result = std::min(types.find("$$"), types.size());
    function.name.append(".").append(name);
    function.full_name.append(".").append(name);
    if (result > 1) function.full_name += "(" + replace_all(types.substr(1, result - 1), "$", ", ") + ")";
    if (result < types.size()) function.full_name.append(": ").append(types.substr(result + 2));
}

// GHC's Z-encoding, without the rare codes for tuples and for other characters.
std::optional<std::string> z_decoded(std::string_view text) {
    constexpr std::string_view kSmallCodes = "zabcdeghilmnpqrstuv";
    constexpr std::string_view kSmallMeanings = "z&|^$=>#.<-!+'\\/*_%";
    constexpr std::string_view kCapitalCodes = "ZLRMNC";
    constexpr std::string_view kCapitalMeanings = "Z()[]:";
    std::string plain;
    for (size_t at = 0; at < text.size(); ++at) {
        if (text[at] != 'z' && text[at] != 'Z') {
            plain += text[at];
            continue;
        }
        const bool is_small_code = text[at] == 'z';
        if (++at == text.size()) return std::nullopt;
        const size_t code = (is_small_code ? kSmallCodes : kCapitalCodes).find(text[at]);
        if (code == kAbsent) return std::nullopt;
        plain += (is_small_code ? kSmallMeanings : kCapitalMeanings)[code];
    }
    return plain;
}

}  // namespace

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
    std::string replaced;
    for (const std::string_view part : parts_between(text, from)) replaced.append(part).append(to);
    replaced.resize(replaced.size() - to.size());
    return replaced;
}

// "__MODULE_MOD_PROCEDURE", both in lower case. What gfortran itself adds to a module starts with "__".
std::optional<Function> fortran_name(std::string_view symbol) {
    constexpr std::string_view kMark = "_MOD_";
    const size_t mark = symbol.starts_with("__") ? symbol.find(kMark, 3) : kAbsent;
    if (mark == kAbsent) return std::nullopt;
    const std::string_view module = symbol.substr(2, mark - 2);
    const std::string_view procedure = symbol.substr(mark + kMark.size());
    if (!is_small(module[0]) || std::ranges::any_of(module, is_capital) || procedure.empty())
        return std::nullopt;
    if (!procedure.starts_with("__") && std::ranges::any_of(procedure, is_capital)) return std::nullopt;
    const std::string name = std::string(module).append("::").append(procedure);
    return Function{name, name};
}

// "camlModule__function_STAMP", with a dot after the module from OCaml 5.1 on.
std::optional<Function> ocaml_name(std::string_view symbol) {
    ByteReader reader(symbol);
    if (!reader.skip("caml") || reader.empty() || !is_capital(reader.rest()[0])) return std::nullopt;
    const std::string full = without_ocaml_escapes(replace_all(reader.rest(), "__", "."));
    if (full.find('.') == kAbsent) return std::nullopt;
    if (full.ends_with(".entry")) return Function{full, full};
    const size_t stamp = full.find_last_not_of("0123456789");
    if (stamp + 1 == full.size() || full[stamp] != '_') return std::nullopt;
    // The stamp is all that tells anonymous functions apart.
    const std::string name = full.substr(0, stamp);
    return Function{name.ends_with(".fun") ? full : name, full};
}

// "UNIT_$$_ROUTINE", or "UNIT$_$CLASS_$_OUTER_$$_ROUTINE". A program's unit starts with "P$".
std::optional<Function> pascal_name(std::string_view symbol) {
    constexpr std::string_view kMark = "_$$_";
    const size_t mark = symbol.find(kMark);
    if (mark == kAbsent || mark + kMark.size() == symbol.size()) return std::nullopt;
    std::string_view scopes = symbol.substr(0, mark);
    if (scopes.starts_with("P$")) scopes.remove_prefix(2);
    const std::string unit(scopes.substr(0, scopes.find("$_$")));
    if (unit.empty() || std::ranges::any_of(unit, is_small)) return std::nullopt;
    Function function{unit, unit};
    scopes.remove_prefix(std::min(unit.size() + 3, scopes.size()));
    for (const std::string_view scope : parts_between(scopes, "_$_")) {
        if (!scope.empty()) add_pascal_scope(scope, function);
    }
    add_pascal_scope(symbol.substr(mark + kMark.size()), function);
    return function;
}

// "PACKAGE_Module_function_info", without the package in the program's own modules.
std::optional<Function> haskell_name(std::string_view symbol) {
    if (!symbol.ends_with("_info") || symbol.starts_with("stg_")) return std::nullopt;
    std::vector<std::string_view> parts = parts_between(symbol, "_");
    parts.pop_back();
    if (parts.size() > 2 && parts.back() == "con") parts.pop_back();  // A constructor.
    if (parts.size() < 2 || parts.size() > 3 || std::ranges::any_of(parts, &std::string_view::empty))
        return std::nullopt;
    const auto package = z_decoded(parts.size() == 3 ? parts[0] : "");
    const auto module = z_decoded(parts[parts.size() - 2]);
    const auto function = z_decoded(parts.back());
    if (!package || !module || !function || !is_capital((*module)[0])) return std::nullopt;
    const std::string name = *module + "." + *function;
    return Function{name, package->empty() ? name : *package + ":" + name};
}

// "_i_Class_Category_selector", or "_c_" for a method of the class, with "_" for each colon.
std::optional<Function> objective_c_name(std::string_view symbol) {
    if (!symbol.starts_with("_i_") && !symbol.starts_with("_c_")) return std::nullopt;
    std::string_view rest = symbol.substr(3);
    std::string owner;
    if (const size_t no_category = rest.find("__"); no_category != kAbsent) {
        owner = rest.substr(0, no_category);
        rest.remove_prefix(no_category + 2);
    } else {
        owner = text::take_until(rest, '_');
        owner.append("(").append(text::take_until(rest, '_')).append(")");
        // One of the three has an underscore of its own, and nothing tells which.
        if (!rest.ends_with('_') && rest.find('_') != kAbsent) return std::nullopt;
    }
    if (rest.empty()) return std::nullopt;
    const std::string selector = rest.ends_with('_') ? replace_all(rest, "_", ":") : std::string(rest);
    const std::string name = (symbol[1] == 'i' ? "-[" : "+[") + owner + " " + selector + "]";
    return Function{name, name};
}

}  // namespace sepia::symbols
