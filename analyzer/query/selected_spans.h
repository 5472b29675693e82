// The marks, tasks and thread states that go with a query's samples.
#pragma once

#include <vector>

#include "analyzer/query/parts.h"
#include "analyzer/query/query.h"

namespace sepia::analyzer {

// Timed from the origin, and cut to the range of time. With filters, a thread's spans are kept only if it
// `has_samples` that passed them.
std::vector<result::Span> selected_spans(const Parts& parts, const result::Part& part, const Query& query,
                                         const std::vector<bool>& has_samples);

// Null for a kind of a newer version.
const char* span_kind_name(result::SpanKind kind);

}  // namespace sepia::analyzer
