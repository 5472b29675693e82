// Writes a report as text, CSV or JSON.
#pragma once

#include "analyzer/render/output.h"
#include "analyzer/render/report.h"

namespace sepia::analyzer {

enum class Format : uint8_t { text, csv, json };

void render_text(const Report& report, Output& output);

// The main table alone, by RFC 4180 but with LF line ends.
void render_csv(const Report& report, Output& output);

// One object: "report", each fact and table under its key, "warnings" and "notes".
void render_json(const Report& report, Output& output);

// For the formats that have no place for them.
void print_warnings(const Notes& notes, int descriptor);

// Also finishes the output. With CSV, warnings go to standard error.
void render(const Report& report, Format format, Output& output);

}  // namespace sepia::analyzer
