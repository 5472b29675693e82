// The tables of sites in `report heap`.
#pragma once

#include "analyzer/render/report.h"
#include "analyzer/reports/request.h"
#include "features/heap/heap_sites.h"

namespace sepia::features {

// Text has a short table for each question, and JSON and CSV have one with every figure.
void add_site_sections(const HeapSites& all, const analyzer::Request& request,
                       std::vector<analyzer::Section>& sections);

}  // namespace sepia::features
