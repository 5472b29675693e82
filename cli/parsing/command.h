// A command as an entry of a table, and how its arguments are parsed. Boost.Program_options does that, behind
// this header because its own headers are slow to compile.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/options/configurable.h"

namespace sepia::cli {

using Arguments = std::vector<std::string>;

struct Help {
    std::string command;      // "sepia report"
    std::string usage;        // What follows it: "KIND [options]"
    std::string description;  // Printed above the options.
    std::string examples;     // Printed below them.
};

// The arguments that are not options.
struct Operands {
    Arguments words;
    std::optional<Arguments> target;  // What follows "--", for a command that takes a target.
    std::string usage;

    // Throws Error where there are more words.
    const Arguments& at_most(size_t most) const;
};

struct Command {
    const char* name;
    const char* purpose;
    Help help;
    Configurable<int(const Operands&)> run;  // Returns the exit status, or throws Error.
    Words kinds;                             // What the first operand may be, if that is a fixed set.
    bool takes_target = false;
    Arguments (*respell)(const Arguments&) = nullptr;  // Before parsing.

    // To be read, and not set.
    std::vector<Option> options() const;

    int operator()(const Arguments& arguments) const;
};

// Sets the options that are given. Nothing where --help is one, after printing the help. Every mistake throws
// Error, with the fix.
std::optional<Operands> parse_arguments(const Help& help, const Options& options, const Arguments& arguments);

// For help: a line for each word, each after a line break.
std::string listed(const Words& words, size_t width);

}  // namespace sepia::cli
