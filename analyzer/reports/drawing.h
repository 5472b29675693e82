// What features draw on the page's timeline and in `export trace`: spans on rows, and arrows between rows.
// Any number may be offered. The longest are kept, and the reader is told.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/query/query.h"
#include "common/result/part.h"

namespace sepia::analyzer {

// Whose a row is. Unlike a ThreadId, it outlives its part.
struct RowOwner {
    std::optional<uint32_t> rank;
    std::string host;
    uint32_t pid = 0;
    uint32_t tid = 0;  // 0 for what belongs to the process but is no thread, such as a device's queue.
    std::string process;
    std::string name;
};

RowOwner owner_of(const result::Part& part, result::ThreadId thread);

// What a span or an arrow is, which decides its colour.
enum class Hue : uint8_t {
    by_name,   // Each name gets a colour, as in a flame graph.
    work,      // Green: a parallel region, a kernel.
    transfer,  // Blue: a send, a copy.
    wait,      // Red: a receive, a wait, a lock.
    together,  // Purple: a collective, a barrier.
    other,     // Grey.
};

enum class RowId : uint32_t {};
enum class NameId : uint32_t {};

// In nanoseconds from the origin of all parts: see Parts::since_origin.
struct RowTime {
    RowId row{};
    Nanoseconds time = 0;
};

class Drawing {
public:
    struct Row {
        RowOwner owner;
        std::string track;
        bool is_shown = true;
    };

    struct Name {
        std::string text;
        Hue hue = Hue::by_name;
    };

    // A span, which stays on one row, or an arrow.
    struct Stroke {
        RowTime from;
        RowTime to;
        NameId name{};
        std::string details;
        Nanoseconds worth = 0;
        uint64_t order = 0;  // Of its coming.
    };

    // Keeps up to `most` spans, and a quarter as many arrows. `shows` says whose rows pass the filters.
    Drawing(TimeRange range, uint64_t most, std::function<bool(const RowOwner&)> shows);

    // Asking again gives the same id, but takes a search. `track` says what the row has, as "MPI" does. It is
    // drawn with the owner's samples, or for an owner that is no thread, on its own under the owner's name.
    RowId row(const RowOwner& owner, const std::string& track);
    NameId name(const std::string& text, Hue hue);

    // Ask before working out a span's details: most of a long trace is too short to be kept. A refusal is
    // counted as a span left out, so ask once. The bar rises as spans come.
    bool wants_span(RowId row, Nanoseconds start, Nanoseconds end) {
        return wants(spans_, {row, start}, {row, end}, end - start);
    }

    // In any order. One that starts within another is drawn below it. `details` are shown on pointing, under
    // the name and the length, and may have several lines.
    void add_span(RowId row, Nanoseconds start, Nanoseconds end, NameId name, std::string details = {}) {
        if (wants_span(row, start, end))
            keep(spans_, {{row, start}, {row, end}, name, std::move(details), end - start});
    }

    // Each end should lie within a span of its row. `worth` decides which are kept: give the length of the
    // longer of those spans, so that an arrow stays as long as what it explains.
    bool wants_arrow(RowTime from, RowTime to, Nanoseconds worth) { return wants(arrows_, from, to, worth); }

    void add_arrow(RowTime from, RowTime to, Nanoseconds worth, NameId name, std::string details = {}) {
        if (wants_arrow(from, to, worth)) keep(arrows_, {from, to, name, std::move(details), worth});
    }

    // For a source that passes over whole blocks: nothing below these is wanted, and it says how many it
    // skipped.
    Nanoseconds shortest_span() const { return spans_.bar; }
    Nanoseconds least_arrow() const { return arrows_.bar; }
    void skip_spans(uint64_t count) { spans_.dropped += count; }
    void skip_arrows(uint64_t count) { arrows_.dropped += count; }

    // A sentence for the reader, about what the timeline lacks.
    void add_limit(std::string sentence) { other_limits_.push_back(std::move(sentence)); }

    // The rest is for readers, after the last feature has drawn. It cuts spans to the range, and sorts them
    // by row and time, with the outer one first.
    void finish();

    const std::vector<Row>& rows() const { return rows_; }
    const std::vector<Name>& names() const { return names_; }
    const std::vector<Stroke>& spans() const { return spans_.kept; }
    const std::vector<Stroke>& arrows() const { return arrows_.kept; }
    const Row& operator[](RowId id) const { return rows_[static_cast<size_t>(id)]; }
    const Name& operator[](NameId id) const { return names_[static_cast<size_t>(id)]; }

    // What was left out, in sentences.
    std::vector<std::string> limits() const;

private:
    struct Strokes {
        uint64_t most = 0;
        std::vector<Stroke> kept;
        Nanoseconds bar = 0;  // The least worth that is still wanted.
        uint64_t dropped = 0;
    };

    bool wants(Strokes& strokes, RowTime from, RowTime to, Nanoseconds worth) {
        if (to.time < from.time || to.time < from_ || from.time >= to_) return false;
        if (!(*this)[from.row].is_shown || !(*this)[to.row].is_shown) return false;
        strokes.dropped += worth < strokes.bar ? 1 : 0;
        return worth >= strokes.bar;
    }

    void keep(Strokes& strokes, Stroke stroke);
    static void drop_shortest(Strokes& strokes);

    Nanoseconds from_ = 0;
    Nanoseconds to_ = 0;
    std::function<bool(const RowOwner&)> shows_;
    std::vector<Row> rows_;
    std::vector<Name> names_;
    std::map<std::tuple<std::optional<uint32_t>, uint32_t, uint32_t, std::string, std::string>, RowId>
        row_ids_;
    std::map<std::pair<std::string, Hue>, NameId> name_ids_;
    Strokes spans_;
    Strokes arrows_;
    uint64_t count_ = 0;
    std::vector<std::string> other_limits_;
};

}  // namespace sepia::analyzer
