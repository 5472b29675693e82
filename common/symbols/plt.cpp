#include "common/symbols/plt.h"

#include <algorithm>

#include "common/symbols/byte_reader.h"
#include "common/symbols/elf_symbols.h"

namespace sepia::symbols {
namespace {

constexpr std::string_view kEndbr64 = "\xf3\x0f\x1e\xfa";
constexpr std::string_view kEndbr32 = "\xf3\x0f\x1e\xfb";
constexpr std::string_view kMoveToR11 = "\x41\xbb";
constexpr std::string_view kMoveToEcx = "\xb9";
constexpr std::string_view kBoundsPrefix = "\xf2";
constexpr std::string_view kJumpThroughMemory = "\xff\x25";
constexpr std::string_view kJumpThroughEbx = "\xff\xa3";
constexpr std::string_view kPushConstant = "h";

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
        const uint64_t type = wide ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info);
        if (is_lazy) slots.lazy.push_back(slot);
        // i386 has the same numbers for these two.
        if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) {
            slots.targets[slot].symbol =
                symbols.name(symbols.entry(wide ? ELF64_R_SYM(info) : ELF32_R_SYM(info)));
        } else if (type == (has_addend ? R_X86_64_IRELATIVE : R_386_IRELATIVE) ||
                   (type == R_X86_64_RELATIVE && got != nullptr && got->holds(ElfAddress{slot}))) {
            slots.targets[slot].resolver =
                has_addend ? addend : ByteReader(file.read(ElfAddress{slot}, 8)).word(wide);
        }
    }
}

// The GOT slot of the stub at `address`, or 0.
uint64_t slot_of(const elf::ElfFile& file, const Slots& slots, uint64_t address, std::string_view code) {
    ByteReader reader(code);
    if (!reader.skip(kEndbr64)) reader.skip(kEndbr32);
    if (reader.skip(kPushConstant)) {
        // With IBT, this half of a stub only asks the loader to bind the other.
        const uint64_t index = reader.read<uint32_t>() / (file.is_64_bit() ? 1 : sizeof(Elf32_Rel));
        return index < slots.lazy.size() ? slots.lazy[index] : 0;
    }
    if (reader.skip(kMoveToR11) || reader.skip(kMoveToEcx)) reader.read<uint32_t>();  // mold's index.
    reader.skip(kBoundsPrefix);
    if (reader.skip(kJumpThroughMemory)) {
        const auto operand = reader.read<int32_t>();
        const uint64_t next = address + code.size() - reader.rest().size();
        return file.is_64_bit() ? next + operand : static_cast<uint32_t>(operand);
    }
    if (!reader.skip(kJumpThroughEbx)) return 0;
    const elf::Section* got = file.find_section(file.has_section(".got.plt") ? ".got.plt" : ".got");
    return got == nullptr ? 0 : got->header.sh_addr + reader.read<int32_t>();
}

// sh_entsize is often 0 or wrong. A short stub is one jump, padded with a no-op.
size_t stub_size(std::string_view code) {
    const bool jumps = code.starts_with(kJumpThroughMemory) || code.starts_with(kJumpThroughEbx) ||
                       code.starts_with(kBoundsPrefix);
    return jumps && code.size() >= 8 && code[7] == '\x90' && (code[6] == '\x66' || code[0] == '\xf2') ? 8
                                                                                                      : 16;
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
        const size_t size = stub_size(code);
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
