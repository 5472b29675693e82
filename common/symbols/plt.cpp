#include "common/symbols/plt.h"

#include <algorithm>

#include "arch/plt.h"
#include "common/symbols/byte_reader.h"
#include "common/symbols/elf_symbols.h"

namespace sepia::symbols {
namespace {

// The GOT slots that stubs may jump through, with what the loader puts in each.
struct Slots {
    GotSlots targets;
    std::vector<uint64_t> lazy;  // The addresses in .rela.plt, by index.
};

void read_relocations(const elf::ElfFile& file, const elf::Section& section, Slots& slots) {
    if (section.header.sh_link >= file.sections().size()) return;
    const SymbolSection symbols(file, file.sections()[section.header.sh_link]);
    const bool wide = file.is_64_bit();
    const bool has_addend = section.header.sh_type == SHT_RELA;
    const bool is_lazy = section.name.ends_with(".plt");
    const elf::Section* const got = file.find_section(".got");
    for (ByteReader reader(file.contents(section)); !reader.empty();) {
        const uint64_t slot = reader.word(wide);
        const uint64_t info = reader.word(wide);
        const uint64_t addend = has_addend ? reader.word(wide) : 0;
        const auto content = arch::slot_content(wide ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info), has_addend);
        if (is_lazy) slots.lazy.push_back(slot);
        if (content == arch::SlotContent::symbol) {
            slots.targets[slot].symbol =
                symbols.name(symbols.entry(wide ? ELF64_R_SYM(info) : ELF32_R_SYM(info)));
        } else if (content == arch::SlotContent::resolvers_choice ||
                   (content == arch::SlotContent::own_address && got != nullptr &&
                    got->holds(ElfAddress{slot}))) {
            slots.targets[slot].resolver =
                has_addend ? addend : ByteReader(file.read(ElfAddress{slot}, 8)).word(wide);
        }
    }
}

// The GOT slot of the stub at `address`, or 0.
uint64_t slot_of(const elf::ElfFile& file, const Slots& slots, uint64_t address, std::string_view code) {
    using By = arch::StubSlot::By;
    const auto [by, value] = arch::slot_of_stub(code, address, file.is_64_bit());
    if (by == By::lazy_relocation_index) return value < slots.lazy.size() ? slots.lazy[value] : 0;
    if (by != By::offset_in_got) return value;
    const elf::Section* got = file.find_section(file.has_section(".got.plt") ? ".got.plt" : ".got");
    return got == nullptr ? 0 : got->header.sh_addr + value;
}

Slots read_slots(const elf::ElfFile& file) {
    Slots slots;
    for (const elf::Section& section : file.sections()) {
        const bool relocates = section.header.sh_type == SHT_RELA || section.header.sh_type == SHT_REL;
        if (relocates && (section.header.sh_flags & SHF_ALLOC) != 0) read_relocations(file, section, slots);
    }
    return slots;
}

}  // namespace

GotSlots read_got(const elf::ElfFile& file) {
    return read_slots(file).targets;
}

std::vector<PltStub> read_plt(const elf::ElfFile& file) {
    const Slots slots = read_slots(file);
    std::vector<PltStub> stubs;
    for (const elf::Section& section : file.sections()) {
        if (!section.is_plt()) continue;
        const std::string_view code = file.contents(section);
        const size_t size = arch::plt_stub_size(code);
        for (size_t offset = 0; offset < code.size(); offset += size) {
            const uint64_t start = section.header.sh_addr + offset;
            const auto target = slots.targets.find(slot_of(file, slots, start, code.substr(offset, size)));
            PltStub& stub = stubs.emplace_back(target != slots.targets.end() ? target->second : PltStub{});
            stub.start = start;
            stub.size = std::min(size, code.size() - offset);
        }
    }
    std::ranges::sort(stubs, {}, &PltStub::start);
    return stubs;
}

}  // namespace sepia::symbols
