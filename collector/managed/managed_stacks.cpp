#include "collector/managed/managed_stacks.h"

#include <fmt/format.h>

#include "collector/managed/hotspot/jvm.h"
#include "collector/managed/living_target.h"
#include "collector/managed/v8/engine.h"
#include "common/os/error.h"

namespace sepia::collector {
namespace {

constexpr const char* kPerfMapFix =
    "A perf map can still name compiled functions: run Node.js with --perf-basic-prof, or Java with "
    "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit.";

bool may_hold_runtime(std::string_view path) {
    const std::string_view name = path.substr(path.rfind('/') + 1);
    return name == "libjvm.so" || name.starts_with("libnode.so") || name.starts_with("node");
}

managed::Runtime* runtime_of(const TrackedProcess& process) {
    return static_cast<managed::Runtime*>(process.managed.get());
}

managed::LivingTarget& target_of(const managed::Runtime& runtime) {
    return static_cast<managed::LivingTarget&>(runtime.target());
}

}  // namespace

const ManagedStacks::Library& ManagedStacks::study(const SharedModule& module) {
    std::erase_if(libraries_, [](const auto& entry) { return entry.second.module.expired(); });
    const auto [known, is_new] = libraries_.try_emplace(module.get(), Library{module});
    Library& library = known->second;
    if (!is_new || !module->source().image) return library;
    try {
        const elf::ElfFile file(module->source().image);
        if (module->source().path.ends_with("libjvm.so")) {
            library.jvm = std::make_shared<const managed::Exports>(
                managed::read_exports(file, ".dynsym", {managed::hotspot::kExportPrefix}));
            if (library.jvm->empty()) library.problem = "its JVM is not a 64-bit HotSpot";
        } else if (auto layout = managed::v8::read_layout(file, library.problem)) {
            library.v8 = std::make_shared<const managed::v8::Layout>(std::move(*layout));
        }
    } catch (const Error& error) {
        library.problem = error.what();
    }
    return library;
}

std::shared_ptr<managed::Runtime> ManagedStacks::find_runtime(TrackedProcess& process) {
    for (const Mapping& mapping : process.code.mappings()) {
        if (!may_hold_runtime(mapping.module->source().path)) continue;
        const Library& library = study(mapping.module);
        auto target =
            std::make_unique<managed::LivingTarget>(process.pid, process.code, mapping.module.get());
        if (!library.problem.empty()) {
            tell(process, library.problem, kPerfMapFix);
        } else if (library.v8) {
            return std::make_shared<managed::v8::Engine>(std::move(target), places_, library.v8);
        } else if (library.jvm) {
            if (const std::string options = std::exchange(settings_.java_options, {}); !options.empty()) {
                notes_.push_back(
                    fmt::format("For Java's inlined methods and lines, JAVA_TOOL_OPTIONS was given {}. "
                                "--runtimes off leaves it alone.",
                                options));
            }
            const uint64_t last = mapping.end - 1;
            const uint64_t middle = mapping.start + (last - mapping.start) / 2;  // Its ends may be padding.
            const uint64_t bias = middle - mapping.module->stored_address(mapping.offset_of(middle));
            return std::make_shared<managed::hotspot::Jvm>(std::move(target), places_, library.jvm, bias);
        }
    }
    return nullptr;
}

void ManagedStacks::tell(const TrackedProcess& process, const std::string& problem, const std::string& fix) {
    if (!told_.insert(problem).second) return;
    notes_.push_back(warning(fmt::format("Process {} ({}) has native frames alone, because {}. {}",
                                         process.pid, process.name, problem, fix)));
}

bool ManagedStacks::has_runtime(TrackedProcess& process) {
    if (!settings_.is_on) return false;
    if (!process.managed && std::exchange(process.has_new_files, false))
        process.managed = find_runtime(process);
    return process.managed != nullptr;
}

bool ManagedStacks::begin(TrackedProcess& process, Nanoseconds time) {
    if (!has_runtime(process)) return false;
    managed::Runtime& runtime = *runtime_of(process);
    target_of(runtime).look_afresh();
    runtime.begin(time);
    if (mode_ == result::StackMode::full) process.code.unwind_with(&runtime);
    return true;
}

std::span<const ScriptFrame> ManagedStacks::end(TrackedProcess& process,
                                                std::span<const RuntimeAddress> frames,
                                                std::span<const ScriptFrame> others) {
    managed::Runtime& runtime = *runtime_of(process);
    process.code.unwind_with(nullptr);
    for (uint32_t index = 0; mode_ != result::StackMode::full && index < frames.size(); ++index)
        runtime.name_by_address(frames[index], index);
    if (target_of(runtime).is_forbidden()) {
        tell(process, "the collector may not read its memory",
             "Run the collector as root, or launch the program with it where kernel.yama.ptrace_scope is at "
             "most 1.");
    } else if (!runtime.problem().empty()) {
        tell(process, runtime.problem(), kPerfMapFix);
    }
    if (!runtime.caveat().empty() && !told_.contains(runtime.caveat()))
        notes_.emplace_back(*told_.emplace(runtime.caveat()).first);
    merged_.clear();
    std::ranges::merge(runtime.frames(), others, std::back_inserter(merged_), {}, &ScriptFrame::runs_in,
                       &ScriptFrame::runs_in);
    return merged_;
}

}  // namespace sepia::collector
