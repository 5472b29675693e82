// What every report is asked: which samples, in which format, and how many rows.
#pragma once

#include <cstdint>
#include <optional>

#include "analyzer/query/parts.h"
#include "analyzer/query/query.h"
#include "analyzer/render/render.h"

namespace sepia::analyzer {

struct Request {
    Query query;
    Format format = Format::text;
    std::optional<uint64_t> limit;  // 0 for none.

    // The most rows to show: only text has a limit of its own.
    uint64_t row_limit(uint64_t for_text) const {
        const uint64_t rows = limit.value_or(format == Format::text ? for_text : 0);
        return rows == 0 ? UINT64_MAX : rows;
    }

    // Text may then fold recursion and long chains of calls.
    bool is_abridged_text() const { return format == Format::text && limit != uint64_t{0}; }

    // For a report of stacks: their frames are functions, unless a key of code says otherwise.
    Query stack_query() const {
        Query stacks = query;
        if (!stacks.has_code_key()) stacks.keys.push_back(Key::function);
        stacks.callers = is_abridged_text() ? Callers::merged : Callers::all;
        return stacks;
    }
};

}  // namespace sepia::analyzer
