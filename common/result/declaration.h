// How a table is declared: a struct for its rows, and a Schema of that struct.
#pragma once

#include <cstdint>

namespace sepia::result {

// How a chunk codes a column's values before compressing them.
enum class Coding : uint8_t {
    constant,  // Chosen by the encoder, for any column whose values are all alike.
    plain,
    delta,  // For values near the one before.
    fresh,  // For ids that are either just above all before them, or any older one.
};

// A table that is stored in chunks has `kChunkKind`, and `fields(visit)`, which calls
// `visit(name, member, coding)`. Its members are integers or enumerations; text goes into a label.
// One that is a table of SQL has `kTable`, and calls `visit(name, member)`.
//
// A stored name never changes its meaning. A field may be added at any time: in older results it reads as
// zero in a chunk, and as the member's default in SQL.
template <class Row>
struct Schema;

template <class Row>
concept StoredInChunks = requires {
    Schema<Row>::kChunkKind;
};

}  // namespace sepia::result
