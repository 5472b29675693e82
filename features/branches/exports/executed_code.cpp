#include "features/branches/exports/executed_code.h"

#include <algorithm>

#include "common/symbols/elf_symbols.h"

namespace sepia::analyzer::branch_records {
namespace {

// The largest of real programs are a few MiB, and each byte takes some 20 in memory.
constexpr uint64_t kLargestFunction = 16 << 20;

// Both formats are lines of words.
bool is_writable_name(std::string_view name) {
    return !name.empty() && std::ranges::none_of(name, [](unsigned char letter) { return letter < ' '; });
}

}  // namespace

const SeenInstruction* SymbolFunction::instruction_at(uint64_t address) const {
    const auto found = std::ranges::lower_bound(instructions, address, {}, &SeenInstruction::address);
    return found != instructions.end() && found->address == address ? &*found : nullptr;
}

const SeenInstruction* SymbolFunction::branch_at(uint64_t address) const {
    const SeenInstruction* found = instruction_at(address);
    if (found == nullptr || found->flow != arch::Flow::next) return found;
    // AMD names the comparison that it fused with a branch.
    return found != &instructions.back() && found[1].flow == arch::Flow::branch ? found + 1 : nullptr;
}

ExecutedCode::ExecutedCode(const ModuleProfile& profile, const elf::ElfFile& symbols)
    : binary_(profile.binary) {
    read_functions(symbols);
    for (const auto& [ends, count] : profile.blocks) add_block(ends.first, ends.second, count);
    for (const auto& [address, count] : profile.samples) add_sample(address, count);
    for (const auto& [ends, taken] : profile.branches) {
        for (const uint64_t address : {ends.first, ends.second}) decoded_function_at(address);
        mark_label(ends.first, ends.second);
    }
    for (const SymbolFunction& function : functions_) {
        for (const SeenInstruction& instruction : function.instructions) {
            if (instruction.target) mark_label(instruction.address, *instruction.target);
        }
    }
}

void ExecutedCode::read_functions(const elf::ElfFile& file) {
    const elf::Section* section = file.find_section(".symtab");
    if (section == nullptr) return;
    const symbols::SymbolSection table(file, *section);
    if (table.damaged()) return;
    std::vector<Elf64_Sym> entries;
    for (size_t index = 0; index < table.size(); ++index) {
        const Elf64_Sym entry = table.entry(index);
        if (entry.st_shndx < file.sections().size() && entry.st_value != 0 &&
            (file.sections()[entry.st_shndx].header.sh_flags & SHF_ALLOC) != 0)
            entries.push_back(entry);
    }
    std::ranges::stable_sort(entries, {}, &Elf64_Sym::st_value);
    for (const Elf64_Sym& entry : entries) {
        const std::string_view name = table.name(entry);
        uint32_t& locals = locals_by_name_[name];
        const uint32_t number = ELF64_ST_BIND(entry.st_info) == STB_LOCAL ? ++locals : 0;
        if (ELF64_ST_TYPE(entry.st_info) != STT_FUNC || entry.st_size == 0 || !is_writable_name(name))
            continue;
        const SymbolFunction function{entry.st_value, entry.st_size, name, number};
        if (functions_.empty() || function.start - functions_.back().start >= functions_.back().size) {
            functions_.push_back(function);
        } else if (function.start == functions_.back().start && number == 0 &&
                   functions_.back().local_number != 0) {
            functions_.back() = function;
        }
    }
}

bool ExecutedCode::has_symbol(std::string_view name) const {
    return locals_by_name_.contains(name);
}

const SymbolFunction* ExecutedCode::function_at(uint64_t address) const {
    const auto after = std::ranges::upper_bound(functions_, address, {}, &SymbolFunction::start);
    return after != functions_.begin() && address - after[-1].start < after[-1].size ? &after[-1] : nullptr;
}

SymbolFunction* ExecutedCode::decoded_function_at(uint64_t address) {
    const SymbolFunction* found = function_at(address);
    if (found == nullptr || found->size > kLargestFunction) return nullptr;
    SymbolFunction& function = functions_[found - functions_.data()];
    if (!function.instructions.empty()) return &function;
    const std::string bytes = binary_.read(ElfAddress{function.start}, function.size);
    for (const auto& decoded : arch::decode_instructions(bytes, function.start, binary_.is_64_bit()))
        function.instructions.push_back({decoded});
    return &function;
}

void ExecutedCode::add_block(uint64_t first, uint64_t last, uint64_t count) {
    if (binary_.in_plt(ElfAddress{first})) in_stubs_ += count;
    SymbolFunction* function = decoded_function_at(first);
    if (function == nullptr) return;
    const SeenInstruction* start = function->instruction_at(first);
    const SeenInstruction* end = function->branch_at(last);
    // Anything else would have left a record of its own.
    const auto falls_through = [](const SeenInstruction& one) {
        return one.flow == arch::Flow::next || one.flow == arch::Flow::branch;
    };
    if (start == nullptr || end == nullptr || start > end || !std::all_of(start, end, falls_through)) return;
    matched_ += count;
    for (SeenInstruction& instruction :
         std::span(function->instructions).subspan(start - function->instructions.data(), end - start + 1)) {
        instruction.count += count;
        if (&instruction != end) instruction.continued += count;
    }
}

void ExecutedCode::add_sample(uint64_t address, uint64_t count) {
    if (binary_.in_plt(ElfAddress{address})) in_stubs_ += count;
    SymbolFunction* function = decoded_function_at(address);
    const SeenInstruction* found = function == nullptr ? nullptr : function->instruction_at(address);
    if (found == nullptr) return;
    function->instructions[found - function->instructions.data()].count += count;
    matched_ += count;
}

void ExecutedCode::mark_label(uint64_t from, uint64_t to) {
    const SymbolFunction* source = function_at(from);
    const SymbolFunction* target = function_at(to);
    if (source == nullptr || target == nullptr) return;
    // From another function too: that is how a cold part comes back.
    const SeenInstruction* jump = source->branch_at(from);
    const SeenInstruction* label = target->instruction_at(to);
    if (jump == nullptr || label == nullptr ||
        (jump->flow != arch::Flow::branch && jump->flow != arch::Flow::jump) ||
        jump->target.value_or(to) != to)
        return;
    functions_[target - functions_.data()].instructions[label - target->instructions.data()].is_label = true;
}

}  // namespace sepia::analyzer::branch_records
