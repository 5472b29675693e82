// Takes what a PartWriter is given, for a collection that is only watched. It keeps no feature's own tables.
#pragma once

#include <type_traits>

#include "common/result/part.h"

namespace sepia::result {

template <class Row>
void put_in_memory(Part& part, uint32_t id, const Row& row) {
    if constexpr (std::is_same_v<Row, Run>) part.run = row;
    for_each_table(part, [&]<class Other>(std::vector<Other>& rows) {
        if constexpr (std::is_same_v<Row, Other>) {
            if (id >= rows.size()) rows.resize(id + 1);
            rows[id] = row;
        }
    });
}

template <class Row>
void append_in_memory(Part& part, std::span<const Row> more) {
    if constexpr (std::is_same_v<Row, Sample>) add_samples(part, more);
    const auto append_to = [&]<class Other>(std::vector<Other>& rows) {
        if constexpr (std::is_same_v<Row, Other>) rows.insert(rows.end(), more.begin(), more.end());
    };
    append_to(part.source_frames);
    append_to(part.locations);
    append_to(part.stacks);
    append_to(part.spans);
}

}  // namespace sepia::result
