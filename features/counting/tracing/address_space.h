// One traced process's memory: puts the counters and the counted copies there, as it maps their modules.
#pragma once

#include <memory>

#include "features/counting/tracing/counter_file.h"
#include "features/counting/tracing/mapped_files.h"
#include "features/counting/tracing/outcome.h"
#include "features/counting/tracing/tracee.h"

namespace sepia::counting {

// One mapping of the counter file. A larger one joins it when the threads outgrow it.
struct Window {
    uint64_t address = 0;
    uint64_t size = 0;
};

struct Slot {
    Window window;
    uint64_t offset = 0;  // 0 where the thread shares another's.
};

struct Installed {
    const PlannedModule* module = nullptr;
    uint64_t bias = 0;
    uint64_t copy = 0;

    std::optional<uint64_t> original_of(uint64_t pc) const;  // As an address of the module.
    std::optional<uint64_t> copy_of(uint64_t pc) const;
};

class AddressSpace {
public:
    AddressSpace(MappedFiles& files, Outcome& outcome) : files_(files), outcome_(outcome) {}

    // At the first instruction of a program. After false it runs untouched.
    bool set_up(Tracee& tracee);

    // `window` is one that its parent surely had at the fork.
    std::shared_ptr<AddressSpace> forked(Window window) const;

    Slot give_counters(Tracee& tracee, const Slot& parents);
    CounterFile& counters() { return *counters_; }

    bool is_loaders_stop(uint64_t pc) const { return pc == trap_; }

    // Call it where nothing runs in the modules that are new.
    enum class News : uint8_t { none, register_taken, leak_checker };
    News follow_mappings(Tracee& tracee);

    // With all of its threads stopped: the copies go on running, but count no more.
    void stop_counting(Tracee& tracee);
    void remove_hook(Tracee& tracee);

    const std::map<uint64_t, Installed>& installed() const { return installed_; }

private:
    using Mappings = std::vector<collector::MappingRecord>;

    std::optional<uint64_t> map_near(Tracee& tracee, symbols::AddressRange reach, uint64_t size);
    bool share_counters(Tracee& tracee);
    void hook_loader(Tracee& tracee, uint64_t hook);
    bool install(Tracee& tracee, const PlannedModule& module, uint64_t bias, uint64_t key);
    void forget_unmapped(Tracee& tracee, const Mappings& mappings);

    MappedFiles& files_;
    Outcome& outcome_;
    std::shared_ptr<CounterFile> counters_;
    Window window_;
    uint64_t call_site_ = 0;
    uint64_t trap_ = 0;
    std::pair<uint64_t, std::string> hooked_;  // With the bytes that were there.
    bool has_stopped_counting_ = false;
    std::map<uint64_t, uint64_t> seen_;        // The inode of each mapping of code, by its start.
    std::map<uint64_t, Installed> installed_;  // Likewise.
};

}  // namespace sepia::counting
