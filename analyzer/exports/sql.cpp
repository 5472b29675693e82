#include "analyzer/exports/sql.h"

#include <fmt/format.h>

#include "analyzer/query/event_choice.h"
#include "analyzer/query/sample_walk.h"
#include "analyzer/query/selected_spans.h"
#include "analyzer/render/characters.h"

namespace sepia::analyzer {
namespace {

constexpr std::string_view kTables = R"(BEGIN;
CREATE TABLE parts (id INTEGER PRIMARY KEY, path TEXT, analysis TEXT, command TEXT, backend TEXT, host TEXT,
  cpu_model TEXT, rank INTEGER, start_realtime_ns INTEGER, elapsed_ns INTEGER, lost_samples INTEGER);
CREATE TABLE events (id INTEGER PRIMARY KEY, part INTEGER REFERENCES parts, name TEXT, core_type TEXT,
  unit TEXT, state TEXT);
CREATE TABLE threads (id INTEGER PRIMARY KEY, part INTEGER REFERENCES parts, pid INTEGER, process TEXT,
  tid INTEGER, name TEXT, cgroup TEXT);
CREATE TABLE modules (id INTEGER PRIMARY KEY, name TEXT, path TEXT, build_id TEXT);
CREATE TABLE functions (id INTEGER PRIMARY KEY, module INTEGER REFERENCES modules, name TEXT, full_name TEXT,
  file TEXT, line INTEGER);
CREATE TABLE stacks (id INTEGER PRIMARY KEY, caller INTEGER REFERENCES stacks,
  function INTEGER REFERENCES functions, file TEXT, line INTEGER);
CREATE TABLE labels (label_set INTEGER, depth INTEGER, key TEXT, value TEXT, PRIMARY KEY (label_set, depth));
CREATE TABLE samples (time_us INTEGER, thread INTEGER REFERENCES threads, cpu INTEGER,
  event INTEGER REFERENCES events, weight INTEGER, stack INTEGER REFERENCES stacks, address INTEGER,
  label_set INTEGER, latency INTEGER, data_address INTEGER, data_source INTEGER);
CREATE TABLE spans (start_us INTEGER, length_us INTEGER, thread INTEGER REFERENCES threads, kind TEXT,
  name TEXT);
CREATE VIEW named_samples AS
  SELECT s.time_us, t.pid, t.process, t.tid, t.name AS thread, s.cpu, e.name AS event, s.weight,
         f.name AS function, m.name AS module, k.file, k.line, s.stack, s.label_set
  FROM samples s JOIN threads t ON t.id = s.thread JOIN events e ON e.id = s.event
       JOIN stacks k ON k.id = s.stack JOIN functions f ON f.id = k.function JOIN modules m ON m.id = f.module;
CREATE VIEW stack_frames AS
  WITH RECURSIVE walk (stack, depth, frame) AS (
    SELECT DISTINCT stack, 0, stack FROM samples
    UNION ALL SELECT stack, depth + 1, caller FROM walk JOIN stacks ON id = frame WHERE caller IS NOT NULL)
  SELECT stack, depth, f.id AS function_id, f.name AS function, k.file, k.line
  FROM walk JOIN stacks k ON k.id = frame JOIN functions f ON f.id = k.function;
)";

constexpr size_t kRowsInStatement = 250;

std::string literal(std::string_view raw) {
    if (raw.empty()) return "NULL";
    std::string quoted = "'";
    for (const char letter : printable(raw)) quoted.append(letter == '\'' ? 2 : 1, letter);
    return quoted + '\'';
}

// SQLite's integers are signed.
std::string literal(uint64_t number) {
    return std::to_string(static_cast<int64_t>(number));
}

std::string literal(std::optional<uint64_t> number) {
    return number ? literal(*number) : "NULL";
}

std::optional<uint64_t> unless_zero(uint64_t number) {
    return number == 0 ? std::nullopt : std::optional(number);
}

// Many rows to a statement, which loads several times faster.
class Inserts {
public:
    explicit Inserts(Output& output) : output_(output) {}

    template <class First, class... Rest>
    void add(std::string_view table, const First& first, const Rest&... rest) {
        if (table != table_ || rows_ == kRowsInStatement) close();
        output_.write(rows_++ == 0 ? fmt::format("INSERT INTO {} VALUES\n(", table) : ",\n(");
        table_ = table;
        output_.write(literal(first));
        ((output_.write(","), output_.write(literal(rest))), ...);
        output_.write(")");
    }

    void close() {
        if (std::exchange(rows_, 0) != 0) output_.write(";\n");
    }

private:
    Output& output_;
    std::string_view table_;
    size_t rows_ = 0;
};

// Writes what belongs to one part. Its ids go on from those of the parts before it.
class PartTables {
public:
    PartTables(const Parts& parts, const Query& query, Inserts& rows)
        : parts_(parts), query_(query), rows_(rows) {}

    void begin(const result::Part& part) {
        constexpr const char* kStates[] = {"running", "runnable", "blocked"};
        part_ = &part;
        has_samples_.assign(part.threads.size(), false);
        is_label_used_.assign(part.labels.size(), false);
        const result::Run& run = part.run;
        rows_.add("parts", id_, part.path, run.analysis, run.command, run.backend, run.host, run.cpu_model,
                  std::optional<uint64_t>(run.rank), run.start_realtime, run.elapsed, run.lost_samples);
        for (size_t id = 0; id < part.events.size(); ++id) {
            const result::Event& event = part.events[id];
            const std::string unit = query_.weight == Weight::samples            ? "samples"
                                     : event.measures_cpu_time || is_wait(event) ? "ns"
                                                                                 : name_of(event.unit);
            rows_.add("events", events_ + id, id_, event.name, event.core_type, unit,
                      kStates[static_cast<size_t>(event.state)]);
        }
        for (size_t id = 0; id < part.threads.size(); ++id) {
            const result::Thread& thread = part.threads[id];
            const result::Process& process = part.processes[thread.process];
            rows_.add("threads", threads_ + id, id_, process.pid, process.name, thread.tid, thread.name,
                      process.cgroup);
        }
    }

    // For a script, that of the instruction that ran it, where the view knows that.
    uint64_t address_of(result::LocationId id) const {
        const result::Location& leaf = part_->locations[id];
        if (!part_->is_script(id)) return leaf.address;
        return leaf.replaced == 0 ? 0 : part_->locations[leaf.replaced - 1].address;
    }

    void add(const WalkedSample& sample) {
        const result::Sample& row = sample.row;
        has_samples_[row.thread] = true;
        is_label_used_[row.labels] = true;
        rows_.add("samples", row.microseconds, threads_ + row.thread, row.cpu, events_ + row.event,
                  sample.weight, sample.node, address_of(row.leaf),
                  unless_zero(row.labels == result::kNoLabel ? 0 : labels_ + row.labels),
                  unless_zero(row.latency), unless_zero(row.data_address), unless_zero(row.data_source));
    }

    void end(const result::Part& part) {
        for (result::LabelId set = 1; set < part.labels.size(); ++set) {
            uint64_t depth = 0;
            for (result::LabelId id = set; is_label_used_[set] && id != result::kNoLabel;
                 id = part.labels[id].outer)
                rows_.add("labels", labels_ + set, depth++, part.labels[id].key, part.labels[id].value);
        }
        for (const result::Span& span : selected_spans(parts_, part, query_, has_samples_)) {
            const std::string thread =
                span.thread == result::kEveryThread ? "" : std::to_string(threads_ + span.thread);
            rows_.add("spans", span.start_microseconds, span.microseconds, thread, span_kind_name(span.kind),
                      part.labels[span.label].value);
        }
        ++id_;
        events_ += part.events.size();
        threads_ += part.threads.size();
        labels_ += part.labels.size();
    }

private:
    const Parts& parts_;
    const Query& query_;
    Inserts& rows_;
    const result::Part* part_ = nullptr;
    uint64_t id_ = 0, events_ = 0, threads_ = 0, labels_ = 0;
    std::vector<bool> has_samples_, is_label_used_;
};

void write_code(const Profile& profile, Inserts& rows) {
    const auto path_of = [&profile](uint32_t file) { return file == kNone ? "" : profile.files[file]; };
    for (size_t id = 0; id < profile.modules.size(); ++id) {
        const result::Module& module = profile.modules[id].row;
        rows.add("modules", id, module.name, module.path, module.build_id);
    }
    for (size_t id = 0; id < profile.functions.size(); ++id) {
        const result::Function& function = profile.functions[id].row;
        rows.add("functions", id, function.module, function.name, function.full_name, path_of(function.file),
                 unless_zero(function.line));
    }
    const auto marker_id = [&profile](FrameKind kind) {
        return profile.functions.size() + (kind == FrameKind::truncated ? 0 : 1);
    };
    for (FrameId id = 0; id < profile.frames.size(); ++id) {
        const FrameKind kind = profile.frames[id].kind;
        if (kind == FrameKind::truncated || kind == FrameKind::kernel_only)
            rows.add("functions", marker_id(kind), "", frame_label(profile, id), "", "", "");
    }
    // Node 0 is the root, and no frame.
    for (NodeId id = 1; id < profile.nodes.size(); ++id) {
        const Frame& frame = profile.frames[profile.nodes[id].frame];
        rows.add("stacks", id, unless_zero(profile.nodes[id].parent),
                 frame.kind == FrameKind::code ? frame.function : marker_id(frame.kind), path_of(frame.file),
                 unless_zero(frame.line));
    }
}

}  // namespace

Query sql_query(Query selection) {
    selection.every_event = selection.event.empty() && !selection.weighs_waits() && !selection.weighs_bytes();
    selection.with_frees = true;
    return selection;
}

void write_sql(const Parts& parts, const Profile& profile, Output& output) {
    Query query = profile.query;
    query.keys = {Key::function, Key::source_line};
    output.write(kTables);
    Inserts rows(output);
    PartTables tables(parts, query, rows);
    write_code(walk_samples(parts, query,
                            {[&tables](const result::Part& part) { tables.begin(part); },
                             [&tables](const WalkedSample& sample) { tables.add(sample); },
                             [&tables](const result::Part& part) { tables.end(part); }}),
               rows);
    rows.close();
    output.write("COMMIT;\n");
}

}  // namespace sepia::analyzer
