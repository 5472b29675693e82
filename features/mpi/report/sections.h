// The sections of `report mpi`, in their order. Each is there even with no rows, so that JSON has its keys.
#pragma once

#include <memory>

#include "analyzer/reports/request.h"
#include "features/mpi/analysis/survey.h"

namespace sepia::analyzer::mpi {

using SharedSurvey = std::shared_ptr<const Survey>;

Section overview_section(const Parts& parts, const Survey& survey, const Request& request);
Section last_call_section(const Survey& survey, const Request& request);
Section wait_section(const SharedSurvey& survey, const Request& request);
Section path_section(const Survey& survey, const Request& request);
Section call_section(const Survey& survey, const Request& request);
Section site_section(const Survey& survey, const Request& request);
Section rank_section(const Survey& survey, const Request& request);
Section matrix_section(const SharedSurvey& survey, const Request& request);
Section size_section(const Survey& survey);

// How many of `count` rows to show. The section's title tells of the others.
size_t rows_shown(size_t count, uint64_t for_text, const Request& request, Section& section);

}  // namespace sepia::analyzer::mpi
