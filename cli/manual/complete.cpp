#include <fmt/format.h>

#include <algorithm>

#include "analyzer/query/query.h"
#include "cli/commands.h"
#include "cli/manual/manual.h"
#include "cli/vtune/flags.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::cli {
namespace {

struct Candidate {
    std::string word;
    std::string meaning;
};
using Candidates = std::vector<Candidate>;

// `before` is the part of the word that is already settled, such as "--format=".
std::string offer(const Candidates& candidates, std::string_view typed, std::string_view before = {}) {
    std::string answer = "words\n";
    for (const auto& [word, meaning] : candidates) {
        if (word.starts_with(typed))
            answer += fmt::format("{}{}\t{}\n", before, word, meaning.substr(0, meaning.find(". ")));
    }
    return answer;
}

// Of "a|b [NAME]|c [options]", a, b and c.
Candidates alternatives(std::string_view usage) {
    Candidates found;
    if (usage.substr(0, usage.find(' ')).find('|') == std::string_view::npos) return found;
    for (std::string_view alternative : text::split(usage, '|'))
        found.push_back({std::string(text::take_until(alternative, ' ')), ""});
    return found;
}

// What a command's first operand may be: its usage spells that out, or its description lists it.
Candidates kinds(const Help& help) {
    Candidates found = alternatives(help.usage);
    const std::string_view operand = std::string_view(help.usage).substr(0, help.usage.find(' '));
    if (operand != "ANALYSIS" && operand != "KIND" && operand != "FORMAT") return found;
    for (std::string_view line : text::lines(help.description)) {
        if (!line.starts_with("  ") || line.starts_with("   ")) continue;
        line = text::trim(line);
        const std::string word(text::take_until(line, ' '));
        found.push_back({word, std::string(text::trim(line))});
    }
    return found;
}

std::string complete_value(std::string_view placeholder, std::string_view typed, std::string before) {
    if (placeholder == "DIR" || placeholder == "RESULT") return "directories\n";
    if (placeholder == "FILE" || placeholder == "PATH") return "files\n";
    if (placeholder == "ANALYSIS") return offer(kinds(describe(run_collect).help), typed, before);
    if (placeholder == "KIND") return offer(kinds(describe(run_report).help), typed, before);
    if (placeholder != "KEY,...") return offer(alternatives(placeholder), typed, before);
    Candidates keys;
    for (const std::string& key : analyzer::fixed_key_names()) {
        if (key != "stack") keys.push_back({key, ""});
    }
    const size_t settled = typed.rfind(',') + 1;
    return offer(keys, typed.substr(settled), before.append(typed.substr(0, settled)));
}

// `words` are those after the command's name; `dashes` go before a long option.
std::string complete_command(const Description& command, const Arguments& words, const std::string& dashes) {
    const auto placeholder_of = [&](std::string_view word) {
        for (const Description::Option& option : command.options) {
            if (word == dashes + option.name || (!option.letter.empty() && word == "-" + option.letter))
                return option.placeholder;
        }
        return std::string();
    };
    const std::string& typed = words.back();
    size_t operands = 0;
    for (size_t index = 0; index + 1 < words.size(); ++index) {
        if (words[index] == "--") return "command\n";
        const std::string placeholder = placeholder_of(words[index]);
        if (!placeholder.empty() && ++index + 1 == words.size())
            return complete_value(placeholder, typed, "");
        operands += placeholder.empty() && !words[index].starts_with('-') ? 1 : 0;
    }
    if (!typed.starts_with('-')) {
        const Candidates first = kinds(command.help);
        if (operands == 0 && !first.empty()) return offer(first, typed);
        return command.help.usage.ends_with("-- COMMAND...") ? offer({{"--", "The command follows"}}, typed)
                                                             : "files\n";
    }
    if (const size_t equals = typed.find('='); equals != std::string::npos) {
        return complete_value(placeholder_of(typed.substr(0, equals)), typed.substr(equals + 1),
                              typed.substr(0, equals + 1));
    }
    Candidates options;
    for (const Description::Option& option : command.options)
        options.push_back({dashes + option.name, option.help});
    if (dashes == "--") options.push_back({"--help", "Show this help"});
    return offer(options, typed);
}

Description vtune_description() {
    Description description;
    for (const vtune::Flag& flag : vtune::flags()) {
        if (flag.support == vtune::Support::yes)
            description.options.push_back(
                {flag.name, std::string(flag.letter == 0 ? 0 : 1, flag.letter), flag.placeholder, flag.help});
    }
    return description;
}

}  // namespace

std::string complete(const Arguments& words, const std::vector<Command>& commands) {
    if (words.size() < 2) return "nothing\n";
    Arguments rest(words.begin() + 1, words.end());
    if (os::base_name(words.front()) == "collect") rest.insert(rest.begin(), "collect");
    if (rest.size() == 1 && rest.front().starts_with("--"))
        return offer({{"--help", "List the commands"}, {"--version", "Print the version"}}, rest.front());
    if (rest.front().starts_with('-')) return complete_command(vtune_description(), rest, "-");

    Candidates names;
    for (const Command& command : commands) {
        if (rest.size() > 1 && rest.front() == command.name)
            return complete_command(describe(command.run), {rest.begin() + 1, rest.end()}, "--");
        names.push_back({command.name, command.purpose});
    }
    const bool wants_name = rest.size() == 1 || (rest.size() == 2 && rest.front() == "help");
    return wants_name ? offer(names, rest.back()) : "nothing\n";
}

}  // namespace sepia::cli
