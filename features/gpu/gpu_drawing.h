// The timeline of OpenCL: each call on its thread, each command on its queue, and an arrow between the two.
#pragma once

#include "analyzer/query/parts.h"
#include "analyzer/reports/drawing.h"

namespace sepia::analyzer::gpu {

void draw_calls(const Parts& parts, const Query& query, Drawing& drawing);

}  // namespace sepia::analyzer::gpu
