#include "analyzer/reports/import_fixes.h"

namespace sepia::analyzer {

void reword_for_import(result::StackRoot root, Truncation& truncation) {
    switch (root) {
        case result::StackRoot::not_collected:
        case result::StackRoot::no_frame_pointer:
            truncation.fix = "Record with 'perf record --call-graph dwarf'.";
            break;
        case result::StackRoot::copy_too_short:
            truncation.fix = "'perf record --call-graph dwarf,65528' copies the most that it can.";
            break;
        case result::StackRoot::no_unwind_info:
            truncation.cause = "ending in code whose file or unwind tables are missing";
            truncation.fix = "Import again with --search-dir DIR for any program that was not found.";
            break;
        case result::StackRoot::too_deep:
            truncation.cause = "more frames than perf or the CPU kept";
            truncation.fix = "Record with 'perf record --call-graph dwarf'.";
            break;
        default:
            break;
    }
}

std::optional<std::string> import_symbols_fix(const result::Run& run, const result::Module& module) {
    if (!is_imported(run)) return std::nullopt;
    switch (module.kind) {
        case result::ModuleKind::kernel:
            if (module.name.starts_with('[')) return "That is the code of another system.";
            return "That is kernel code" + (module.problem.empty() ? "" : ", and " + module.problem) +
                   ". Import as root on the machine that recorded it, or give --kallsyms a copy of its "
                   "/proc/kallsyms.";
        case result::ModuleKind::jit:
            return "That is generated code. Import again with --search-dir DIR for its perf-PID.map.";
        case result::ModuleKind::file:
            if (module.file_size != 0) return std::nullopt;
            return "Not found: " + module.problem +
                   ". Import again with --search-dir DIR for the programs that ran.";
        default:
            return std::nullopt;
    }
}

}  // namespace sepia::analyzer
