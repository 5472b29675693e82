#include "analyzer/reports/shared_options.h"

#include <unistd.h>

#include "common/os/error.h"
#include "common/os/files.h"

namespace sepia::analyzer {

void Ordering::declare(Options& options) {
    options.choice("sort", {"self", "total"},
                   "Order hotspots and bottom-up by a function's own time (default), or with its callees'.",
                   [this](size_t choice) { order = static_cast<Order>(choice); });
}

void FunctionPattern::declare(Options& options) {
    options.text("function", "PATTERN",
                 "For callers, source and asm: a name or a glob. Default: the hottest.", pattern);
}

void FileSearch::declare(Options& options) {
    options.value("search-dir", Placeholder::directory(),
                  "Also look in and below DIR for programs, debug files and sources. Repeatable.",
                  [this](const std::string& typed) {
                      if (!os::is_directory(typed))
                          throw Error("--search-dir " + typed +
                                      " is not a directory. Name the one that holds the files.");
                      if (::access(typed.c_str(), R_OK | X_OK) != 0)
                          throw_errno("cannot read --search-dir " + typed);
                      directories.push_back(typed);
                  });
    options.value(
        "path-prefix", "OLD=NEW", "Sources that were built under OLD are under NEW here. Repeatable.",
        [this](const std::string& typed) {
            const size_t sign = typed.find('=');
            if (sign == 0 || sign == std::string::npos || sign + 1 == typed.size())
                throw Error("--path-prefix takes OLD=NEW, such as /build/app=$HOME/app, not '" + typed + "'");
            path_prefixes.emplace_back(typed.substr(0, sign), typed.substr(sign + 1));
        });
}

void Perfmon::declare(Options& options) {
    options.text(kOption, Placeholder::directory(),
                 "A copy of github.com/intel/perfmon, for all of Intel's events and metrics. Default: "
                 "$SEPIA_PERFMON_DIR.",
                 directory);
}

}  // namespace sepia::analyzer
