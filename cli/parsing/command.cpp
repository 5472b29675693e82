#include "cli/parsing/command.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/program_options.hpp>
#include <sstream>

#include "common/os/error.h"
#include "common/text/nearest.h"

namespace sepia::cli {
namespace {

namespace po = boost::program_options;

constexpr unsigned kHelpWidth = 100;

std::string unknown_option(const std::string& typed, const po::options_description& known) {
    std::vector<std::string> names;
    for (const auto& option : known.options()) names.push_back(option->long_name());
    const std::string name = typed.substr(0, typed.find('='));
    const auto close =
        text::nearest(name.substr(std::min(name.find_first_not_of('-'), name.size())), names, 1);
    return fmt::format("unknown option '{}'.{}", name,
                       close.empty() ? "" : fmt::format(" Did you mean '--{}'?", close.front()));
}

po::options_description for_boost(const Options& options) {
    po::options_description known("Options", kHelpWidth);
    for (const Option& option : options.all()) {
        const std::string names = option.letter.empty() ? option.name : option.name + "," + option.letter;
        if (option.is_flag()) {
            known.add_options()(names.c_str(), option.help.c_str());
        } else {
            known.add_options()(names.c_str(), po::value<std::string>()->value_name(option.placeholder.text),
                                option.help.c_str());
        }
    }
    known.add_options()("help,h", "Show this help.");
    return known;
}

}  // namespace

const Arguments& Operands::at_most(size_t most) const {
    if (words.size() > most)
        throw Error(fmt::format("unexpected argument '{}'. Usage: {}", words[most], usage));
    return words;
}

std::vector<Option> Command::options() const {
    Options declared;
    run.bind(declared);
    std::vector<Option> table = declared.all();
    for (Option& option : table) option.setters.clear();
    return table;
}

int Command::operator()(const Arguments& arguments) const {
    Options declared;
    const auto action = run.bind(declared);
    const auto separator = takes_target ? std::ranges::find(arguments, "--") : arguments.end();
    const Arguments own(arguments.begin(), separator);
    std::optional<Operands> operands =
        parse_arguments(help, declared, respell == nullptr ? own : respell(own));
    if (!operands) return 0;
    if (separator != arguments.end()) operands->target.emplace(separator + 1, arguments.end());
    return action(*operands);
}

std::optional<Operands> parse_arguments(const Help& help, const Options& options,
                                        const Arguments& arguments) {
    const po::options_description known = for_boost(options);
    std::vector<po::option> found;
    try {
        // No abbreviations: a later option would change what they mean, and break scripts.
        const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
        found = po::command_line_parser(arguments).options(known).style(style).run().options;
    } catch (const po::unknown_option& error) {
        throw Error(
            fmt::format("{} See '{} --help'.", unknown_option(error.get_option_name(), known), help.command));
    } catch (const po::error& error) {
        throw Error(fmt::format("{}. See '{} --help'.", error.what(), help.command));
    }

    for (const po::option& given : found) {
        if (given.string_key != "help") continue;
        std::ostringstream table;
        table << known;
        fmt::print("Usage: {} {}\n\n{}\n\n{}\nExamples:\n{}\n", help.command, help.usage, help.description,
                   table.str(), help.examples);
        return std::nullopt;
    }
    Operands operands{.usage = help.command + " " + help.usage};
    for (const po::option& given : found) {
        const std::string typed = given.value.empty() ? "" : given.value.front();
        if (given.position_key >= 0) operands.words.push_back(typed);
        options.set(given.string_key, typed);
    }
    return operands;
}

std::string listed(const Words& words, size_t width) {
    std::string lines;
    for (const auto& [word, meaning] : words) lines += fmt::format("\n  {:<{}} {}", word, width, meaning);
    return lines;
}

}  // namespace sepia::cli
