// The instructions are those of DWARF 5, section 6.4.2.
#include "collector/unwind/simple_rules.h"

#include <dwarf.h>
#include <utility>

namespace sepia::unwind {
namespace {

using symbols::ByteReader;

// The header that every linker writes.
constexpr char kIndexLayout[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                 DW_EH_PE_datarel | DW_EH_PE_sdata4};
constexpr uint8_t kOperandBits = 0x3f;
constexpr size_t kMostRemembered = 4;

struct IndexRow {
    int32_t start;
    int32_t entry;
};

struct RuleRow {
    uint64_t base = UINT64_MAX;
    uint64_t offset = 0;
    std::array<int16_t, arch::kRegisterCount> slots{};  // From the frame address; 0 for not saved.
};

// Runs instructions until they have passed one address.
class RowFinder {
public:
    RowFinder(const symbols::CommonEntry& common, uint64_t distance) : common_(common), distance_(distance) {}

    std::optional<RuleRow> find(std::string_view instructions) {
        if (!run(common_.instructions) || position_ != 0) return std::nullopt;
        initial_ = row_;
        return run(instructions) ? std::optional(row_) : std::nullopt;
    }

private:
    bool run(std::string_view instructions) {
        ByteReader reader(instructions);
        while (!reader.empty() && position_ <= distance_) {
            if (!step(reader)) return false;
        }
        return !reader.failed();
    }

    bool step(ByteReader& reader) {
        const auto code = reader.read<uint8_t>();
        switch (code > kOperandBits ? code & ~kOperandBits : code) {
            case DW_CFA_nop:
                return true;
            case DW_CFA_GNU_args_size:
                reader.uleb128();
                return true;
            case DW_CFA_advance_loc:
                return advance(code & kOperandBits);
            case DW_CFA_advance_loc1:
                return advance(reader.read<uint8_t>());
            case DW_CFA_advance_loc2:
                return advance(reader.read<uint16_t>());
            case DW_CFA_advance_loc4:
                return advance(reader.read<uint32_t>());
            case DW_CFA_def_cfa:
                row_.base = reader.uleb128();
                row_.offset = reader.uleb128();
                return true;
            case DW_CFA_def_cfa_register:
                return std::exchange(row_.base, reader.uleb128()) != UINT64_MAX;
            case DW_CFA_def_cfa_offset:
                row_.offset = reader.uleb128();
                return row_.base != UINT64_MAX;
            case DW_CFA_offset:
                return save(code & kOperandBits, reader.uleb128());
            case DW_CFA_restore:
                return restore(code & kOperandBits);
            case DW_CFA_remember_state:
                if (depth_ == remembered_.size()) return false;
                remembered_[depth_++] = row_;
                return true;
            case DW_CFA_restore_state:
                if (depth_ == 0) return false;
                row_ = remembered_[--depth_];
                return true;
            default:
                return false;
        }
    }

    bool advance(uint64_t steps) {
        position_ += steps;
        return common_.code_alignment == 1;
    }

    bool save(size_t number, uint64_t factor) {
        const auto slot = static_cast<int64_t>(factor * static_cast<uint64_t>(common_.data_alignment));
        if (number >= row_.slots.size() || number == arch::kStackPointer) return false;
        row_.slots[number] = static_cast<int16_t>(slot);
        return slot != 0 && row_.slots[number] == slot;
    }

    bool restore(size_t number) {
        if (!initial_ || number >= row_.slots.size()) return false;
        row_.slots[number] = initial_->slots[number];
        return true;
    }

    const symbols::CommonEntry& common_;
    uint64_t distance_;
    uint64_t position_ = 0;
    RuleRow row_;
    std::optional<RuleRow> initial_;
    std::array<RuleRow, kMostRemembered> remembered_;
    size_t depth_ = 0;
};

}  // namespace

SimpleRules::SimpleRules(const elf::ElfFile& file) {
    const elf::Section* entries = file.find_section(".eh_frame");
    const elf::Section* header = file.find_section(".eh_frame_hdr");
    if (entries == nullptr || header == nullptr || !file.is_64_bit()) return;
    ByteReader reader(file.contents(*header));
    if (!reader.skip({kIndexLayout, sizeof kIndexLayout})) return;
    reader.read<int32_t>();  // Where the entries are.
    index_ = reader.bytes(reader.read<uint32_t>() * sizeof(IndexRow));
    index_base_ = header->header.sh_addr;
    table_ = {entries->header.sh_addr, file.contents(*entries)};
}

// Of the last function that starts at or before the address.
std::optional<uint64_t> SimpleRules::offset_of_entry(uint64_t address) const {
    const auto row = [this](size_t index) {
        return ByteReader(index_.substr(index * sizeof(IndexRow))).read<IndexRow>();
    };
    size_t first = 0;
    size_t count = index_.size() / sizeof(IndexRow);
    if (count == 0) return std::nullopt;
    for (; count > 1; count -= count / 2)
        first += index_base_ + row(first + count / 2).start <= address ? count / 2 : 0;
    return index_base_ + row(first).entry - table_.address;
}

std::optional<FrameRule> SimpleRules::find(ElfAddress address) const {
    const auto offset = offset_of_entry(raw(address));
    const auto entry = offset ? table_.entry_at(*offset) : std::nullopt;
    const auto shared = entry && entry->common ? table_.entry_at(*entry->common) : std::nullopt;
    if (!shared || shared->common) return std::nullopt;
    const symbols::CommonEntry common = table_.parse_common(shared->body);
    const auto function = table_.parse_function(entry->body, common);
    if (!common.is_ordinary || common.return_column != arch::kInstructionPointer || !function ||
        raw(address) < function->code.start || raw(address) >= function->code.end)
        return std::nullopt;

    const auto row = RowFinder(common, raw(address) - function->code.start).find(function->instructions);
    if (!row || row->base >= arch::kInstructionPointer || row->offset > INT32_MAX ||
        row->slots[arch::kInstructionPointer] != arch::kReturnAddressSlot)
        return std::nullopt;
    FrameRule rule{FrameRule::Kind::simple, static_cast<arch::Register>(row->base),
                   static_cast<int32_t>(row->offset)};
    for (size_t index = 0; index < rule.saved.size(); ++index)
        rule.saved[index] = row->slots[arch::kCalleeSaved[index]];
    return rule;
}

}  // namespace sepia::unwind
