// Writes a report's chart as a file of its own.
#pragma once

#include "analyzer/render/output.h"
#include "analyzer/render/picture.h"

namespace sepia::analyzer {

// The first that the report has. Throws Error where it has none.
const Picture& picture_of(const Report& report);

// Also finishes the output.
void render_svg(const Picture& picture, Output& output);

}  // namespace sepia::analyzer
