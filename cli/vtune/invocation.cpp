#include "cli/vtune/invocation.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "analyzer/render/characters.h"
#include "cli/commands/commands.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/text/nearest.h"
#include "common/text/shell.h"
#include "common/text/split.h"

namespace sepia::cli::vtune {
namespace {

constexpr std::string_view kActions[] = {"collect", "collect-with", "report",
                                         "command", "finalize",     "import"};

bool is_switch(const Flag& flag) {
    return *flag.value.placeholder == 0;
}

// VTune lets each word be cut short: -res-d for -result-dir.
bool abbreviates(std::string_view typed, std::string_view name) {
    while (!typed.empty()) {
        const std::string_view word = text::take_until(typed, '-');
        if (word.empty() || !text::take_until(name, '-').starts_with(word)) return false;
    }
    return true;
}

const Flag* find_exactly(std::string_view name) {
    for (const Flag& flag : flags()) {
        if (name == flag.name || (name.size() == 1 && name.front() == flag.letter)) return &flag;
    }
    return nullptr;
}

const Flag* find_flag(std::string_view name) {
    if (const Flag* flag = find_exactly(name); flag != nullptr || name.size() < 2) return flag;
    std::vector<std::string> matches;
    for (const Flag& flag : flags()) {
        if (abbreviates(name, flag.name)) matches.emplace_back(flag.name);
    }
    if (matches.size() > 1)
        throw Error(fmt::format("-{} may stand for -{}. Write it out.", name, text::join(matches, " or -")));
    return matches.empty() ? nullptr : find_exactly(matches.front());
}

std::optional<Option> find_own_option(std::string_view name) {
    for (const Command& command : {collect_command(), report_command(), import_command()}) {
        for (const Option& option : command.options()) {
            if (option.name == name) return option;
        }
    }
    return std::nullopt;
}

[[noreturn]] void refuse_unknown(const std::string& typed, const std::string& name) {
    std::vector<std::string> names;
    for (const Flag& flag : flags()) names.emplace_back(flag.name);
    const auto close = text::nearest(name, names, 1);
    throw Error(fmt::format(
        "unknown or unsupported option '{}'.{} See 'sepia -help' for VTune's options, and "
        "'sepia --help' for Sepia's commands.",
        analyzer::printable(typed), close.empty() ? "" : fmt::format(" Did you mean '-{}'?", close.front())));
}

// Takes the option at `index`, and its value.
void take_option(const Arguments& arguments, size_t& index, Invocation& invocation) {
    const std::string& word = arguments[index];
    const size_t equals = word.find('=');
    const std::string typed = word.substr(0, equals);
    const std::string name = typed.substr(typed.starts_with("--") ? 2 : 1);
    const auto take_value = [&] {
        if (equals != std::string::npos) return word.substr(equals + 1);
        if (index + 1 == arguments.size() || arguments[index + 1] == "--")
            throw Error(fmt::format("{} needs a value. See 'sepia -help'.", typed));
        return arguments[++index];
    };
    if (const auto own = find_exactly(name) == nullptr ? find_own_option(name) : std::nullopt) {
        const bool has_value = !own->is_flag() || equals != std::string::npos;
        invocation.own_options.push_back("--" + name + (has_value ? "=" + take_value() : ""));
        return;
    }
    const bool negated = name.starts_with("no-");
    const Flag* flag = find_flag(negated ? name.substr(3) : name);
    if (flag == nullptr || (negated && !is_switch(*flag))) refuse_unknown(typed, name);
    if (!is_switch(*flag)) return void(invocation.given.emplace_back(flag, take_value()));

    const std::string state = equals == std::string::npos ? "true" : plain_value(take_value());
    if (state != "true" && state != "false") throw Error(fmt::format("{} takes no value", typed));
    invocation.given.emplace_back(flag, (state == "true") != negated ? "true" : "false");
}

std::string spelling(const Flag& flag, const std::string& value) {
    if (is_switch(flag)) return fmt::format("-{}{}", value == "true" ? "" : "no-", flag.name);
    return fmt::format("-{} {}", flag.name, analyzer::printable(value));
}

void check_flags(Invocation& invocation) {
    const Flag* action = nullptr;
    for (const auto& [flag, value] : invocation.given) {
        if (std::count(std::begin(kActions), std::end(kActions), flag->name) == 0) continue;
        if (action != nullptr)
            throw Error(fmt::format("give one action at a time, not -{} and -{}", action->name, flag->name));
        action = flag;
        invocation.action = flag->actions;
    }
    for (const auto& [flag, value] : invocation.given) {
        if (action != nullptr && (flag->actions & invocation.action) == 0)
            throw Error(fmt::format("-{} does not go with -{}", flag->name, action->name));
        const auto harmless = text::split(flag->harmless, '|');
        if (flag->support == Support::yes ||
            std::count(harmless.begin(), harmless.end(), plain_value(value)) != 0)
            continue;
        const std::string message =
            fmt::format("{} is not supported: {}.", spelling(*flag, value), flag->help);
        if (flag->support == Support::refused) throw Error(message);
        warn(message);
    }
}

}  // namespace

std::vector<std::string> Invocation::all(std::string_view name) const {
    std::vector<std::string> values;
    for (const auto& [flag, value] : given) {
        if (flag->name == name) values.push_back(value);
    }
    return values;
}

std::optional<std::string> Invocation::last(std::string_view name) const {
    const auto values = all(name);
    return values.empty() ? std::nullopt : std::optional(values.back());
}

std::vector<std::string> Invocation::items(std::string_view name) const {
    std::vector<std::string> found;
    for (const std::string& list : all(name)) {
        for (const std::string_view item : text::split(list, ',')) found.emplace_back(text::trim(item));
    }
    return found;
}

void Invocation::forward(std::string_view name, std::string_view own_name, Arguments& arguments) const {
    for (const std::string& value : all(name)) arguments.push_back(fmt::format("--{}={}", own_name, value));
}

void Invocation::explain(std::string_view command, const Arguments& arguments) const {
    if (!is_on("verbose")) return;
    std::string line = fmt::format("sepia: running: sepia {}", command);
    for (const std::string& word : arguments) line += " " + text::shell_word(word);
    os::write_all(STDERR_FILENO, analyzer::printable(line) + "\n");
}

Invocation parse(const Arguments& arguments) {
    Invocation invocation;
    for (size_t index = 0; index < arguments.size(); ++index) {
        const std::string& word = arguments[index];
        if (word.starts_with('-') && word != "--") {
            take_option(arguments, index, invocation);
            continue;
        }
        invocation.target.assign(arguments.begin() + index + (word == "--" ? 1 : 0), arguments.end());
        break;
    }
    check_flags(invocation);
    return invocation;
}

std::string plain_value(std::string_view value) {
    std::string lower = text::lower_case(text::trim(value));
    if (lower == "yes" || lower == "on") return "true";
    return lower == "no" || lower == "off" ? "false" : lower;
}

void warn(const std::string& message) {
    os::write_all(STDERR_FILENO, "sepia: warning: " + analyzer::printable(message) + "\n");
}

}  // namespace sepia::cli::vtune
