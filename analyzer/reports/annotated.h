// What the reports of source and of assembly share: the choice of functions, their weights, and their loops.
#pragma once

#include "analyzer/branch_records/listed_flow.h"
#include "analyzer/code/weights.h"
#include "analyzer/reports/request.h"
#include "analyzer/reports/shared_options.h"

namespace sepia::analyzer {

struct CodeOptions {
    Ordering ordering;
    FunctionPattern function;
    FileSearch search;

    void declare(Options& options);
};

struct Annotated {
    const Listing& listing;
    const ListingWeights& weights;
    const Series& series;
    const Request& request;
    const branch_records::ListedFlow* flow = nullptr;  // Where the result has branch records.

    bool is_text() const { return request.format == Format::text; }
};

// One of the two reports.
struct Annotation {
    const char* name;
    const char* title;
    std::vector<Column> (*columns)(const Series&);
    void (*add_rows)(const Annotated&, std::vector<Row>&, Notes&);  // Missing cells are null.
    bool shows_hosts = true;  // Also the code, and so the loops, of the functions that it is inlined in.
    std::vector<Column> flow_columns;  // After the others, where the result has branch records.
};

// Throws Error where --function matches nothing.
Report annotated_report(const Parts& parts, const Request& request, const CodeOptions& own,
                        const Annotation& annotation);

// Every row starts with these: self, total and samples. Text leaves a weight of nothing blank.
std::vector<Column> amount_columns(const Series& series);
Row amount_row(const Annotated& annotated, const CodeAmount& amount);

// Which rows to show: all where they are few, or else the heaviest. Text adds `context` rows around each.
std::vector<bool> rows_to_show(const Annotated& annotated, std::span<const CodeAmount> amounts,
                               size_t context);

// Says what they leave out, if that weighs anything.
void note_left_out(const Annotated& annotated, std::span<const CodeAmount> amounts,
                   const std::vector<bool>& shown, const std::string& noun, Notes& notes);

// "a.cpp:12", or empty.
std::string short_place(const Listing& listing, uint32_t frame);

// Shortened so that a table of text has room for it.
std::string clipped(const std::string& text, size_t width);

}  // namespace sepia::analyzer
