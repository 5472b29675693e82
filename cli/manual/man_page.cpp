#include <fmt/format.h>

#include "cli/manual/manual.h"
#include "cli/vtune/flags.h"
#include "common/text/split.h"

namespace sepia::cli {
namespace {

constexpr std::string_view kExitStatus = R"(.SH EXIT STATUS
.B collect
exits with its target's status, or 128 plus its signal.
Any command exits with 125 where Sepia itself failed; 126 and 127 are as in a shell.
.SH ENVIRONMENT
.TP
.B DEBUGINFOD_URLS
Servers that finalizing asks for debug files.
.TP
.B SEPIA_PERFMON_DIR
The default of \-\-perfmon\-dir.
.TP
.BR COLUMNS ", " NO_COLOR
The width of text reports, and whether they have colour.
)";

// As it was typed: a shell must get these characters back from the printed page.
std::string escaped(std::string_view text) {
    std::string roff = text.starts_with('.') ? "\\&" : "";
    for (const char letter : text) {
        switch (letter) {
            case '\\':
                roff += "\\e";
                break;
            case '-':
                roff += "\\-";
                break;
            case '\'':
                roff += "\\(aq";
                break;
            case '`':
                roff += "\\(ga";
                break;
            case '~':
                roff += "\\(ti";
                break;
            case '^':
                roff += "\\(ha";
                break;
            default:
                roff += letter;
        }
    }
    return roff;
}

std::string item(const std::string& term, std::string_view meaning) {
    return fmt::format(".TP\n{}\n{}\n", term, escaped(meaning));
}

std::string bold(std::string_view text) {
    return "\\fB" + escaped(text) + "\\fR";
}

std::string value_name(std::string_view placeholder) {
    std::string roff;
    for (const char letter : escaped(placeholder)) roff += letter == '|' ? "|\\:" : std::string(1, letter);
    return roff.empty() ? "" : " \\fI" + roff + "\\fR";
}

// Help text is paragraphs, and indented lines that hold a term and, after a wider gap, perhaps its meaning.
std::string paragraphs(std::string_view help) {
    std::string roff;
    bool in_paragraph = false;
    for (const std::string_view line : text::lines(help)) {
        const std::string_view content = text::trim(line);
        const bool is_prose = !content.empty() && !line.starts_with(' ');
        if (is_prose) {
            roff += (in_paragraph ? "" : ".PP\n") + escaped(content) + "\n";
        } else if (const size_t gap = content.rfind("  "); gap != std::string_view::npos) {
            roff += item(bold(text::trim(content.substr(0, gap))), content.substr(gap + 2));
        } else if (!content.empty()) {
            roff += ".IP \"\" 2\n" + bold(content) + "\n";
        }
        in_paragraph = is_prose;
    }
    return roff;
}

std::string synopsis(const Help& help) {
    return bold(help.command) + " " + escaped(help.usage) + "\n";
}

std::string option_items(const Command& command) {
    std::string roff;
    for (const auto& [name, letter, placeholder, help, setters] : command.options()) {
        const std::string short_form = letter.empty() ? "" : bold("-" + letter) + ", ";
        roff +=
            item(fmt::format("{}{}{}", short_form, bold("--" + name), value_name(placeholder.text)), help);
    }
    return roff;
}

std::string vtune_section() {
    std::string roff = ".SH \"VTUNE'S COMMAND LINE\"\n" + paragraphs(vtune::introduction());
    for (const vtune::Flag& flag : vtune::flags()) {
        if (flag.support != vtune::Support::yes) continue;
        const std::string short_form = flag.letter == 0 ? "" : bold(std::string("-") + flag.letter) + ", ";
        roff += item(short_form + bold(std::string("-") + flag.name) + value_name(flag.value.placeholder),
                     flag.help);
    }
    return roff;
}

std::string head(std::string_view title, std::string_view name, std::string_view purpose) {
    return fmt::format(
        ".TH {} 1 \"\" \"Sepia {}\" \"User Commands\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n",
        title, SEPIA_VERSION, name, escaped(purpose));
}

std::string tail(std::string_view other_page) {
    return fmt::format(
        "{}.SH SEE ALSO\n.BR {} (1),\n.BR perf (1).\n.PP\nThe whole manual is in\n.I share/doc/sepia/docs\n"
        "under the prefix where Sepia is installed.\n",
        kExitStatus, other_page);
}

std::string collect_page(const Command& command) {
    return head("COLLECT", "collect", text::lower_case(command.purpose)) + synopsis(command.help) +
           ".SH DESCRIPTION\n" +
           paragraphs("collect is short for sepia collect.\n" + command.help.description) + ".SH OPTIONS\n" +
           option_items(command) + ".SH EXAMPLES\n" + paragraphs(command.help.examples) + tail("sepia");
}

}  // namespace

std::string man_page(const std::string& program, const std::vector<Command>& commands) {
    std::string overview;
    std::string details;
    for (const Command& command : commands) {
        if (program == command.name) return collect_page(command);
        overview += item(bold(command.name), command.purpose);
        details += fmt::format(".SS \"sepia {}\"\n", escaped(command.name)) + synopsis(command.help) +
                   paragraphs(command.help.description) + option_items(command) +
                   paragraphs("Examples:\n" + command.help.examples);
    }
    return head("SEPIA", "sepia", "CPU profiler for x86-64 Linux") +
           synopsis({"sepia", "COMMAND [options]"}) + ".SH DESCRIPTION\n" +
           paragraphs(
               "Sepia samples a program, stores its profile in a result directory, and reports on it.\n"
               "Every command takes --help.") +
           overview + ".SH COMMANDS\n" + details + vtune_section() + tail("collect");
}

}  // namespace sepia::cli
