// The options that several reports have as their own.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "common/options/options.h"

namespace sepia::analyzer {

enum class Order : uint8_t { self, total };

struct Ordering {
    Order order = Order::self;

    void declare(Options& options);
};

struct FunctionPattern {
    std::string pattern;  // A name or a glob; empty for the hottest.

    void declare(Options& options);
};

// Where programs, debug files and sources are on this machine.
struct FileSearch {
    std::vector<std::string> directories;
    std::vector<std::pair<std::string, std::string>> path_prefixes;  // As built, and as it is here.

    void declare(Options& options);
};

struct Perfmon {
    static constexpr const char* kOption = "perfmon-dir";

    std::string directory;  // Empty for the default.

    void declare(Options& options);
};

}  // namespace sepia::analyzer
