#include "collector/python/interpreter_code.h"

#include <algorithm>
#include <map>

#include "arch/instructions.h"
#include "common/symbols/elf_symbols.h"
#include "common/symbols/unwind_ranges.h"

namespace sepia::collector::python {
namespace {

constexpr std::string_view kLoop = "_PyEval_EvalFrameDefault";
constexpr uint64_t kLargestLoop = 1 << 20;

constexpr std::string_view kGlue[] = {
    "PyEval_EvalCode",  "PyEval_EvalCodeEx",        "PyObject_Vectorcall",
    "_PyEval_EvalCode", "_PyEval_EvalCodeWithName", "_PyEval_EvalFrame",
    "_PyEval_Vector",   "_PyFunction_Vectorcall",   "_PyObject_VectorcallTstate",
    "call_function",    "function_code_fastcall",   "method_vectorcall",
};

Role role_of(std::string_view symbol) {
    const std::string_view name = symbol.substr(0, symbol.find('.'));  // Without ".cold" or ".lto_priv.0".
    if (name == kLoop) return Role::loop;
    if (name.starts_with("_TAIL_CALL_")) return Role::instruction;
    return std::ranges::find(kGlue, name) != std::end(kGlue) ? Role::glue : Role::other;
}

// In a stripped file it has no symbol. It is where the loop's branches lead when they leave the loop.
std::optional<symbols::AddressRange> cold_part_of(const elf::ElfFile& file, const Elf64_Sym& loop) {
    constexpr size_t kFewestBranches = 8;
    const std::string code = file.read(ElfAddress{loop.st_value}, std::min(loop.st_size, kLargestLoop));
    const symbols::UnwindRanges functions(file);
    std::map<uint64_t, size_t> branches;  // By the start of the function that they lead into.
    for (const auto& instruction : arch::decode_instructions(code, loop.st_value, file.is_64_bit())) {
        if (instruction.flow != arch::Flow::branch || !instruction.target) continue;
        const auto function = functions.covering(*instruction.target);
        if (function && function->start != loop.st_value && ++branches[function->start] == kFewestBranches)
            return function;
    }
    return std::nullopt;
}

}  // namespace

InterpreterCode::InterpreterCode(const elf::ElfFile& file) {
    const auto add = [&](uint64_t address, uint64_t size, Role role) {
        if (const auto offset = file.offset_of(ElfAddress{address}))
            ranges_.push_back({raw(*offset), size, role});
    };
    const elf::Section* all = file.find_section(".symtab");
    const elf::Section* section = all != nullptr ? all : file.find_section(".dynsym");
    if (section == nullptr) return;
    const symbols::SymbolSection table(file, *section);
    for (size_t index = 0; index < table.size() && !table.damaged(); ++index) {
        const Elf64_Sym symbol = table.entry(index);
        const bool is_function = ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF;
        const Role role = is_function ? role_of(table.name(symbol)) : Role::other;
        if (role == Role::other) continue;
        add(symbol.st_value, symbol.st_size, role);
        if (role != Role::loop || std::exchange(has_loop_, true) || all != nullptr) continue;
        if (const auto cold = cold_part_of(file, symbol))
            add(cold->start, cold->end - cold->start, Role::loop);
    }
    std::ranges::sort(ranges_, {}, &Range::start);
}

Role InterpreterCode::role_at(FileOffset offset) const {
    const auto after = std::ranges::upper_bound(ranges_, raw(offset), {}, &Range::start);
    if (after == ranges_.begin()) return Role::other;
    const Range& range = *std::prev(after);
    return raw(offset) - range.start < range.size ? range.role : Role::other;
}

}  // namespace sepia::collector::python
