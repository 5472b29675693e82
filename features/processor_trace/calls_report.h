// `report calls`, and the calls and gaps of a processor trace on the timeline.
#pragma once

#include "analyzer/reports/drawing.h"
#include "analyzer/reports/request.h"

namespace sepia::features {

bool has_processor_trace(const analyzer::Parts& parts);
analyzer::Report calls_report(const analyzer::Parts& parts, const analyzer::Request& request);
void draw_calls(const analyzer::Parts& parts, const analyzer::Query& query, analyzer::Drawing& drawing);

}  // namespace sepia::features
