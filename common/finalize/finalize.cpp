#include "common/finalize/finalize.h"

#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <numeric>

#include "common/finalize/hot_code.h"
#include "common/finalize/live_part.h"
#include "common/finalize/merge.h"
#include "common/finalize/totals.h"
#include "common/result/part_writer.h"
#include "common/symbols/jit_files.h"

namespace sepia::finalize {
namespace {

using namespace result;
using OpenModules = std::map<ModuleId, OpenModule>;
using LocationsByModule = std::vector<std::vector<LocationId>>;

// Each holds a module's DWARF in memory.
constexpr size_t kMostThreads = 8;

LocationsByModule locations_by_module(const Part& part) {
    LocationsByModule locations(part.modules.size());
    for (LocationId id = 0; id < part.locations.size(); ++id)
        locations[part.locations[id].module].push_back(id);
    for (std::vector<LocationId>& ids : locations) {
        std::ranges::sort(ids, {}, [&](LocationId id) { return part.locations[id].address; });
    }
    return locations;
}

std::vector<Findings> study_modules(const Part& part, const LocationsByModule& locations,
                                    const std::vector<WantedCode>& wanted, const OpenModules& open_modules,
                                    FileFinder& finder, os::Progress& progress) {
    std::vector<ModuleId> order(part.modules.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater{}, [&](ModuleId module) { return locations[module].size(); });

    std::vector<Findings> findings(order.size());
    std::atomic<size_t> started = 0;
    std::atomic<size_t> done = 0;
    const auto work = [&] {
        for (size_t turn = 0; (turn = started++) < order.size(); ++done) {
            const ModuleId module = order[turn];
            const auto open = open_modules.find(module);
            findings[module] = study_module(part, module, locations[module], wanted[module],
                                            open != open_modules.end() ? open->second : OpenModule{}, finder);
        }
    };
    const size_t useful =
        finder.uses_network() ? kMostThreads : std::max(1U, std::thread::hardware_concurrency());
    std::vector<std::future<void>> workers(std::min({order.size(), useful, kMostThreads}));
    // Where no thread can be started, the work is deferred to get().
    for (auto& worker : workers) worker = std::async(std::launch::async | std::launch::deferred, work);
    for (auto& worker : workers) {
        while (worker.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout) {
            progress.update(
                finder.uses_network() ? "Fetching and reading debug files" : "Reading debug files", done,
                order.size());
        }
        worker.get();
    }
    progress.clear();
    return findings;
}

// What the part holds already; damaged code is as good as none, as it is about to be replaced.
void add_stored_code(const Part& part, std::vector<WantedCode>& wanted) {
    for (ModuleId id = 0; id < wanted.size() && part.run.state == State::finalized; ++id) {
        try {
            if (!wanted[id].addresses.empty()) wanted[id].stored = read_code(part.path, id);
        } catch (const Error&) {
            continue;
        }
    }
}

void store_code(const Part& part, const std::vector<WantedCode>& wanted, std::vector<Findings>& findings) {
    std::vector<ModuleCode> better;
    for (ModuleId id = 0; id < findings.size(); ++id) {
        std::optional<ModuleCode>& code = findings[id].code;
        if (!code || code->pieces.empty()) continue;
        const std::optional<ModuleCode>& stored = wanted[id].stored;
        if (stored &&
            (stored->frames.size() > code->frames.size() || encode_code(*stored) == encode_code(*code)))
            continue;
        better.push_back(std::move(*code));
        better.back().module = id;
    }
    write_code(part.path, better);
}

Outcome finalize(Part& part, const std::vector<std::string>& search_directories,
                 const OpenModules& open_modules, os::Progress& progress) {
    const LocationsByModule locations = locations_by_module(part);
    FileFinder finder(search_directories);
    const SampleSums sums = sum_samples(part);
    std::vector<WantedCode> wanted = choose_hot_code(part, sums);
    add_stored_code(part, wanted);
    std::vector<Findings> findings = study_modules(part, locations, wanted, open_modules, finder, progress);
    const std::vector<Module> before = part.modules;
    const std::vector<FunctionId> changed_functions = merge_findings(part, locations, findings);

    Outcome outcome{.was_interrupted = part.run.state == State::collecting, .warnings = finder.warnings()};
    bool changed = std::exchange(part.run.state, State::finalized) != State::finalized;
    for (ModuleId id = 0; id < findings.size(); ++id) {
        const ModuleOutcome& found = outcome.modules.emplace_back(std::move(findings[id].outcome));
        outcome.warnings.insert(outcome.warnings.end(), findings[id].warnings.begin(),
                                findings[id].warnings.end());
        changed |= found.names_added + found.lines_added + found.inlining_added != 0 ||
                   found.module.symbols != before[id].symbols || found.module.problem != before[id].problem;
    }
    if (changed) {
        const Totals totals = add_up(part, sums);
        rewrite_symbols(part, totals.functions, totals.threads, changed_functions);
    }
    store_code(part, wanted, findings);
    return outcome;
}

// A map that the target wrote after its collector was killed. Any other is some other process's.
bool may_read_perf_map(const Run& run, const Module& module) {
    utsname system{};
    struct stat status {};
    return module.kind == ModuleKind::jit && run.state != State::finalized &&
           module.path.starts_with("/tmp/perf-") && module.path.ends_with(".map") && ::uname(&system) == 0 &&
           run.host == system.nodename && ::lstat(module.path.c_str(), &status) == 0 &&
           static_cast<uint64_t>(status.st_mtim.tv_sec) >= run.start_realtime / kSecond;
}

}  // namespace

Outcome finalize_part(const std::string& path, const std::vector<std::string>& search_directories,
                      const OpenModules& open_modules, os::Progress& progress) {
    Part part = read_part(path);
    return finalize(part, search_directories, open_modules, progress);
}

Outcome finalize_again(const std::string& path, const std::vector<std::string>& search_directories,
                       os::Progress& progress) {
    Part part = read_part(path);
    if (part.run.state == State::collecting) {
        if (is_being_written(path)) {
            throw Error(path +
                        " is still being written. Wait for its collection to end, which finalizes it.");
        }
        part = read_part(path);  // Its collector may have ended just now.
    }
    std::deque<symbols::JitFiles> maps;
    OpenModules open_modules;
    for (ModuleId id = 0; id < part.modules.size(); ++id) {
        if (!may_read_perf_map(part.run, part.modules[id])) continue;
        open_modules[id].jit_files =
            &maps.emplace_back(symbols::PerfMap(part.modules[id].path, nullptr, std::nullopt));
    }
    return finalize(part, search_directories, open_modules, progress);
}

}  // namespace sepia::finalize
