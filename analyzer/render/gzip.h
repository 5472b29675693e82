// Compresses for readers that know gzip alone: pprof, and browsers.
#pragma once

#include <string>
#include <string_view>

namespace sepia::analyzer {

std::string gzip(std::string_view bytes);

}  // namespace sepia::analyzer
