// A command's options and help. Boost.Program_options does the parsing, behind this header because its own
// headers are slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace sepia::cli {

using Arguments = std::vector<std::string>;

struct Help {
    std::string command;      // "sepia report"
    std::string usage;        // What follows it: "KIND [options]"
    std::string description;  // Printed above the options.
    std::string examples;     // Printed below them.
};

// What a command takes, for the manual page and completion.
struct Description {
    struct Option {
        std::string name;
        std::string letter;       // Empty where it has no short form.
        std::string placeholder;  // Empty for a flag.
        std::string help;
    };
    Help help;
    std::vector<Option> options;
};

// An option's `names` are "long" or "long,s". Every mistake throws Error, with the fix.
class Options {
public:
    using Setter = std::function<void(const std::string&)>;

    explicit Options(Help help) : help_(std::move(help)) {}

    void flag(const std::string& names, const std::string& help, bool& target);

    // `set` is called for each occurrence, in order.
    void value(const std::string& names, const std::string& placeholder, const std::string& help, Setter set);

    void text(const std::string& names, const std::string& placeholder, const std::string& help,
              std::string& target);
    void list(const std::string& names, const std::string& placeholder, const std::string& help,
              std::vector<std::string>& target);
    void number(const std::string& names, const std::string& placeholder, const std::string& help,
                uint64_t& target, uint64_t least = 0, uint64_t most = UINT64_MAX);

    // `set` gets the index of the choice, which may be typed in any letter case.
    void choice(const std::string& names, const std::vector<std::string>& choices, const std::string& help,
                std::function<void(size_t)> set);

    // False where --help was given, and printed.
    bool parse(const Arguments& arguments);

    // The arguments that are not options. Throws where there are more than `most`.
    const Arguments& operands(size_t most = SIZE_MAX) const;

private:
    struct Option {
        std::string names;
        std::string placeholder;  // Empty for a flag.
        std::string help;
        Setter set;
    };

    Help help_;
    std::vector<Option> options_;
    Arguments operands_;
};

// Runs a command only as far as its Options::parse.
Description describe(int (*command)(const Arguments&));

// The index of `typed` among `choices`, in any letter case. Throws Error, naming the nearest.
size_t choose(const std::string& kind, const std::string& typed, const std::vector<std::string>& choices);

}  // namespace sepia::cli
