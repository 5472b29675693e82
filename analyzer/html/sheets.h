// Passes a text report on to the page, which lays its facts, tables and notes out as they are.
#pragma once

#include "analyzer/render/report.h"

namespace sepia::analyzer {

std::string sheet_json(const Report& report);

// The sections that say what to try, but for those that `to` has already.
void copy_advice(const Report& from, Report& to);

}  // namespace sepia::analyzer
