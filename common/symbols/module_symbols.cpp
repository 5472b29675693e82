#include "common/symbols/module_symbols.h"

#include <fmt/format.h>

#include <algorithm>

#include "arch/code_patterns.h"
#include "common/os/error.h"
#include "common/symbols/byte_reader.h"
#include "common/symbols/demangle.h"
#include "common/symbols/elf_symbols.h"
#include "common/symbols/go_table.h"

namespace sepia::symbols {
namespace {

// Code without an unwind entry that runs on for longer than this holds more than the entry point.
constexpr uint64_t kLongestBareStart = 256;
constexpr uint64_t kLongestVdsoWrapper = 48;

Function entry_point(AddressRange range) {
    return {.name = "_start", .full_name = "_start", .start = range.start, .size = range.end - range.start};
}

bool needs_libraries(const elf::ElfFile& file) {
    const GElf_Phdr* dynamic = file.find_segment(PT_DYNAMIC);
    if (dynamic == nullptr) return false;
    const std::string entries = file.read(ElfAddress{dynamic->p_vaddr}, dynamic->p_filesz);
    for (ByteReader reader(entries); !reader.empty(); reader.word(file.is_64_bit())) {
        if (reader.word(file.is_64_bit()) == DT_NEEDED) return true;
    }
    return false;
}

bool read_go_symbols(const elf::ElfFile& file, SymbolList& list) {
    const GoTable table(file);
    for (size_t index = 0; index < table.size(); ++index) {
        if (const auto function = table.at(index))
            list.symbols.push_back({function->start, function->end - function->start, function->name});
    }
    return table.size() != 0;
}

// Where the code's last instruction leads, if that is a jump; else 0.
uint64_t tail_jump_target(std::string_view code, uint64_t end) {
    const auto distance = arch::direct_jump_ending(code);
    return distance ? end + *distance : 0;
}

}  // namespace

ModuleSymbols::ModuleSymbols(const result::Module& module, const elf::SharedImage& binary,
                             const elf::SharedImage& debug_file)
    : name_(module.name), is_vdso_(module.kind == result::ModuleKind::vdso) {
    SymbolList list;
    bool full = false;
    if (binary) binary_ = &files_.emplace_back(binary);
    if (const elf::ElfFile* debug = open_if_sound(debug_file)) full = read_symbols(*debug, SHT_SYMTAB, list);
    if (files_.empty()) throw Error("its debug file is damaged");
    if (binary_ != nullptr) {
        if (!full) full = read_symbols(*binary_, SHT_SYMTAB, list);
        if (!full && (binary_->sections_damaged() || binary_->has_section(".symtab"))) {
            problem_ = "its section headers or symbol table are damaged";
        }
        if (const elf::ElfFile* mini = full ? nullptr : open_if_sound(unpack_mini_debug_info(*binary_))) {
            full = read_symbols(*mini, SHT_SYMTAB, list);
        }
        if (!full) full = read_go_symbols(*binary_, list);
        read_symbols(*binary_, SHT_DYNSYM, list);
        check_unchanged();
    }
    table_ = SymbolTable(std::move(list));
    if (!table_.empty()) source_ = full ? result::SymbolSource::full : result::SymbolSource::exported_only;
}

const elf::ElfFile* ModuleSymbols::open_if_sound(const elf::SharedImage& image) {
    try {
        return image ? &files_.emplace_back(image) : nullptr;
    } catch (const Error&) {
        return nullptr;
    }
}

void ModuleSymbols::check_unchanged() const {
    if (binary_->image()->overwritten()) throw Error("it was overwritten during the run");
}

const UnwindRanges& ModuleSymbols::unwind_ranges() {
    if (unwind_ranges_) return *unwind_ranges_;
    if (binary_ == nullptr) return unwind_ranges_.emplace();
    check_unchanged();
    UnwindRanges ranges(*binary_);
    check_unchanged();
    return unwind_ranges_.emplace(std::move(ranges));
}

const elf::Section* ModuleSymbols::code_section(uint64_t address) const {
    for (const elf::Section& section : files_.front().sections()) {
        if (section.is_code() && section.holds(ElfAddress{address})) return &section;
    }
    return nullptr;
}

// Linkers have given plain libraries an entry point too, at whatever code came first.
bool ModuleSymbols::is_entry_point(uint64_t address) const {
    return binary_ != nullptr && !is_vdso_ && address != 0 && address == raw(binary_->entry()) &&
           (binary_->find_segment(PT_INTERP) != nullptr || !needs_libraries(*binary_));
}

const Function& ModuleSymbols::function_at(ElfAddress elf_address) {
    const uint64_t address = raw(elf_address);
    if (files_.front().in_plt(elf_address)) return of_stub(address);
    if (const Symbol* symbol = table_.covering(address))
        return of_symbol(*symbol, symbol->start + symbol->size);
    if (const auto entry = unwind_ranges().covering(address)) return of_unwind_entry(*entry, address);
    return of_gap(address);
}

SymbolCode ModuleSymbols::code_at(ElfAddress elf_address) {
    const uint64_t address = raw(elf_address);
    const Function& function = function_at(elf_address);
    if (const Symbol* symbol = files_.front().in_plt(elf_address) ? nullptr : table_.covering(address)) {
        const std::string_view suffix = symbol->name.substr(origin_name(symbol->name).size());
        return {&function, function.name.ends_with(suffix) ? "" : suffix, symbol->start, symbol->size};
    }
    if (address - function.start < function.size) return {&function, "", function.start, function.size};
    const AddressRange entry = unwind_ranges().covering(address).value_or(AddressRange{address, address});
    return {&function, "", entry.start, entry.end - entry.start};
}

std::string ModuleSymbols::name_in_slot(ElfAddress slot) {
    if (binary_ == nullptr) return {};
    if (!slots_) slots_ = read_got(*binary_);
    const auto found = slots_->find(raw(slot));
    if (found == slots_->end()) return {};
    if (!found->second.symbol.empty()) return demangle(found->second.symbol).name;
    const Symbol* target = table_.at(found->second.resolver, SymbolKind::resolver);
    return target != nullptr ? demangle(target->name).name : "";
}

// `end` stands in for a size that the symbol lacks.
const Function& ModuleSymbols::of_symbol(const Symbol& symbol, uint64_t end) {
    const auto [known, is_new] = by_symbol_.try_emplace(&symbol);
    Function& function = known->second;
    if (is_new) function = table_.function_of(symbol);
    if (function.size == 0 && function.start == symbol.start) function.size = end - symbol.start;
    return function;
}

const Function& ModuleSymbols::of_stub(uint64_t address) {
    if (!stubs_ && binary_ != nullptr) {
        check_unchanged();
        std::vector<PltStub> stubs = read_plt(*binary_);
        check_unchanged();
        stubs_ = std::move(stubs);
    }
    PltStub stub{.start = address, .size = 1};
    if (stubs_) {
        const auto next = std::ranges::upper_bound(*stubs_, address, {}, &PltStub::start);
        if (next != stubs_->begin() && address - next[-1].start < next[-1].size) stub = next[-1];
    }
    if (const auto known = by_start_.find(stub.start); known != by_start_.end()) return known->second;

    if (stub.resolver != 0) {
        // lld moves the symbol of an IFUNC whose address is taken to its stub.
        const Symbol* target = table_.at(stub.resolver, SymbolKind::resolver);
        const Symbol* moved = table_.at(stub.start);
        if (moved != nullptr && (target == nullptr || target->kind != SymbolKind::resolver)) target = moved;
        // mold does too, and leaves the private aliases behind.
        if (moved != nullptr && target->name.starts_with("__") && target->name.substr(2) == moved->name)
            target = moved;
        if (target != nullptr) stub.symbol = target->name;
    }
    Function function = unnamed({stub.start, stub.start + stub.size});
    if (!stub.symbol.empty()) {
        const Function target = demangle(stub.symbol);
        function = {target.name + "@plt", target.full_name + "@plt", {}, 0, stub.start, stub.size};
    }
    return by_start_[stub.start] = function;
}

const Function& ModuleSymbols::of_unwind_entry(AddressRange entry, uint64_t address) {
    // Assembly often leaves sizes out. A private label within an entry is only a place in its function.
    const Symbol* symbol = table_.preceding(address);
    if (symbol != nullptr && symbol->start >= entry.start && table_.last_end(address) == symbol->start) {
        const Symbol* first = table_.at(entry.start);
        const bool is_place = symbol->kind == SymbolKind::label && symbol->binding == Binding::local;
        return of_symbol(is_place && first != nullptr && first->size == 0 ? *first : *symbol, entry.end);
    }
    if (const auto known = by_start_.find(entry.start); known != by_start_.end()) return known->second;

    Function function = is_entry_point(entry.start) ? entry_point(entry) : unnamed(entry);
    if (const Symbol* wrapper = is_vdso_ ? vdso_export_jumping_to(entry.start) : nullptr) {
        function = table_.function_of(*wrapper);
        function.start = entry.start;
        function.size = entry.end - entry.start;
    }
    return by_start_[entry.start] = function;
}

const Function& ModuleSymbols::of_gap(uint64_t address) {
    AddressRange gap = unwind_ranges().gap_around(address);
    gap.start = std::max(gap.start, table_.last_end(address));
    gap.end = std::min(gap.end, table_.next_start(address));
    const auto keep_within = [&](uint64_t start, uint64_t size) {
        if (address - start < size) gap = {std::max(gap.start, start), std::min(gap.end, start + size)};
    };
    const elf::Section* section = code_section(address);
    if (section != nullptr) keep_within(section->header.sh_addr, section->header.sh_size);
    for (const GElf_Phdr& segment : files_.front().segments()) {
        if (segment.p_type == PT_LOAD) keep_within(segment.p_vaddr, segment.p_memsz);
    }

    // Only a full table shows that no other function starts between a symbol without a size and here.
    const Symbol* symbol = table_.at(gap.start);
    if (symbol != nullptr && section != nullptr && source_ == result::SymbolSource::full) {
        return of_symbol(*symbol, gap.end);
    }

    const uint64_t entry = raw(files_.front().entry());
    const bool has_entry = entry >= gap.start && entry < gap.end && gap.end - entry <= kLongestBareStart;
    if (has_entry && is_entry_point(entry)) {
        if (address >= entry)
            return by_start_.try_emplace(entry, entry_point({entry, gap.end})).first->second;
        gap.end = entry;
    }
    Function function = unnamed(gap);
    function.full_name += " (any number of functions, with no symbols or unwind entries)";
    return by_start_.try_emplace(gap.start, std::move(function)).first->second;
}

const Symbol* ModuleSymbols::vdso_export_jumping_to(uint64_t address) const {
    const Symbol* found = nullptr;
    for (uint64_t start = table_.next_start(0); start != UINT64_MAX; start = table_.next_start(start)) {
        const Symbol* symbol = table_.at(start);
        if (symbol->size > kLongestVdsoWrapper) continue;
        if (tail_jump_target(binary_->read(ElfAddress{start}, symbol->size), start + symbol->size) !=
            address) {
            continue;
        }
        if (found != nullptr) return nullptr;  // Shared code belongs to neither.
        found = symbol;
    }
    return found;
}

Function ModuleSymbols::unnamed(AddressRange range) const {
    Function function = nameless(fmt::format("{}+{:#x}", name_, range.start));
    function.start = range.start;
    function.size = range.end == UINT64_MAX ? 0 : range.end - range.start;
    return function;
}

}  // namespace sepia::symbols
