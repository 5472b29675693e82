#include "analyzer/reports/jit_runtimes.h"

#include <algorithm>

namespace sepia::analyzer {

struct JitRuntime {
    std::string_view program;
    std::string_view library;  // How its name starts.
    const char* names_fix;
    const char* stacks_fix;  // Null where it keeps frame pointers by default.
};

namespace {

constexpr JitRuntime kJitRuntimes[] = {
    {"java", "libjvm.so",
     "Java's methods are read from the living process by 'sepia collect', unless --runtimes is off. Where "
     "that cannot be, run Java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit.",
     "Java's frames are read from the living process under --stacks full, unless --runtimes is off. Where "
     "that cannot be, run Java with -XX:+PreserveFramePointer."},
    {"node", "libnode.so",
     "JavaScript's functions are read from the living process under --stacks full, unless --runtimes is off. "
     "Where that cannot be, and for WebAssembly, run Node.js with --perf-basic-prof.",
     nullptr},
    {"dotnet", "libcoreclr.so", "Run .NET with DOTNET_PerfMapEnabled=1.", nullptr},
    {"beam.smp", "beam.smp", "Run Erlang with '+JPperf true'.", "Run Erlang with '+JPperf true'."},
};

std::string fixes_of(const std::set<const JitRuntime*>& runtimes, const char* JitRuntime::*fix,
                     const char* otherwise) {
    std::string text;
    for (const JitRuntime* runtime : runtimes) {
        if (runtime->*fix != nullptr) text.append(text.empty() ? "" : " ").append(runtime->*fix);
    }
    return text.empty() ? otherwise : text;
}

}  // namespace

void add_jit_runtimes(const result::Part& part, std::set<const JitRuntime*>& runtimes) {
    for (const JitRuntime& runtime : kJitRuntimes) {
        const auto is_its_module = [&runtime](const result::Module& module) {
            return module.name == runtime.program || module.name.starts_with(runtime.library);
        };
        const auto is_its_process = [&runtime](const result::Process& process) {
            return process.name == runtime.program;
        };
        if (std::ranges::any_of(part.modules, is_its_module) ||
            std::ranges::any_of(part.processes, is_its_process))
            runtimes.insert(&runtime);
    }
}

std::string jit_names_fix(const std::set<const JitRuntime*>& runtimes) {
    return fixes_of(runtimes, &JitRuntime::names_fix,
                    "Have its runtime write /tmp/perf-PID.map or a jitdump.");
}

std::string jit_stacks_fix(const std::set<const JitRuntime*>& runtimes) {
    return fixes_of(
        runtimes, &JitRuntime::stacks_fix,
        "They end in generated code, which can be unwound only where its JIT compiler keeps frame "
        "pointers.");
}

}  // namespace sepia::analyzer
