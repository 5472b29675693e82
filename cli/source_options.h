// The options that say where programs, debug files and sources are on this machine.
#pragma once

#include <unistd.h>

#include "cli/options.h"
#include "common/os/error.h"
#include "common/os/files.h"

namespace sepia::cli {

inline void add_search_options(Options& options, std::vector<std::string>& directories,
                               std::vector<std::pair<std::string, std::string>>& prefixes) {
    options.value("search-dir", "DIR",
                  "Also look in and below DIR for programs, debug files and sources. Repeatable.",
                  [&directories](const std::string& typed) {
                      if (!os::is_directory(typed))
                          throw Error("--search-dir " + typed +
                                      " is not a directory. Name the one that holds the files.");
                      if (::access(typed.c_str(), R_OK | X_OK) != 0)
                          throw_errno("cannot read --search-dir " + typed);
                      directories.push_back(typed);
                  });
    options.value(
        "path-prefix", "OLD=NEW", "Sources that were built under OLD are under NEW here. Repeatable.",
        [&prefixes](const std::string& typed) {
            const size_t sign = typed.find('=');
            if (sign == 0 || sign == std::string::npos || sign + 1 == typed.size())
                throw Error("--path-prefix takes OLD=NEW, such as /build/app=$HOME/app, not '" + typed + "'");
            prefixes.emplace_back(typed.substr(0, sign), typed.substr(sign + 1));
        });
}

inline void add_embed_option(Options& options, bool& embeds) {
    options.flag("embed-sources", "Keep the sampled source files in the result, for reading it elsewhere.",
                 embeds);
}

}  // namespace sepia::cli
