// Gives locations their functions while collecting, from symbol tables alone, so that a killed run has its
// names. It reads no DWARF and fetches nothing. It belongs to the writer's thread.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/elf/image.h"
#include "common/os/progress.h"
#include "common/result/part_writer.h"
#include "common/symbols/jit_code.h"
#include "common/symbols/script_place.h"

namespace sepia::symbols {
class KernelNames;
}

namespace sepia::finalize {

// Where a module's names come from.
struct CodeSource {
    result::ModuleKind kind = result::ModuleKind::file;
    std::string path;        // As the target sees it. For JIT code: "/tmp/perf-PID.map".
    elf::SharedImage image;  // Of a file or the vDSO; null where there is a `problem`.
    std::string problem;
    uint32_t pid = 0;                          // For JIT code, as we see it.
    std::shared_ptr<os::Descriptor> root;      // The target's root directory (O_PATH), or null for our own.
    std::shared_ptr<os::Descriptor> jit_dump;  // For JIT code: the process's jitdump file, or null.
    std::string build_id;                      // As a recording gives it, for a file that is not at hand.
    std::shared_ptr<symbols::KernelNames> kernel;  // For kernel code; null for the running kernel's.
};

class Namer {
public:
    using SourceId = uint32_t;

    explicit Namer(std::vector<std::string> search_directories);
    ~Namer();

    // Cheap: nothing is read, and no module row made, before its first location. Ids count from 0.
    SourceId add_source(CodeSource source);

    // `address` is what ModuleKind describes, except that a kernel address is given as it was sampled.
    // Never throws for a damaged module. `announced` is JIT code whose name is known already.
    result::Location locate(SourceId source, uint64_t address, const symbols::JitEntry* announced = nullptr);
    result::Location locate(const symbols::SharedScriptPlace& place);

    // Reads what JITs have added to their maps. Returns the sources in which an address has a new meaning, so
    // that their earlier locations must not be reused.
    std::vector<SourceId> refresh_jit_names();

    // For a source that gets no more locations, and whose file must not be held until the end. A copy in
    // memory takes its place as far as there is room; without one, finalizing has to find the file again.
    void let_go(SourceId source);

    // Writes the modules, files and functions that are new or changed.
    void flush(result::PartWriter& writer);

    // Finalizes the finished part from the files that are still held here, deleted ones too.
    void finalize(const std::string& part_path, os::Progress& progress);

    // What finalizing could not fetch or read, each with its fix.
    const std::vector<std::string>& warnings() const;

private:
    struct Source;
    struct State;

    std::unique_ptr<State> state_;
};

}  // namespace sepia::finalize
