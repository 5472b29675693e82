#include "cli/options.h"

#include <fmt/format.h>

#include <boost/program_options.hpp>
#include <sstream>

#include "common/os/error.h"
#include "common/text/nearest.h"
#include "common/text/split.h"

namespace sepia::cli {
namespace {

namespace po = boost::program_options;

constexpr unsigned kHelpWidth = 100;

// No user can type it, as it holds a null.
constexpr std::string_view kDescribe("\0describe", 9);

struct Described {
    Description description;
};

std::string long_name(const std::string& names) {
    return names.substr(0, names.find(','));
}

std::string unknown_option(const std::string& typed, const po::options_description& known) {
    std::vector<std::string> names;
    for (const auto& option : known.options()) names.push_back(option->long_name());
    const std::string name = typed.substr(0, typed.find('='));
    const auto close =
        text::nearest(name.substr(std::min(name.find_first_not_of('-'), name.size())), names, 1);
    return fmt::format("unknown option '{}'.{}", name,
                       close.empty() ? "" : fmt::format(" Did you mean '--{}'?", close.front()));
}

}  // namespace

void Options::flag(const std::string& names, const std::string& help, bool& target) {
    value(names, "", help, [&target](const std::string&) { target = true; });
}

void Options::value(const std::string& names, const std::string& placeholder, const std::string& help,
                    Setter set) {
    options_.push_back({names, placeholder, help, std::move(set)});
}

void Options::text(const std::string& names, const std::string& placeholder, const std::string& help,
                   std::string& target) {
    value(names, placeholder, help, [&target](const std::string& typed) { target = typed; });
}

void Options::list(const std::string& names, const std::string& placeholder, const std::string& help,
                   std::vector<std::string>& target) {
    value(names, placeholder, help, [&target](const std::string& typed) { target.push_back(typed); });
}

void Options::number(const std::string& names, const std::string& placeholder, const std::string& help,
                     uint64_t& target, uint64_t least, uint64_t most) {
    value(names, placeholder, help, [&target, names, least, most](const std::string& typed) {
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
    value(names, text::join(choices, "|"), help,
          [names, choices, set = std::move(set)](const std::string& typed) {
              set(choose("--" + long_name(names) + " value", typed, choices));
          });
}

bool Options::parse(const Arguments& arguments) {
    if (arguments.size() == 1 && arguments.front() == kDescribe) {
        Description description{help_, {}};
        for (const Option& option : options_) {
            std::string_view letter = option.names;
            const std::string name(text::take_until(letter, ','));
            description.options.push_back({name, std::string(letter), option.placeholder, option.help});
        }
        throw Described{std::move(description)};
    }
    po::options_description known("Options", kHelpWidth);
    for (const Option& option : options_) {
        if (option.placeholder.empty()) {
            known.add_options()(option.names.c_str(), option.help.c_str());
        } else {
            known.add_options()(option.names.c_str(),
                                po::value<std::string>()->value_name(option.placeholder),
                                option.help.c_str());
        }
    }
    known.add_options()("help,h", "Show this help.");

    std::vector<po::option> found;
    try {
        // No abbreviations: a later option would change what they mean, and break scripts.
        const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
        found = po::command_line_parser(arguments).options(known).style(style).run().options;
    } catch (const po::unknown_option& error) {
        throw Error(fmt::format("{} See '{} --help'.", unknown_option(error.get_option_name(), known),
                                help_.command));
    } catch (const po::error& error) {
        throw Error(fmt::format("{}. See '{} --help'.", error.what(), help_.command));
    }

    for (const po::option& given : found) {
        if (given.string_key != "help") continue;
        std::ostringstream table;
        table << known;
        fmt::print("Usage: {} {}\n\n{}\n\n{}\nExamples:\n{}\n", help_.command, help_.usage, help_.description,
                   table.str(), help_.examples);
        return false;
    }
    for (const po::option& given : found) {
        const std::string typed = given.value.empty() ? "" : given.value.front();
        if (given.position_key >= 0) operands_.push_back(typed);
        for (const Option& option : options_) {
            if (long_name(option.names) == given.string_key) option.set(typed);
        }
    }
    return true;
}

const Arguments& Options::operands(size_t most) const {
    if (operands_.size() > most) {
        throw Error(fmt::format("unexpected argument '{}'. Usage: {} {}", operands_[most], help_.command,
                                help_.usage));
    }
    return operands_;
}

Description describe(int (*command)(const Arguments&)) {
    try {
        command({std::string(kDescribe)});
    } catch (Described& described) {
        return std::move(described.description);
    }
    throw Error("a command ran without parsing its options");
}

size_t choose(const std::string& kind, const std::string& typed, const std::vector<std::string>& choices) {
    const auto match = std::find(choices.begin(), choices.end(), text::lower_case(typed));
    if (match == choices.end()) throw Error(text::unknown_name(kind, typed, choices));
    return match - choices.begin();
}

}  // namespace sepia::cli
