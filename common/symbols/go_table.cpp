// The layout is that of pcHeader and _func in Go's runtime (symtab.go and runtime2.go).
#include "common/symbols/go_table.h"

#include <array>

#include "arch/machine_names.h"
#include "common/symbols/byte_reader.h"

namespace sepia::symbols {
namespace {

constexpr uint32_t kSince118 = 0xFFFFFFF0;
constexpr uint32_t kSince120 = 0xFFFFFFF1;  // A function has one more field, before its flags.
constexpr uint8_t kTopFrameOrWritesSp = 1 | 2;
constexpr size_t kEntryBytes = 8;

std::string_view from(std::string_view bytes, uint64_t offset) {
    return bytes.substr(std::min<uint64_t>(offset, bytes.size()));
}

template <class Value>
Value read_at(std::string_view bytes, uint64_t offset) {
    return ByteReader(from(bytes, offset)).read<Value>();
}

}  // namespace

// Pairs of a zigzag-coded change of the value, which starts at -1, and the bytes of code for which it holds.
std::optional<int32_t> GoFunction::frame_size_at(uint64_t address) const {
    ByteReader reader(frame_sizes);
    uint32_t size = UINT32_MAX;
    for (uint64_t next = start; !reader.empty();) {
        const auto change = static_cast<uint32_t>(reader.uleb128());
        if (change == 0 && next != start) break;
        size += (change >> 1) ^ (0 - (change & 1));
        next += reader.uleb128();
        if (address < next) return size < (1U << 30) ? std::optional<int32_t>(size) : std::nullopt;
    }
    return std::nullopt;
}

GoTable::GoTable(const elf::ElfFile& file) {
    const elf::Section* table = file.find_section(".gopclntab");
    if (table == nullptr) table = file.find_section(".data.rel.ro.gopclntab");
    const elf::Section* text = file.find_section(".text");
    if (table == nullptr || text == nullptr || !file.is_64_bit()) return;
    read_header(file.contents(*table), file.has_section(".init") ? 0 : text->header.sh_addr);
}

GoTable::GoTable(std::string_view bytes, uint64_t text_section) {
    read_header(bytes, text_section);
}

void GoTable::read_header(std::string_view bytes, uint64_t text_section) {
    ByteReader reader(bytes);
    const auto version = reader.read<uint32_t>();
    const bool is_native = reader.skip(arch::kGoTableSizes);
    const auto [count, files, text, names, units, paths, steps, functions] =
        reader.read<std::array<uint64_t, 8>>();
    if (reader.failed() || !is_native || (version != kSince118 && version != kSince120)) return;
    // Without a start, only Go's own linker is known to put Go's code first.
    if (text == 0 && text_section == 0) return;
    text_ = text != 0 ? text : text_section;
    flags_offset_ = version == kSince118 ? 37 : 41;
    names_ = from(bytes, names);
    steps_ = from(bytes, steps);
    functions_ = from(bytes, functions);
    if (count < functions_.size() / kEntryBytes) size_ = count;
}

uint64_t GoTable::start_of(size_t index) const {
    return text_ + read_at<uint32_t>(functions_, index * kEntryBytes);
}

std::optional<GoFunction> GoTable::at(size_t index) const {
    const std::string_view record = from(functions_, read_at<uint32_t>(functions_, index * kEntryBytes + 4));
    const auto frame_sizes = read_at<uint32_t>(record, 16);
    const GoFunction function{text_at(names_, read_at<uint32_t>(record, 4)), start_of(index),
                              start_of(index + 1), frame_sizes == 0 ? "" : from(steps_, frame_sizes),
                              (read_at<uint8_t>(record, flags_offset_) & kTopFrameOrWritesSp) != 0};
    const bool is_sound =
        record.size() > flags_offset_ && !function.name.empty() && function.start < function.end;
    return is_sound ? std::optional(function) : std::nullopt;
}

std::optional<GoFunction> GoTable::covering(uint64_t address) const {
    size_t first = 0;
    for (size_t end = size_; end - first > 1;) {
        const size_t middle = first + (end - first) / 2;
        (start_of(middle) <= address ? first : end) = middle;
    }
    const auto function = size_ == 0 ? std::nullopt : at(first);
    return function && function->start <= address && address < function->end ? function : std::nullopt;
}

}  // namespace sepia::symbols
