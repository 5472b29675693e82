// The option that keeps sources in a result, which `collect` and `finalize` share.
#pragma once

#include "common/options/options.h"

namespace sepia::cli {

inline void add_embed_option(Options& options, bool& embeds) {
    options.flag("embed-sources", "Keep the sampled source files in the result, for reading it elsewhere.",
                 embeds);
}

}  // namespace sepia::cli
