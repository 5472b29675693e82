#include "analyzer/render/key_columns.h"

#include <fmt/format.h>

#include "common/result/unknown_cpu.h"

namespace sepia::analyzer {
namespace {

// A tracepoint's field may be named like one of our own columns.
std::string label_column(const std::string& name) {
    for (const char* taken : {"rank", "cgroup", "cpu", "pid", "process", "tid", "thread", "task", "function",
                              "module", "name", "samples", "depth"}) {
        if (name == taken) return "field_" + name;
    }
    return name;
}

// One list of the key columns, so that titles and cells cannot drift apart. `add` takes a column's key,
// title and style, and a function that gives its cell.
template <class Add>
void group_columns(const Query& query, const Group& group, Add add) {
    if (query.has(Key::rank))
        add("rank", "Rank", Style::text, [&] { return group.rank ? Value(uint64_t{*group.rank}) : Value(); });
    if (query.has(Key::cgroup))
        add("cgroup", "Cgroup", Style::path, [&] { return text_or_null(group.cgroup); });
    if (query.has(Key::cpu)) {
        add("cpu", "CPU", Style::text, [&] {
            return group.cpu == result::kUnknownCpu ? Value("[unknown]") : Value(uint64_t{group.cpu});
        });
    }
    if (query.has(Key::process) || query.has(Key::thread)) {
        add("pid", query.has(Key::process) ? "PID" : "", Style::text, [&] { return uint64_t{group.pid}; });
    }
    if (query.has(Key::process)) add("process", "Process", Style::text, [&] { return group.process; });
    if (query.has(Key::thread)) add("tid", "TID", Style::text, [&] { return uint64_t{group.tid}; });
    if (query.has(Key::thread) || query.has(Key::thread_name)) {
        add("thread", "Thread", Style::text, [&] { return group.thread; });
    }
    if (query.has(Key::task)) add("task", "Task", Style::text, [&] { return group.task; });
    for (size_t index = 0; index < query.labels.size(); ++index) {
        const std::string& name = query.labels[index];
        add(label_column(name).c_str(), name.c_str(), Style::text, [&] { return group.labels[index]; });
    }
}

template <class Add>
void code_columns(const Profile& profile, const Frame& frame, Add add) {
    const Query& query = profile.query;
    const auto path_of = [&](uint32_t file) { return file == kNone ? Value() : Value(profile.files[file]); };
    const auto of_function = [&](auto cell) {
        return [&, cell] {
            return frame.function == kNone ? Value() : Value(cell(profile.functions[frame.function].row));
        };
    };
    const bool by_source = query.has(Key::source_file) || query.has(Key::source_line);
    if (query.has(Key::function)) {
        add("function", "", Style::symbol, [&] {
            if (frame.kind == FrameKind::truncated) return Value("[truncated]");
            if (frame.kind == FrameKind::kernel_only) return Value("[kernel]");
            return of_function([](auto& function) { return function.name; })();
        });
        add("full_name", "", Style::symbol, of_function([](auto& function) { return function.full_name; }));
        add("start_address", "", Style::text, of_function([](auto& function) {
                return text_or_null(
                    function.start == 0 && function.size == 0 ? "" : fmt::format("{:#x}", function.start));
            }));
    }
    if (query.has(Key::function) || query.has(Key::module)) {
        add("module", "Module", Style::text,
            [&] { return frame.module == kNone ? Value() : Value(profile.modules[frame.module].label); });
    }
    if (by_source) {
        add("source_file", "Source file", Style::path, [&] { return path_of(frame.file); });
    } else if (query.has(Key::function)) {
        add("source_file", "", Style::path,
            of_function([&](auto& function) { return path_of(function.file); }));
    }
    if (query.has(Key::source_line)) {
        add("source_line", "Line", Style::text,
            [&] { return frame.line == 0 ? Value() : Value(uint64_t{frame.line}); });
    }
}

bool module_is_finest(const Query& query) {
    return !query.has(Key::function) && !query.has(Key::source_file) && !query.has(Key::source_line);
}

}  // namespace

void add_key_columns(const Query& query, Layout layout, std::vector<Column>& columns) {
    const auto add = [&](std::string_view key, const char* title, Style style, const auto&) {
        const bool shown = layout == Layout::flat || (key == "module" && !module_is_finest(query));
        const char* missing = layout == Layout::flat && key != "source_line" ? "[unknown]" : "";
        columns.push_back({std::string(key), shown ? title : "", style, missing});
    };
    group_columns(query, {}, add);
    code_columns({.query = query}, {}, add);
    if (query.has(Key::function)) {
        columns.push_back({.title = "Function", .style = Style::symbol, .tree = layout == Layout::tree});
    } else if (layout == Layout::tree) {
        columns.push_back({"name", module_is_finest(query) ? "Module" : "Source", Style::path, "", true});
    }
}

void add_key_cells(const Profile& profile, Layout layout, FrameId group, FrameId id,
                   std::vector<Value>& cells) {
    const auto add = [&cells](const char*, const char*, Style, const auto& cell) {
        cells.emplace_back(cell());
    };
    const Frame& frame = profile.frames[id];
    group_columns(profile.query, profile.groups[profile.frames[group].group], add);
    code_columns(profile, frame, add);
    if (layout == Layout::tree) {
        cells.emplace_back(frame_label(profile, id));
    } else if (profile.query.has(Key::function)) {
        cells.emplace_back(frame.function == kNone ? "" : profile.functions[frame.function].label);
    }
}

Value weight_value(const Series& series, uint64_t weight) {
    return series.unit == Unit::nanoseconds ? Value(to_seconds(weight)) : Value(weight);
}

}  // namespace sepia::analyzer
