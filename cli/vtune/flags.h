// The flags of VTune's command line, and what Sepia makes of each.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/options/options.h"

namespace sepia::cli::vtune {

// The actions, as bits.
inline constexpr uint8_t kCollect = 1;
inline constexpr uint8_t kReport = 2;
inline constexpr uint8_t kCommand = 4;
inline constexpr uint8_t kFinalize = 8;
inline constexpr uint8_t kImport = 16;
inline constexpr uint8_t kAnyAction = 31;

enum class Support : uint8_t {
    yes,
    noted,    // The figures are right without it: a warning names it, and the action goes on.
    refused,  // An error names it.
};

struct FlagValue {
    // What completion offers. `alternatives` are in the placeholder, between | signs.
    enum class Kind : uint8_t { other, alternatives, file, directory, analysis, report, keys };

    constexpr FlagValue(const char* shown, Kind what = Kind::other) : placeholder(shown), kind(what) {}

    const char* placeholder;  // Empty for a switch, which is "true", or "false" in its -no- form.
    Kind kind;
};

struct Flag {
    const char* name;
    char letter;  // 0 for none.
    FlagValue value;
    uint8_t actions;
    const char* help;  // Where it is not supported: what Sepia does instead.
    Support support = Support::yes;
    const char* harmless = "";  // Values that ask for what Sepia does anyway, between | signs.
};

std::span<const Flag> flags();

// Those with Support::yes, to be read and not set.
std::vector<Option> supported_options();

// Help text, as Help::description is.
const char* introduction();

}  // namespace sepia::cli::vtune
