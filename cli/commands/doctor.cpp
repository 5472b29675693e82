// sepia doctor
#include "collector/doctor/doctor.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "analyzer/render/render.h"
#include "cli/commands/commands.h"

namespace sepia::cli {
namespace {

using analyzer::Value;

Value text_or_null(const std::string& text) {
    return text.empty() ? Value() : Value(text);
}

// Text gets facts, which wrap, and the other formats get the table.
void add_lines(analyzer::Section& section, const std::string& label, const std::string& finding,
               const std::string& fix) {
    section.facts.push_back({.label = label, .text = finding});
    if (!fix.empty()) section.facts.push_back({.label = "  fix", .text = fix});
}

analyzer::Section backends_section(const std::vector<collector::BackendHealth>& backends) {
    analyzer::Section section{.title = "Backends",
                              .table = {{.columns = {{"backend"}, {"works"}, {"reason"}, {"fix"}}}}};
    for (const auto& [name, works, detail, fix] : backends) {
        add_lines(section, name, fmt::format("{}: {}", works ? "works" : "does not work", detail), fix);
        section.table->rows.push_back({{name, works, detail, text_or_null(fix)}});
    }
    const auto first =
        std::find_if(backends.begin(), backends.end(), [](const auto& one) { return one.works; });
    const bool any = first != backends.end();
    section.facts.push_back(
        {"auto", any ? Value(first->name) : Value(), "auto", any ? "takes " + first->name : "finds none"});
    return section;
}

analyzer::Section machine_section() {
    analyzer::Section section{.title = "This machine and user",
                              .table = {{"checks", {{"check"}, {"finding"}, {"fix"}}}}};
    for (const auto& [key, finding, fix] : collector::examine_machine()) {
        add_lines(section, key, finding, fix);
        section.table->rows.push_back({{key, finding, text_or_null(fix)}});
    }
    return section;
}

Help doctor_help() {
    return {"sepia doctor", "[options]",
            "Says for each backend whether it works here, why not, and what would fix that.\n"
            "It changes nothing. The exit status is 1 where no backend works.",
            "  sepia doctor\n  sepia doctor --format json"};
}

struct DoctorChoices {
    analyzer::Format format = analyzer::Format::text;

    void declare(Options& options) {
        options.choice("format", {"text", "csv", "json"}, "Default: text.",
                       [this](size_t choice) { format = static_cast<analyzer::Format>(choice); });
    }
};

int run_doctor(const Operands& operands, const DoctorChoices& choices) {
    operands.at_most(0);
    const auto backends = collector::examine_backends();
    analyzer::Output output(STDOUT_FILENO);
    analyzer::render({"doctor", {backends_section(backends), machine_section()}}, choices.format, output);
    return std::any_of(backends.begin(), backends.end(), [](const auto& one) { return one.works; }) ? 0 : 1;
}

}  // namespace

Command doctor_command() {
    return {"doctor", "Say which backends work here, and how to fix the others", doctor_help(), run_doctor};
}

}  // namespace sepia::cli
