// A VTune command line, taken apart.
#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "cli/parsing/command.h"
#include "cli/vtune/flags.h"

namespace sepia::cli::vtune {

struct Invocation {
    uint8_t action = 0;                                      // One of kCollect...; 0 for none.
    std::vector<std::pair<const Flag*, std::string>> given;  // In order.
    Arguments own_options;                                   // Sepia's, which pass through.
    Arguments target;

    std::vector<std::string> all(std::string_view name) const;
    std::optional<std::string> last(std::string_view name) const;
    bool is_on(std::string_view name) const { return last(name) == "true"; }

    // Of a flag that takes lists: every item of every occurrence.
    std::vector<std::string> items(std::string_view name) const;

    // Adds "--OWN_NAME=VALUE" for each occurrence.
    void forward(std::string_view name, std::string_view own_name, Arguments& arguments) const;

    // Prints the translation, under -verbose.
    void explain(std::string_view command, const Arguments& arguments) const;
};

// Throws Error for a flag that is unknown, refused, or not for the action. Warns of those that are noted.
Invocation parse(const Arguments& arguments);

// "true" or "false" for any spelling of those, and otherwise the value in lower case.
std::string plain_value(std::string_view value);

void warn(const std::string& message);

}  // namespace sepia::cli::vtune
