// Chooses the functions that the second run counts, from the samples of the first, and makes their copies.
#pragma once

#include <deque>
#include <memory>

#include "common/result/part.h"
#include "features/counting/moving/module_copy.h"

namespace sepia::counting {

struct PlannedModule {
    result::ModuleId id = 0;
    result::Module module;
    std::unique_ptr<Binary> binary;
    std::vector<MovedRoutine> routines;
    ModuleCopy copy;
};

struct Refusal {
    result::LocationId location = 0;
    result::NotCounted reason = result::NotCounted::counted;
};

struct CountingPlan {
    std::deque<PlannedModule> modules;
    std::vector<Refusal> refusals;
    uint32_t counters = 1;  // The first is not used.
};

// `samples` has those of each location itself. Every function that is on any stack is wanted, hottest first.
CountingPlan plan_counting(const result::Part& part, std::span<const uint64_t> samples,
                           const std::vector<std::string>& search_directories);

bool sets_counter_register(const elf::ElfFile& file);
bool imports(const elf::ElfFile& file, std::string_view function);

}  // namespace sepia::counting
