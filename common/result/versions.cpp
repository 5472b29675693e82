#include "common/result/versions.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "common/result/schema.h"
#include "common/result/table.h"
#include "common/text/split.h"

namespace sepia::result {
namespace {

// The first release stored no traits, but only names that imply them.
Traits traits_of_first_release(const Part& part) {
    const Run& run = part.run;
    Traits traits;
    if (run.backend == "import") traits.add({Trait::imported});
    if (run.backend == "perf") traits.add({Trait::perf_events});
    if (run.backend == "timer") traits.add({Trait::fixed_rate, Trait::polled_states});
    if (run.analysis == "hotspots" || run.analysis == "threading") traits.add({Trait::plain_time});
    if (run.analysis == "uarch-exploration") traits.add({Trait::top_down});
    if (run.analysis == "memory-access") traits.add({Trait::memory});
    const auto tells_of_flood = [](const Note& note) {
        return note.text.starts_with("Threads switched too often to record each switch");
    };
    if (std::ranges::any_of(part.notes, tells_of_flood)) traits.add({Trait::partly_polled});
    return traits;
}

std::vector<std::string> unknown_names(const Database& database) {
    auto unknown = database.tables();
    std::vector<std::string> names;
    const auto strike_out = [&]<class Row>(const std::vector<Row>&) {
        const auto table = unknown.find(Schema<Row>::kTable);
        if (table == unknown.end()) return;
        table->second.erase("id");
        for (const ColumnDeclaration& column : columns_of<Row>()) table->second.erase(column.name);
        for (const std::string& column : table->second) names.push_back(table->first + "." + column);
        unknown.erase(table);
    };
    const Part blank;
    for_each_table(blank, strike_out);
    strike_out(std::vector<Run>());
    strike_out(std::vector<FunctionTotal>());
    strike_out(std::vector<ThreadTotal>());
    unknown.erase("chunks");
    for (const auto& [table, columns] : unknown) names.push_back(table);
    return names;
}

}  // namespace

const char* release() {
    return SEPIA_VERSION;
}

bool is_later_release(const std::string& other) {
    return ::strverscmp(other.c_str(), release()) > 0;
}

Provenance provenance_of(Database& database) {
    Provenance provenance;
    if (database.query_integer("PRAGMA application_id") != kApplicationId) return provenance;
    provenance.format_version = database.query_integer("PRAGMA user_version");
    database.require_plain_tables();
    constexpr ColumnDeclaration kColumns[] = {{"sepia_version", true}, {"traits", true}};
    constexpr size_t kLongestRelease = 64;
    if (auto select = select_table(database, Schema<Run>::kTable, kColumns); select && select->step()) {
        provenance.release = select->bytes(1).substr(0, kLongestRelease);
        provenance.has_traits = !select->is_null(2);
    }
    if (is_later_release(provenance.release)) provenance.unknown = unknown_names(database);
    return provenance;
}

void upgrade(Part& part, const Provenance& provenance) {
    if (!provenance.has_traits) part.run.traits = traits_of_first_release(part);
    if (!is_later_release(provenance.release)) return;
    constexpr size_t kMostNamed = 8;
    std::vector<std::string> skipped = provenance.unknown;
    if (skipped.size() > kMostNamed) {
        skipped.resize(kMostNamed);
        skipped.emplace_back("and more");
    }
    part.notes.emplace_back(
        fmt::format("Sepia {} wrote this result, and this is Sepia {}. What only the newer one knows is left "
                    "out{}.",
                    provenance.release, release(), skipped.empty() ? "" : ": " + text::join(skipped, ", ")));
}

Error too_new(const std::string& path, const Provenance& provenance, const std::string& obstacle) {
    return Error(fmt::format("{} was written by Sepia {}, and this is Sepia {}: {}. Use a newer Sepia.", path,
                             provenance.release.empty() ? "of a later release" : provenance.release,
                             release(), obstacle));
}

Error too_new(const std::string& path, const Provenance& provenance) {
    return too_new(path, provenance,
                   fmt::format("it has format version {}, and this Sepia reads up to {}",
                               provenance.format_version, kFormatVersion));
}

}  // namespace sepia::result
