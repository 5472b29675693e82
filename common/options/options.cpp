#include "common/options/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "common/os/error.h"
#include "common/text/nearest.h"
#include "common/text/split.h"

namespace sepia {
namespace {

std::string long_name(const std::string& names) {
    return names.substr(0, names.find(','));
}

}  // namespace

Words plain_words(const std::vector<std::string>& texts) {
    Words words;
    for (const std::string& text : texts) words.push_back({text, ""});
    return words;
}

std::vector<std::string> texts_of(const Words& words) {
    std::vector<std::string> texts;
    texts.reserve(words.size());
    for (const Word& word : words) texts.push_back(word.text);
    return texts;
}

void Options::flag(const std::string& names, const std::string& help, bool& target) {
    value(names, "", help, [&target](const std::string&) { target = true; });
}

void Options::value(const std::string& names, Placeholder placeholder, const std::string& help,
                    Option::Setter set) {
    std::string_view letter = names;
    const std::string name(text::take_until(letter, ','));
    const auto known = std::ranges::find(options_, name, &Option::name);
    if (known == options_.end()) {
        options_.push_back({name, std::string(letter), std::move(placeholder), help, {std::move(set)}});
    } else if (known->letter == letter && known->placeholder.text == placeholder.text) {
        known->setters.push_back(std::move(set));
    } else {
        throw std::logic_error(fmt::format("--{} is declared twice, in different forms", name));
    }
}

void Options::text(const std::string& names, Placeholder placeholder, const std::string& help,
                   std::string& target) {
    value(names, std::move(placeholder), help, [&target](const std::string& typed) { target = typed; });
}

void Options::list(const std::string& names, Placeholder placeholder, const std::string& help,
                   std::vector<std::string>& target) {
    value(names, std::move(placeholder), help,
          [&target](const std::string& typed) { target.push_back(typed); });
}

void Options::number(const std::string& names, Placeholder placeholder, const std::string& help,
                     uint64_t& target, uint64_t least, uint64_t most) {
    value(names, std::move(placeholder), help, [&target, names, least, most](const std::string& typed) {
        const auto parsed = text::parse_integer<uint64_t>(typed);
        if (!parsed || *parsed < least || *parsed > most) {
            throw Error(fmt::format("--{} takes a whole number from {} {}, not '{}'", long_name(names), least,
                                    most == UINT64_MAX ? "up" : fmt::format("to {}", most), typed));
        }
        target = *parsed;
    });
}

void Options::choice(const std::string& names, const std::vector<std::string>& choices,
                     const std::string& help, std::function<void(size_t)> set) {
    value(names, {text::join(choices, "|").c_str(), Placeholder::Offer::word, plain_words(choices)}, help,
          [names, choices, set = std::move(set)](const std::string& typed) {
              set(choose("--" + long_name(names) + " value", typed, choices));
          });
}

void Options::borrow(const Options& other, const std::function<bool(const std::string&)>& wanted) {
    for (const Option& option : other.options_) {
        if (!wanted(option.name)) continue;
        const std::string names = option.letter.empty() ? option.name : option.name + "," + option.letter;
        for (const Option::Setter& setter : option.setters)
            value(names, option.placeholder, option.help, setter);
    }
}

void Options::set(const std::string& name, const std::string& typed) const {
    const auto option = std::ranges::find(options_, name, &Option::name);
    if (option == options_.end()) return;
    for (const Option::Setter& setter : option->setters) setter(typed);
}

size_t choose(const std::string& kind, const std::string& typed, const std::vector<std::string>& choices) {
    const auto match = std::find(choices.begin(), choices.end(), text::lower_case(typed));
    if (match == choices.end()) throw Error(text::unknown_name(kind, typed, choices));
    return match - choices.begin();
}

}  // namespace sepia
