// One file of a result, in memory. Samples stay compressed until they are visited.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/os/error.h"
#include "common/result/rows.h"

namespace sepia::result {

struct Chunk {
    uint64_t rows = 0;
    std::string bytes;
};

struct Part {
    std::string path;
    uint64_t file_size = 0;  // 0 for one that was made in memory.
    Run run;
    Notes notes;
    std::vector<Event> events;
    std::vector<Count> counts;
    std::vector<Process> processes;
    std::vector<Thread> threads;
    std::vector<ThreadTime> thread_times;
    std::vector<Module> modules;
    std::vector<File> files = std::vector<File>(1);
    std::vector<Function> functions;
    std::vector<SourceFrame> source_frames = std::vector<SourceFrame>(1);
    std::vector<Location> locations;
    std::vector<StackNode> stacks = std::vector<StackNode>(kStackRoots);
    std::vector<Label> labels = std::vector<Label>(1);
    std::vector<Span> spans;
    std::vector<Chunk> sample_chunks;
    std::map<std::string, std::vector<Chunk>, std::less<>> feature_chunks;  // By kind; see feature_table.h.
    // Read only from a finalized part with so many samples that they save time.
    std::vector<FunctionTotal> function_totals;
    // Only in memory, where a reader shows other frames than those stored: each of the last locations is then
    // the leaf of the samples that had this stack.
    std::vector<StackNode> stored_stacks;

    bool is_script(LocationId id) const { return modules[locations[id].module].kind == ModuleKind::script; }

    // Of a function that is at that location, perhaps inlined. A script's stays in its own file.
    ModuleId module_of(const Location& location, FunctionId function) const {
        return modules[location.module].kind == ModuleKind::script ? functions[function].module
                                                                   : location.module;
    }
};

// The tables of SQL that every read loads, but for the run.
void for_each_table(auto& part, auto visit) {
    [&](auto&... tables) { (visit(tables), ...); }(part.notes, part.events, part.counts, part.processes,
                                                   part.threads, part.thread_times, part.modules, part.files,
                                                   part.functions, part.labels);
}

// Reads a part without writing to it, and checks that every id names a row. Throws Error, with the path,
// for a file that is unreadable, foreign, damaged or of a newer format.
Part read_part(const std::string& path);

// The run alone. Nothing where it cannot be read.
std::optional<Run> read_run(const std::string& path);

// Decodes the samples a few at a time, in order of time but for rare stragglers, with their ids checked.
void for_each_sample_chunk(const Part& part, const std::function<void(std::span<const Sample>)>& visit);

Error damaged_part(const std::string& path, const std::string& how);

uint64_t count_samples(const Part& part);
void add_samples(Part& part, std::span<const Sample> samples);

// How each stack begins, by stack id.
std::vector<StackRoot> stack_roots(const Part& part);

inline uint64_t weight_of(const Sample& sample, const Event& event) {
    return event.measures_cpu_time ? sample.cpu_time : sample.period;
}

}  // namespace sepia::result
