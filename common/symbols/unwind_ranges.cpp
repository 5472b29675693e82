// libdw is of no use here: it does not tell where an FDE starts.
#include "common/symbols/unwind_ranges.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "common/symbols/section_cache.h"

namespace sepia::symbols {
namespace {

constexpr uint64_t kSmallestCachedUnwindTable = 128 << 10;

// In a file without section headers.
std::optional<uint64_t> address_by_header(const elf::ElfFile& file) {
    const GElf_Phdr* segment = file.find_segment(PT_GNU_EH_FRAME);
    if (segment == nullptr) return std::nullopt;
    const std::string bytes = file.read(ElfAddress{segment->p_vaddr}, 16);
    ByteReader reader(bytes);
    const auto encoding = static_cast<uint8_t>(reader.read<uint32_t>() >> 8);
    const uint64_t address =
        UnwindTable{segment->p_vaddr, bytes, file.is_64_bit()}.read_address(reader, encoding);
    return reader.failed() ? std::nullopt : std::optional(address);
}

// Without a size, the table ends at its terminator.
std::vector<AddressRange> parse_ranges(const elf::ElfFile& file, uint64_t address,
                                       std::optional<uint64_t> size) {
    const std::string bytes = file.read(ElfAddress{address}, size.value_or(UINT64_MAX));
    const UnwindTable table{address, bytes, file.is_64_bit()};
    std::vector<AddressRange> ranges;
    std::unordered_map<uint64_t, CommonEntry> commons;  // By offset.
    uint64_t next = 0;
    while (const auto entry = table.entry_at(next)) {
        const uint64_t offset = std::exchange(next, entry->next);
        if (entry->body.empty() && !size) break;
        if (!entry->common) {
            if (!entry->body.empty()) commons[offset] = table.parse_common(entry->body);
        } else if (const auto common = commons.find(*entry->common); common != commons.end()) {
            if (const auto function = table.parse_function(entry->body, common->second))
                ranges.push_back(function->code);
        }
    }
    // A merge sort, as the entries come in long ascending runs.
    std::ranges::stable_sort(ranges, {}, &AddressRange::start);
    return ranges;
}

}  // namespace

UnwindRanges::UnwindRanges(const elf::ElfFile& file) {
    const elf::Section* section = file.find_section(".eh_frame");
    if (section == nullptr) {
        if (const auto address = address_by_header(file))
            ranges_ = parse_ranges(file, *address, std::nullopt);
        return;
    }
    const SectionCache cache("ranges1", file, *section, kSmallestCachedUnwindTable);
    if (const auto entry = cache.find()) {
        const auto* stored = reinterpret_cast<const AddressRange*>(entry->bytes.data());
        ranges_.assign(stored, stored + entry->bytes.size() / sizeof(AddressRange));
        return;
    }
    ranges_ = parse_ranges(file, section->header.sh_addr, section->header.sh_size);
    cache.store({reinterpret_cast<const char*>(ranges_.data()), std::span(ranges_).size_bytes()});
}

std::optional<AddressRange> UnwindRanges::covering(uint64_t address) const {
    const auto next = std::ranges::upper_bound(ranges_, address, {}, &AddressRange::start);
    if (next == ranges_.begin() || next[-1].end <= address) return std::nullopt;
    return next[-1];
}

AddressRange UnwindRanges::gap_around(uint64_t address) const {
    const auto next = std::ranges::upper_bound(ranges_, address, {}, &AddressRange::start);
    return {next == ranges_.begin() ? 0 : next[-1].end, next == ranges_.end() ? UINT64_MAX : next->start};
}

}  // namespace sepia::symbols
