// The options that every command which reads a result shares.
#pragma once

#include <optional>
#include <string>

#include "analyzer/query/parts.h"
#include "analyzer/query/query.h"
#include "cli/parsing/command.h"

namespace sepia::cli {

struct Paths {
    std::string result;
    analyzer::ClockRange range;
    std::string output;
    std::optional<analyzer::FrameView> frames;
    analyzer::Charging charging;
    bool hides_arguments = false;

    // `usual` is the view where none was asked for.
    analyzer::Parts open(const std::string& name,
                         analyzer::FrameView usual = analyzer::FrameView::mixed) const {
        analyzer::Parts parts(name, true, range, frames.value_or(usual), charging);
        if (hides_arguments) parts.hide_arguments();
        return parts;
    }
};

// -r, -o, and the options that select and weigh samples.
void add_query_options(Options& options, Paths& paths, analyzer::Query& query);
// The same, but for -r.
void add_selection_options(Options& options, Paths& paths, analyzer::Query& query);

// What --group-by takes.
Placeholder grouping_keys();

// Of the operands KIND [RESULT], returns the index of KIND among `kinds`, and takes RESULT as -r.
size_t choose_kind(const Operands& given, const std::string& noun, const Words& kinds, Paths& paths);

}  // namespace sepia::cli
