#include "collector/tracking/moved_code.h"

#include <algorithm>

#include "collector/tracking/live_process.h"
#include "common/os/error.h"

namespace sepia::collector {
namespace {

constexpr uint64_t kSmallPage = 4096;
constexpr uint64_t kHugePage = 2 << 20;
constexpr uint64_t kProbes = 16;
constexpr uint64_t kProbeBytes = 256;
constexpr uint64_t kProbesThatMayDiffer = 2;  // Breakpoints and probes change a few bytes.

// libhugetlbfs uses a deleted file in hugetlbfs.
bool may_be_a_copy(const MappingRecord& mapping) {
    if (mapping.path == "[vdso]" || mapping.path == "[vsyscall]") return false;
    return names_anonymous_memory(mapping.path) || mapping.path.starts_with("/memfd:") ||
           mapping.path.find("/libhugetlbfs.tmp.") != std::string::npos;
}

// Empty where the two do not meet.
Mapping part_within(const Mapping& whole, const MappingRecord& mapping) {
    const RuntimeAddress start = std::max(whole.start, mapping.start);
    const RuntimeAddress end = std::max(start, std::min(whole.end, mapping.start + mapping.length));
    return {start, end, whole.offset_of(start), whole.module};
}

bool holds_copy(uint32_t tid, const Mapping& place, const elf::Image& image) {
    if (place.offset >= image.size()) return false;
    const uint64_t length = std::min(place.end - place.start, image.size() - place.offset);
    const uint64_t size = std::min(length, kProbeBytes);
    uint64_t same = 0;
    uint64_t different = 0;
    for (uint64_t probe = 0; probe < kProbes; ++probe) {
        const uint64_t at = (length - size) * probe / (kProbes - 1);
        std::string original(size, '\0');
        if (!image.read(FileOffset{place.offset + at}, std::as_writable_bytes(std::span(original))))
            return false;
        if (original.find_first_not_of('\0') == std::string::npos) continue;  // As fresh memory is.
        ++(live::read_memory(tid, place.start + at, size) == original ? same : different);
    }
    return same > different && different <= kProbesThatMayDiffer;
}

// Where the file's code would be, given one mapping of it. Several segments may start in that page.
std::vector<Mapping> places_of_code(const elf::ElfFile& file, const MappingRecord& mapped) {
    std::vector<Mapping> places;
    for (const GElf_Phdr& known : file.segments()) {
        const uint64_t offset = raw(mapped.offset);
        if (known.p_type != PT_LOAD || offset < (known.p_offset & -kSmallPage) ||
            offset >= known.p_offset + known.p_filesz)
            continue;
        const uint64_t bias = mapped.start - offset + known.p_offset - known.p_vaddr;
        for (const GElf_Phdr& code : file.segments()) {
            if (code.p_type == PT_LOAD && (code.p_flags & PF_X) != 0)
                places.push_back({bias + code.p_vaddr, bias + code.p_vaddr + code.p_filesz, code.p_offset});
        }
    }
    return places;
}

// For a move that we came too late to see. The file's other segments are still mapped around its code.
std::optional<Mapping> code_beside(uint32_t tid, const MappingRecord& neighbour, const MappingRecord& mapping,
                                   ModuleRegistry& modules) {
    std::string problem;
    os::Descriptor opened = neighbour.inode == 0 || may_be_a_copy(neighbour)
                                ? os::Descriptor()
                                : live::open_mapped_file(tid, neighbour, problem);
    if (!opened) return std::nullopt;
    try {
        const elf::ElfFile file(std::make_shared<elf::Image>(std::move(opened), neighbour.path));
        for (const Mapping& place : places_of_code(file, neighbour)) {
            Mapping part = part_within(place, mapping);
            if (part.start == part.end || !holds_copy(tid, part, *file.image())) continue;
            part.module = modules.module_for(tid, neighbour);
            if (part.module) return part;
        }
    } catch (const Error&) {
        // It is a file of data.
    }
    return std::nullopt;
}

// Without the bytes, only the program itself is safe to assume: nothing ever unloads it.
std::optional<Mapping> code_of_program(std::span<const Mapping> replaced, const MappingRecord& mapping,
                                       const MovedCodeClues& clues) {
    const bool is_huge = mapping.start % kHugePage == 0 && mapping.length % kHugePage == 0;
    for (const Mapping& old : replaced) {
        const Mapping part = part_within(old, mapping);
        if (old.module == clues.program.lock() &&
            (is_huge || (part.start == old.start && part.end == old.end)))
            return part;
    }
    return std::nullopt;
}

}  // namespace

std::span<const MappingRecord> MovedCode::present_mappings(const TaskRecord& record) {
    if (record.pid != pid_ || record.time >= read_at_) {
        pid_ = record.pid;
        read_at_ = os::now();
        mappings_ = live::mappings(record.tid);
        if (mappings_.empty()) mappings_ = live::mappings(record.pid);
    }
    return mappings_;
}

std::optional<Mapping> MovedCode::find(const TaskRecord& record, const MappingRecord& mapping,
                                       const AddressSpace& code, MovedCodeClues& clues,
                                       ModuleRegistry* modules) {
    if (!may_be_a_copy(mapping)) return std::nullopt;
    std::vector<Mapping> replaced;
    auto old = std::ranges::upper_bound(code.mappings(), mapping.start, {}, &Mapping::end);
    for (; old != code.mappings().end() && old->start < mapping.start + mapping.length; ++old) {
        if (old->module->source().kind == result::ModuleKind::file) replaced.push_back(*old);
    }
    if (modules == nullptr) return code_of_program(replaced, mapping, clues);

    // A JIT maps code thousands of times, which must not cost a look at the process each.
    if (!replaced.empty()) clues.last_replaced = std::max(mapping.start, replaced.front().start);
    const bool is_new_and_large = mapping.length >= kHugePage && code.search(mapping.start) == nullptr;
    if (!clues.first_time) clues.first_time = record.time;
    if (record.time != clues.first_time && !is_new_and_large &&
        clues.last_replaced - mapping.start >= mapping.length)
        return std::nullopt;
    if (replaced.empty() && clues.last_replaced - mapping.start < mapping.length) clues.last_replaced = 0;

    const std::span<const MappingRecord> present = present_mappings(record);
    const auto same = std::ranges::find_if(
        present, [&](const MappingRecord& other) { return mapping.start - other.start < other.length; });
    if (same == present.end() || !may_be_a_copy(*same)) return code_of_program(replaced, mapping, clues);

    for (const Mapping& original : replaced) {
        const Mapping part = part_within(original, mapping);
        const elf::SharedImage& image = original.module->source().image;
        if (image && holds_copy(record.pid, part, *image)) return part;
    }
    // Checked last, as the process may exit while it is read.
    if (!replaced.empty() && live::read_memory(record.pid, clues.last_replaced, 1).empty())
        return code_of_program(replaced, mapping, clues);
    if (same != present.begin()) {
        if (auto moved = code_beside(record.pid, same[-1], mapping, *modules)) return moved;
    }
    return same + 1 != present.end() ? code_beside(record.pid, same[1], mapping, *modules) : std::nullopt;
}

}  // namespace sepia::collector
