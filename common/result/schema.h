// The stored name of each field of the tables in rows.h. Writing and reading both follow these lists.
#pragma once

#include <array>
#include <string_view>

#include "common/result/declaration.h"
#include "common/result/rows.h"

namespace sepia::result {

template <>
struct Schema<Run> {
    static void fields(auto&& visit) {
        visit("state", &Run::state);
        visit("sepia_version", &Run::sepia_version);
        visit("analysis", &Run::analysis);
        visit("command", &Run::command);
        visit("backend", &Run::backend);
        visit("backend_reason", &Run::backend_reason);
        visit("stacks", &Run::stacks);
        visit("stack_copy_bytes", &Run::stack_copy_bytes);
        visit("host", &Run::host);
        visit("kernel", &Run::kernel);
        visit("cpu_model", &Run::cpu_model);
        visit("cpu_name", &Run::cpu_name);
        visit("cpu_count", &Run::cpu_count);
        visit("threads_per_core", &Run::threads_per_core);
        visit("job", &Run::job);
        visit("rank", &Run::rank);
        visit("rank_count", &Run::rank_count);
        visit("chosen_ranks", &Run::chosen_ranks);
        visit("start_monotonic_ns", &Run::start_monotonic);
        visit("start_realtime_ns", &Run::start_realtime);
        visit("elapsed_ns", &Run::elapsed);
        visit("user_ns", &Run::user_time);
        visit("system_ns", &Run::system_time);
        visit("collector_ns", &Run::collector_time);
        visit("exit_status", &Run::exit_status);
        visit("lost_samples", &Run::lost_samples);
        visit("lost_records", &Run::lost_records);
        visit("throttles", &Run::throttles);
        visit("shortened_stacks", &Run::shortened_stacks);
        visit("regions", &Run::regions);
        visit("left_out_ns", &Run::left_out_time);
        visit("left_out_samples", &Run::left_out_samples);
        visit("undecided_samples", &Run::undecided_samples);
        visit("traits", &Run::traits);
    }
    static constexpr const char* kTable = "run";
};

template <>
struct Schema<Note> {
    static void fields(auto&& visit) {
        visit("text", &Note::text);
        visit("warning", &Note::severity);
    }
    static constexpr const char* kTable = "notes";
};

template <>
struct Schema<Event> {
    static void fields(auto&& visit) {
        visit("name", &Event::name);
        visit("unit", &Event::unit);
        visit("pmu", &Event::pmu);
        visit("core_type", &Event::core_type);
        visit("event_group", &Event::group);
        visit("period", &Event::period);
        visit("frequency", &Event::frequency);
        visit("measures_cpu_time", &Event::measures_cpu_time);
        visit("user", &Event::user);
        visit("kernel", &Event::kernel);
        visit("precise", &Event::precise);
        visit("state", &Event::state);
        visit("heap", &Event::heap);
    }
    static constexpr const char* kTable = "events";
};

template <>
struct Schema<Count> {
    static void fields(auto&& visit) {
        visit("event", &Count::event);
        visit("repetition", &Count::repetition);
        visit("cpu", &Count::cpu);
        visit("start_ns", &Count::start);
        visit("end_ns", &Count::end);
        visit("value", &Count::value);
        visit("enabled_ns", &Count::enabled);
        visit("running_ns", &Count::running);
        visit("scaled", &Count::scaled);
    }
    static constexpr const char* kTable = "counts";
};

template <>
struct Schema<Process> {
    static void fields(auto&& visit) {
        visit("pid", &Process::pid);
        visit("name", &Process::name);
        visit("cgroup", &Process::cgroup);
    }
    static constexpr const char* kTable = "processes";
};

template <>
struct Schema<Thread> {
    static void fields(auto&& visit) {
        visit("process", &Thread::process);
        visit("tid", &Thread::tid);
        visit("name", &Thread::name);
    }
    static constexpr const char* kTable = "threads";
};

template <>
struct Schema<ThreadTime> {
    static void fields(auto&& visit) {
        visit("thread", &ThreadTime::thread);
        visit("start_ns", &ThreadTime::start);
        visit("end_ns", &ThreadTime::end);
        visit("running_ns", &ThreadTime::running);
        visit("runnable_ns", &ThreadTime::runnable);
        visit("blocked_ns", &ThreadTime::blocked);
        visit("waits", &ThreadTime::waits);
        visit("preemptions", &ThreadTime::preemptions);
        visit("exited", &ThreadTime::exited);
    }
    static constexpr const char* kTable = "thread_times";
};

template <>
struct Schema<Module> {
    static void fields(auto&& visit) {
        visit("kind", &Module::kind);
        visit("name", &Module::name);
        visit("path", &Module::path);
        visit("build_id", &Module::build_id);
        visit("file_size", &Module::file_size);
        visit("modified_ns", &Module::modified);
        visit("symbols", &Module::symbols);
        visit("has_lines", &Module::has_lines);
        visit("problem", &Module::problem);
    }
    static constexpr const char* kTable = "modules";
};

template <>
struct Schema<File> {
    static void fields(auto&& visit) { visit("path", &File::path); }
    static constexpr const char* kTable = "files";
};

template <>
struct Schema<Function> {
    static void fields(auto&& visit) {
        visit("module", &Function::module);
        visit("name", &Function::name);
        visit("full_name", &Function::full_name);
        visit("file", &Function::file);
        visit("line", &Function::line);
        visit("start", &Function::start);
        visit("size", &Function::size);
        visit("named", &Function::named);
    }
    static constexpr const char* kTable = "functions";
};

template <>
struct Schema<Label> {
    static void fields(auto&& visit) {
        visit("name", &Label::key);
        visit("value", &Label::value);
        visit("outer_label", &Label::outer);
    }
    static constexpr const char* kTable = "labels";
};

template <>
struct Schema<FunctionTotal> {
    static void fields(auto&& visit) {
        visit("event", &FunctionTotal::event);
        visit("function", &FunctionTotal::function);
        visit("self_samples", &FunctionTotal::self_samples);
        visit("self_weight", &FunctionTotal::self_weight);
        visit("total_weight", &FunctionTotal::total_weight);
    }
    static constexpr const char* kTable = "function_totals";
};

template <>
struct Schema<ThreadTotal> {
    static void fields(auto&& visit) {
        visit("event", &ThreadTotal::event);
        visit("thread", &ThreadTotal::thread);
        visit("samples", &ThreadTotal::samples);
        visit("weight", &ThreadTotal::weight);
    }
    static constexpr const char* kTable = "thread_totals";
};

template <>
struct Schema<SourceFrame> {
    static void fields(auto&& visit) {
        visit("function", &SourceFrame::function, Coding::delta);
        visit("file", &SourceFrame::file, Coding::plain);
        visit("line", &SourceFrame::line, Coding::delta);
        visit("inlined_at", &SourceFrame::inlined_at, Coding::fresh);
    }
    static constexpr const char* kChunkKind = "source_frames";
};

template <>
struct Schema<Location> {
    static void fields(auto&& visit) {
        visit("module", &Location::module, Coding::plain);
        visit("address", &Location::address, Coding::plain);
        visit("function", &Location::function, Coding::fresh);
        visit("source", &Location::source, Coding::plain);
        visit("replaced", &Location::replaced, Coding::plain);
    }
    static constexpr const char* kChunkKind = "locations";
};

template <>
struct Schema<StackNode> {
    static void fields(auto&& visit) {
        visit("caller", &StackNode::caller, Coding::fresh);
        visit("location", &StackNode::location, Coding::plain);
    }
    static constexpr const char* kChunkKind = "stacks";
};

template <>
struct Schema<Span> {
    static void fields(auto&& visit) {
        visit("kind", &Span::kind, Coding::plain);
        visit("label", &Span::label, Coding::plain);
        visit("thread", &Span::thread, Coding::plain);
        visit("start_us", &Span::start_microseconds, Coding::delta);
        visit("length_us", &Span::microseconds, Coding::plain);
    }
    static constexpr const char* kChunkKind = "spans";
};

template <>
struct Schema<Sample> {
    static void fields(auto&& visit) {
        visit("time_us", &Sample::microseconds, Coding::delta);
        visit("period", &Sample::period, Coding::delta);
        visit("cpu_ns", &Sample::cpu_time, Coding::delta);
        visit("thread", &Sample::thread, Coding::plain);
        visit("cpu", &Sample::cpu, Coding::plain);
        visit("event", &Sample::event, Coding::plain);
        visit("callers", &Sample::callers, Coding::fresh);
        visit("leaf", &Sample::leaf, Coding::fresh);
        visit("labels", &Sample::labels, Coding::plain);
        visit("latency", &Sample::latency, Coding::plain);
        visit("data_address", &Sample::data_address, Coding::plain);
        visit("data_source", &Sample::data_source, Coding::plain);
        visit("blocks", &Sample::blocks, Coding::plain);
        visit("variance", &Sample::variance, Coding::plain);
        visit("merged", &Sample::merged, Coding::plain);
    }
    static constexpr const char* kChunkKind = "samples";
};

// Enumerations are stored by name, in the order of their values.
constexpr auto stored_names(State) {
    return std::to_array<std::string_view>({"collecting", "collected", "finalized"});
}

constexpr auto stored_names(StackMode) {
    return std::to_array<std::string_view>({"full", "fp", "none"});
}

constexpr auto stored_names(ThreadState) {
    return std::to_array<std::string_view>({"running", "runnable", "blocked"});
}

constexpr auto stored_names(HeapRole) {
    return std::to_array<std::string_view>({"", "allocated", "peak", "live", "freed", "freed-soon", "left"});
}

constexpr auto stored_names(ModuleKind) {
    return std::to_array<std::string_view>({"file", "vdso", "kernel", "jit", "unknown", "script"});
}

constexpr auto stored_names(SymbolSource) {
    return std::to_array<std::string_view>({"none", "exported_only", "full"});
}

// What a name reads as that only a newer Sepia knows. The other enumerations have no safe guess.
constexpr ModuleKind for_unknown_name(ModuleKind) {
    return ModuleKind::unknown;
}

constexpr SymbolSource for_unknown_name(SymbolSource) {
    return SymbolSource::full;
}

// The documented SQL views. Sepia itself never runs them.
const char* views_sql();

}  // namespace sepia::result
