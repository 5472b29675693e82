#include "analyzer/render/row_links.h"

#include <cmath>

namespace sepia::analyzer {
namespace {

template <class Type>
std::optional<Type> cell_of(const Table& table, const Row& row, std::string_view key) {
    for (size_t index = 0; index < table.columns.size(); ++index) {
        const Type* value =
            table.columns[index].key == key ? std::get_if<Type>(&row.cells.at(index)) : nullptr;
        if (value != nullptr) return *value;
    }
    return std::nullopt;
}

std::optional<uint64_t> microseconds_in(const Table& table, const Row& row, std::string_view key) {
    const std::optional<double> seconds = cell_of<double>(table, row, key);
    if (!seconds || !std::isfinite(*seconds) || *seconds < 0) return std::nullopt;
    return std::llround(*seconds * 1e6);
}

}  // namespace

RowLinks links_of(const Table& table, const Row& row) {
    RowLinks links{
        .rank = cell_of<uint64_t>(table, row, "rank"),
        .pid = cell_of<uint64_t>(table, row, "pid"),
        .tid = cell_of<uint64_t>(table, row, "tid"),
        .function = cell_of<std::string>(table, row, "function").value_or(""),
        .stack = cell_of<std::vector<std::string>>(table, row, "stack").value_or(std::vector<std::string>())};
    const std::optional<uint64_t> start = microseconds_in(table, row, "start_seconds");
    for (const char* key : {"seconds", "elapsed_seconds", "lifetime_seconds"}) {
        const std::optional<uint64_t> length = microseconds_in(table, row, key);
        if (start && length && !links.time) links.time = {*start, *start + *length};
    }
    return links;
}

}  // namespace sepia::analyzer
