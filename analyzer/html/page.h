// `report html`: one file that needs no network. The script and the style are in page/.
#pragma once

#include "analyzer/reports/request.h"

namespace sepia::analyzer {

// Throws Error for an unknown event.
std::string html_page(const Parts& parts, const Request& request);

}  // namespace sepia::analyzer
