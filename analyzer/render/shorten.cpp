#include "analyzer/render/shorten.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "analyzer/render/characters.h"
#include "analyzer/render/shorten_commands.h"

namespace sepia::analyzer {
namespace {

constexpr std::string_view kGap = "...";
constexpr size_t kDeepestShown = 4;

// Replaces what is nested in more than `levels` of <> and () with a gap.
std::string without_nesting(std::string_view name, size_t levels) {
    std::string text;
    size_t depth = 0;
    size_t hidden_from = 0;
    for (size_t index = 0; index < name.size(); ++index) {
        if (name.substr(0, index).ends_with("operator")) {
            const size_t end = std::min(name.find_first_not_of("<>=-", index), name.size());
            if (depth <= levels) text += name.substr(index, end - index);
            if ((index = end) == name.size()) break;
        }
        const char letter = name[index];
        if ((letter == '>' || letter == ')') && depth > 0 && depth-- == levels + 1) {
            const std::string_view hidden = name.substr(hidden_from, index - hidden_from);
            text += hidden.size() > kGap.size() ? kGap : hidden;
        }
        if (depth <= levels) text += letter;
        if ((letter == '<' || letter == '(') && depth++ == levels) hidden_from = index + 1;
    }
    return depth == 0 ? text : std::string(name);
}

std::string cut(std::string_view text, size_t width, size_t head_width) {
    if (display_width(text) <= width) return std::string(text);
    if (width <= kGap.size()) return std::string(head(text, width));
    head_width = std::min(head_width, width - kGap.size());
    return fmt::format("{}{}{}", head(text, head_width), kGap, tail(text, width - kGap.size() - head_width));
}

std::string fit(const std::string& name, size_t width, Style style) {
    if (style != Style::symbol) return cut(name, width, style == Style::path ? 0 : width / 2);
    std::string text = name;
    for (size_t levels = kDeepestShown + 1; levels-- > 0 && display_width(text) > width;) {
        text = without_nesting(name, levels);
    }
    // The end of a qualified name says most, so the outer scopes go next.
    while (display_width(text) > width && text.find("::") != std::string::npos) {
        text = fmt::format("{}{}", kGap, std::string_view(text).substr(text.find("::") + 2));
    }
    return cut(text, width, width / 2);
}

size_t common_prefix(std::string_view one, std::string_view other) {
    return std::mismatch(one.begin(), one.end(), other.begin(), other.end()).first - one.begin();
}

// The name in brief, and then the word at `difference`.
std::string fit_with_difference(const std::string& name, size_t difference, size_t width, Style style) {
    const size_t room = std::min<size_t>(width / 3, 24);
    size_t start = difference == 0 ? 0 : name.find_last_of("<(,: /", difference - 1) + 1;
    if (difference - start > room / 2) start = difference - room / 2;
    while (start < name.size() && is_continuation(name[start])) ++start;
    const size_t end = name.find_first_of(",<>()", difference + 1);
    const std::string hint =
        fmt::format(" [{}]", head(std::string_view(name).substr(start, end - start), room));
    return fit(name, width - std::min(width, display_width(hint)), style) + hint;
}

}  // namespace

std::vector<std::string> shorten(const std::vector<Name>& names, Style style) {
    if (style == Style::command) return shorten_commands(names);
    std::vector<std::string> texts;
    std::map<std::string, std::set<std::string_view>> meanings;
    for (const Name& name : names) {
        texts.push_back(fit(name.text, name.width, style));
        meanings[texts.back()].insert(name.text);
    }

    std::map<std::string, std::string_view> taken;
    for (const Name& name : names) {
        if (display_width(name.text) <= name.width) taken.emplace(name.text, name.text);
    }
    for (size_t index = 0; index < names.size(); ++index) {
        const auto& [name, width] = names[index];
        std::string& text = texts[index];
        if (text == name) continue;
        const std::set<std::string_view>& alike = meanings[text];
        const auto own = alike.find(name);
        if (alike.size() > 1 && width >= 24) {
            // In sorted order, the names that share most with this one are its neighbours.
            const size_t before = own == alike.begin() ? 0 : common_prefix(name, *std::prev(own));
            const size_t after = std::next(own) == alike.end() ? 0 : common_prefix(name, *std::next(own));
            text = fit_with_difference(name, std::max(before, after), width, style);
        }
        size_t number = 0;
        while (taken.emplace(text, name).first->second != name) {
            number = number == 0 ? std::distance(alike.begin(), own) + 1 : number + 1;
            const std::string suffix = fmt::format(" #{}", number);
            text = fit(name, width - std::min(width, suffix.size()), style) + suffix;
        }
    }
    return texts;
}

}  // namespace sepia::analyzer
