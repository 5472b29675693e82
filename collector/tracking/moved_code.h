// Recognizes a file's code in anonymous memory: loaders copy it there, at its own address, to get huge pages.
// A JIT may get the same address after a dlclose, so the bytes decide wherever they can still be read.
#pragma once

#include "collector/tracking/address_space.h"
#include "collector/tracking/module_registry.h"

namespace sepia::collector {

// What is remembered of one process.
struct MovedCodeClues {
    std::weak_ptr<CodeModule> program;  // The first file that it mapped.
    std::optional<Nanoseconds>
        first_time;                    // Of its first anonymous code. A reading of /proc gives all at once.
    RuntimeAddress last_replaced = 0;  // In a file's code; the copy may not have been made when we looked.
};

class MovedCode {
public:
    // The part of `mapping` that holds a file's code. `code` is as before it. Without `modules`, the process
    // is not running here.
    std::optional<Mapping> find(const TaskRecord& record, const MappingRecord& mapping,
                                const AddressSpace& code, MovedCodeClues& clues, ModuleRegistry* modules);

private:
    std::span<const MappingRecord> present_mappings(const TaskRecord& record);

    // Those of the last process that was looked at.
    std::vector<MappingRecord> mappings_;
    uint32_t pid_ = 0;
    Nanoseconds read_at_ = 0;
};

}  // namespace sepia::collector
