// A table as VTune prints it: the titles, cells and layout that its users' scripts parse.
#pragma once

#include <string>
#include <vector>

#include "analyzer/render/output.h"
#include "analyzer/render/report.h"

namespace sepia::cli::vtune {

// Columns are told by their titles. The first `keys` of them tell the rows apart; a row's depth indents it.
struct Sheet {
    std::vector<analyzer::Column> columns;
    std::vector<analyzer::Row> rows;
    size_t keys = 1;
};

// These throw Error for a name that fits no column.
void keep_columns(const std::vector<std::string>& parts_of_titles, Sheet& sheet);
void sort_rows(const std::vector<std::string>& titles, bool ascending, Sheet& sheet);

// Matches rows by their text columns, and gives each figure of both and their difference, first minus second.
Sheet difference(const Sheet& first, const Sheet& second);

void write_text(const Sheet& sheet, analyzer::Output& output);
void write_csv(const Sheet& sheet, const std::string& delimiter, analyzer::Output& output);

}  // namespace sepia::cli::vtune
