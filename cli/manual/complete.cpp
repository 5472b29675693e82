#include <fmt/format.h>

#include "cli/manual/manual.h"
#include "cli/vtune/flags.h"
#include "common/os/files.h"

namespace sepia::cli {
namespace {

// What may follow a command's name.
struct Grammar {
    std::vector<Option> options;
    std::string dashes;  // Before a long option.
    Words kinds;
    bool takes_target = false;

    const Option* find(std::string_view word) const {
        for (const Option& option : options) {
            if (word == dashes + option.name || (!option.letter.empty() && word == "-" + option.letter))
                return &option;
        }
        return nullptr;
    }
};

// `before` is the part of the word that is already settled, such as "--format=".
std::string offer(const Words& candidates, std::string_view typed, std::string_view before = {}) {
    std::string answer = "words\n";
    for (const auto& [word, meaning] : candidates) {
        if (word.starts_with(typed))
            answer += fmt::format("{}{}\t{}\n", before, word, meaning.substr(0, meaning.find(". ")));
    }
    return answer;
}

std::string complete_value(const Placeholder& value, std::string_view typed, std::string before) {
    using Offer = Placeholder::Offer;
    if (value.offer == Offer::directory) return "directories\n";
    if (value.offer == Offer::file) return "files\n";
    const size_t settled = value.offer == Offer::word_list ? typed.rfind(',') + 1 : 0;
    return offer(value.words, typed.substr(settled), before.append(typed.substr(0, settled)));
}

// `words` are those after the command's name.
std::string complete_command(const Grammar& grammar, const Arguments& words) {
    const std::string& typed = words.back();
    size_t operands = 0;
    for (size_t index = 0; index + 1 < words.size(); ++index) {
        if (words[index] == "--") return "command\n";
        const Option* option = grammar.find(words[index]);
        if (option != nullptr && !option->is_flag()) {
            if (++index + 1 == words.size()) return complete_value(option->placeholder, typed, "");
        } else if (!words[index].starts_with('-')) {
            ++operands;
        }
    }
    if (!typed.starts_with('-')) {
        if (operands == 0 && !grammar.kinds.empty()) return offer(grammar.kinds, typed);
        return grammar.takes_target ? offer({{"--", "The command follows"}}, typed) : "files\n";
    }
    if (const size_t equals = typed.find('='); equals != std::string::npos) {
        const Option* option = grammar.find(typed.substr(0, equals));
        if (option == nullptr) return offer({}, typed);
        return complete_value(option->placeholder, typed.substr(equals + 1), typed.substr(0, equals + 1));
    }
    Words options;
    for (const Option& option : grammar.options)
        options.push_back({grammar.dashes + option.name, option.help});
    if (grammar.dashes == "--") options.push_back({"--help", "Show this help"});
    return offer(options, typed);
}

}  // namespace

std::string complete(const Arguments& words, const std::vector<Command>& commands) {
    if (words.size() < 2) return "nothing\n";
    Arguments rest(words.begin() + 1, words.end());
    if (os::base_name(words.front()) == "collect") rest.insert(rest.begin(), "collect");
    if (rest.size() == 1 && rest.front().starts_with("--"))
        return offer({{"--help", "List the commands"}, {"--version", "Print the version"}}, rest.front());
    if (rest.front().starts_with('-')) return complete_command({vtune::supported_options(), "-"}, rest);

    for (const Command& command : commands) {
        if (rest.size() == 1 || rest.front() != command.name) continue;
        return complete_command({command.options(), "--", command.kinds, command.takes_target},
                                {rest.begin() + 1, rest.end()});
    }
    const bool wants_name = rest.size() == 1 || (rest.size() == 2 && rest.front() == "help");
    return wants_name ? offer(words_of(commands), rest.back()) : "nothing\n";
}

}  // namespace sepia::cli
