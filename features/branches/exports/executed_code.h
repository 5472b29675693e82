// A binary's functions as its symbols have them, with how often each instruction was seen.
#pragma once

#include "arch/instructions.h"
#include "common/elf/elf_file.h"
#include "features/branches/exports/module_profile.h"

namespace sepia::analyzer::branch_records {

struct SeenInstruction : arch::MachineInstruction {
    uint64_t count = 0;      // Its samples, or the blocks that hold it,
    uint64_t continued = 0;  // and those blocks that go on after it.
    bool is_label = false;   // A jump leads here.
};

struct SymbolFunction {
    uint64_t start = 0;
    uint64_t size = 0;
    std::string_view name;
    // 0 for a global symbol; else its place among the local ones of that name, by address, from 1.
    uint32_t local_number = 0;
    std::vector<SeenInstruction> instructions;  // Empty where nothing ran.

    const SeenInstruction* instruction_at(uint64_t address) const;
    // The branch that a record from this address stands for. Null where it was an interrupt's.
    const SeenInstruction* branch_at(uint64_t address) const;
};

class ExecutedCode {
public:
    // `symbols` is the binary, or its debug file. It must outlive this.
    ExecutedCode(const ModuleProfile& profile, const elf::ElfFile& symbols);

    const std::vector<SymbolFunction>& functions() const { return functions_; }
    const SymbolFunction* function_at(uint64_t address) const;
    bool has_symbol(std::string_view name) const;

    // Of the samples or blocks, those in the PLT, which no compiler asks about.
    uint64_t in_stubs() const { return in_stubs_; }
    // And those that fit the functions' instructions.
    uint64_t matched() const { return matched_; }

private:
    void read_functions(const elf::ElfFile& symbols);
    SymbolFunction* decoded_function_at(uint64_t address);
    void add_block(uint64_t first, uint64_t last, uint64_t count);
    void add_sample(uint64_t address, uint64_t count);
    void mark_label(uint64_t from, uint64_t to);

    elf::ElfFile binary_;
    std::vector<SymbolFunction> functions_;                // In order of address.
    std::map<std::string_view, uint32_t> locals_by_name_;  // Has the global names too.
    uint64_t in_stubs_ = 0;
    uint64_t matched_ = 0;
};

}  // namespace sepia::analyzer::branch_records
