#include "common/result/table_loader.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/result/chunk.h"
#include "common/result/code.h"
#include "common/result/limits.h"
#include "common/result/schema.h"
#include "common/result/soundness.h"
#include "common/result/versions.h"

namespace sepia::result {
namespace {
constexpr uint64_t kSamplesWorthTotals = 200'000;
}

template <class Row>
std::vector<Row> TableLoader::rows_of(Origin origin) {
    const auto [select, is_new] = tables_.try_emplace(Schema<Row>::kTable);
    if (is_new) select->second = select_table(database_, Schema<Row>::kTable, columns_of<Row>());
    return read_selected<Row>(database_, select->second, origin);
}

template <class Visit>
void TableLoader::for_each_chunk(const char* kind, Visit visit) {
    if (!chunks_) {
        chunks_ = database_.prepare(
            "SELECT first_row, row_count, data FROM chunks INDEXED BY sqlite_autoindex_chunks_1 WHERE kind = "
            "?");
    }
    Statement& select = *chunks_;
    select.bind_text(1, kind);
    for (uint64_t next_row = 0; select.step();) {
        const auto rows = static_cast<uint64_t>(select.integer(1));
        if (static_cast<uint64_t>(select.integer(0)) != next_row || rows > kMostChunkRows) {
            throw Error(fmt::format("a chunk of {} is missing or too large", kind));
        }
        database_.count_text(select.bytes(2).size());
        visit(rows, select.bytes(2));
        next_row += rows;
    }
}

template <class Row>
void TableLoader::load_chunks(uint64_t most_rows, std::vector<Row>& rows) {
    for_each_chunk(Schema<Row>::kChunkKind, [&](uint64_t count, std::string_view bytes) {
        if (rows.size() + count > most_rows) {
            throw Error(fmt::format("it claims more than {} {}", most_rows, Schema<Row>::kChunkKind));
        }
        decode_chunk(bytes, count, rows);
    });
}

// They stay compressed, and only the feature that knows a kind finds fault with it. A gap is an empty chunk.
void TableLoader::load_feature_chunks(Part& part) {
    constexpr std::string_view kOwnKinds[] = {Schema<SourceFrame>::kChunkKind, Schema<Location>::kChunkKind,
                                              Schema<StackNode>::kChunkKind,   Schema<Span>::kChunkKind,
                                              Schema<Sample>::kChunkKind,      kCodeKind};
    // A list after IN would be made into a table each time that this runs.
    if (!feature_chunks_) {
        feature_chunks_ = database_.prepare(fmt::format(
            "SELECT kind, first_row, row_count, data FROM chunks INDEXED BY sqlite_autoindex_chunks_1 "
            "WHERE kind != '{}' AND kind NOT GLOB '{}*'",
            fmt::join(kOwnKinds, "' AND kind != '"), kSourceKind));
    }
    Statement& select = *feature_chunks_;
    for (uint64_t next_row = 0; select.step();) {
        database_.count_text(select.bytes(0).size() + select.bytes(3).size());
        std::vector<Chunk>& chunks = part.feature_chunks[std::string(select.bytes(0))];
        if (chunks.empty()) next_row = 0;
        if (static_cast<uint64_t>(select.integer(1)) != next_row) chunks.emplace_back();
        chunks.push_back({static_cast<uint64_t>(select.integer(2)), std::string(select.bytes(3))});
        next_row += chunks.back().rows;
    }
}

void TableLoader::load(uint64_t file_size, Part& part) {
    auto runs = rows_of<Run>();
    if (runs.size() != 1) throw Error("it does not describe exactly one run");
    part.run = std::move(runs.front());
    const Origin origin =
        is_later_release(part.run.sepia_version) ? Origin::later_release : Origin::known_release;
    for_each_table(part, [&]<class Row>(std::vector<Row>& rows) { rows = rows_of<Row>(origin); });

    const uint64_t most_rows = most_rows_in(file_size);
    load_chunks(most_rows, part.source_frames);
    load_chunks(most_rows, part.locations);
    load_chunks(most_rows, part.stacks);
    load_chunks(most_rows, part.spans);
    uint64_t samples = 0;
    for_each_chunk(Schema<Sample>::kChunkKind, [&](uint64_t rows, std::string_view bytes) {
        if ((samples += rows) > most_samples_in(file_size))
            throw Error(fmt::format("it claims more than {} samples", most_samples_in(file_size)));
        part.sample_chunks.push_back({rows, std::string(bytes)});
    });
    load_feature_chunks(part);
    if (part.run.state == State::finalized && samples >= kSamplesWorthTotals)
        part.function_totals = rows_of<FunctionTotal>();
    check_references(part);
    check_depths(part, most_rows);
    part.file_size = file_size;
}

}  // namespace sepia::result
