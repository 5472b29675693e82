#include "collector/regions/region_name.h"

#include <algorithm>
#include <cctype>

#include "common/symbols/demangle.h"

namespace sepia::collector {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool is_word_letter(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

std::string without_spaces(std::string text) {
    std::erase_if(text, [](char letter) { return std::isspace(static_cast<unsigned char>(letter)) != 0; });
    return text;
}

// The brackets of operator<, operator->, operator<< and their like stay.
std::string without_template_arguments(std::string_view name) {
    const size_t operator_start = std::min(name.rfind("operator"), name.size());
    std::string plain;
    int depth = 0;
    for (const char letter : name.substr(0, operator_start)) {
        depth += letter == '<' ? 1 : 0;
        if (depth == 0) plain += letter;
        depth -= letter == '>' && depth > 0 ? 1 : 0;
    }
    return plain.append(name.substr(operator_start));
}

// Where the last list of parameters opens, if at most qualifiers follow it.
size_t find_parameters(std::string_view name) {
    size_t place = name.rfind(')');
    if (place == kNowhere || name.find_first_of(":>", place) != kNowhere) return kNowhere;
    for (int depth = 0; place != kNowhere; --place) {
        depth += name[place] == ')' ? 1 : name[place] == '(' ? -1 : 0;
        if (depth == 0) break;
    }
    return place == kNowhere || name.substr(0, place).ends_with("operator") ? kNowhere : place;
}

}  // namespace

RegionName::RegionName(std::string typed) : typed_(std::move(typed)), wanted_(without_spaces(typed_)) {
    is_anchored_ = wanted_.starts_with("::");
    if (is_anchored_) wanted_.erase(0, 2);
    const size_t parameters = find_parameters(wanted_);
    has_parameters_ = parameters != kNowhere;
    if (has_parameters_ && wanted_.compare(parameters, 6, "(void)") == 0) wanted_.erase(parameters + 1, 4);

    const std::string stem = without_template_arguments(std::string_view(wanted_).substr(0, parameters));
    if (stem.find("operator") != kNowhere) return;
    identifier_.assign(std::find_if_not(stem.rbegin(), stem.rend(), is_word_letter).base(), stem.end());
}

bool RegionName::ends(std::string_view name) const {
    if (!name.ends_with(wanted_)) return false;
    name.remove_suffix(wanted_.size());
    return name.empty() || (!is_anchored_ && name.ends_with("::"));
}

bool RegionName::matches_symbol(std::string_view symbol) const {
    if (symbol == wanted_) return true;
    // Demangling is slow, and a mangled name spells out its identifier.
    if (symbol.find(identifier_) == kNowhere) return false;
    const std::string_view origin = symbols::origin_name(symbol.substr(0, symbol.find("._omp_fn.")));
    return origin == wanted_ || matches(symbols::demangle(origin));
}

bool RegionName::matches(const symbols::ScriptFunction& function) const {
    const std::string name = without_spaces(has_parameters_ ? function.full_name : function.name);
    return name == wanted_ || (!is_anchored_ && name.ends_with("." + wanted_));
}

bool RegionName::matches(const symbols::Function& function) const {
    if (!has_parameters_) {
        const std::string name = without_spaces(function.name);
        return ends(name) || ends(without_template_arguments(name));
    }
    const std::string full = without_spaces(function.full_name);
    const size_t parameters = find_parameters(full);
    // A C function's symbol does not tell its parameters.
    if (parameters == kNowhere) return wanted_.starts_with(full + "(");
    const std::string list = full.substr(parameters);
    const std::string unqualified_list = list.substr(0, list.rfind(')') + 1);
    const std::string name = without_spaces(function.name);
    for (const std::string& stem : {full.substr(0, parameters), name, without_template_arguments(name)}) {
        if (ends(stem + list) || ends(stem + unqualified_list)) return true;
    }
    return false;
}

}  // namespace sepia::collector
