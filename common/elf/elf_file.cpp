#include "common/elf/elf_file.h"

#include <algorithm>
#include <cstring>

#include "arch/machine_names.h"
#include "common/elf/notes.h"
#include "common/os/error.h"

namespace sepia::elf {
namespace {

constexpr uint64_t kLargestNotes = 1 << 20;

bool fits(uint64_t offset, uint64_t size, uint64_t limit) {
    return offset <= limit && size <= limit - offset;
}

}  // namespace

// The note header is the same in both ELF classes.
std::string build_id_among(std::string_view notes, uint64_t alignment) {
    const uint64_t mask = alignment == 8 ? 7 : 3;
    while (notes.size() >= sizeof(Elf64_Nhdr)) {
        Elf64_Nhdr note;
        std::memcpy(&note, notes.data(), sizeof note);
        const uint64_t value = (sizeof note + note.n_namesz + mask) & ~mask;
        if (!fits(value, note.n_descsz, notes.size())) break;
        if (note.n_type == NT_GNU_BUILD_ID &&
            notes.substr(sizeof note, note.n_namesz) == std::string_view(ELF_NOTE_GNU, sizeof ELF_NOTE_GNU)) {
            return to_hex(notes.substr(value, note.n_descsz));
        }
        notes.remove_prefix(std::min<uint64_t>((value + note.n_descsz + mask) & ~mask, notes.size()));
    }
    return {};
}

ElfFile::ElfFile(SharedImage image, Access access) : image_(std::move(image)), bytes_(image_->bytes_) {
    [[maybe_unused]] static const unsigned kVersion = elf_version(EV_CURRENT);
    if (image_->file_) {
        const Elf_Cmd command = access == Access::map ? ELF_C_READ_MMAP : ELF_C_READ;
        handle_.reset(elf_begin(image_->file_.get(), command, nullptr));
    } else {
        handle_.reset(elf_memory(bytes_.data(), bytes_.size()));
    }
    if (handle() == nullptr) throw Error(image_->path() + " is damaged: " + elf_errmsg(-1));
    if (elf_kind(handle()) != ELF_K_ELF || gelf_getehdr(handle(), &header_) == nullptr) {
        throw Error(image_->path() + " is not an ELF file");
    }
    if ((header_.e_machine != arch::kElfMachine64 && header_.e_machine != arch::kElfMachine32) ||
        header_.e_ident[EI_DATA] != arch::kElfByteOrder) {
        throw Error(image_->path() + " is not an " + arch::kFamilyName + " program");
    }
    read_segments();
    read_sections();
    read_build_id();
}

ElfFile::~ElfFile() = default;

void ElfFile::read_segments() {
    size_t count = 0;
    bool sound = elf_getphdrnum(handle(), &count) == 0 && count >= header_.e_phnum;
    for (size_t index = 0; sound && index < count; ++index) {
        sound = gelf_getphdr(handle(), index, &segments_.emplace_back()) != nullptr;
    }
    if (!sound) throw Error(image_->path() + " is damaged: its program headers cannot be read");
}

void ElfFile::read_sections() {
    size_t count = 0;
    size_t names = 0;
    if (elf_getshdrnum(handle(), &count) != 0 || elf_getshdrstrndx(handle(), &names) != 0) count = 0;
    sections_damaged_ = count == 0 && header_.e_shoff != 0;
    sections_.resize(count);
    for (size_t index = 1; index < count; ++index) {
        Section& section = sections_[index];
        section.handle = elf_getscn(handle(), index);
        const GElf_Shdr* header = gelf_getshdr(section.handle, &section.header);
        const char* name = header == nullptr ? nullptr : elf_strptr(handle(), names, header->sh_name);
        if (name == nullptr ||
            (header->sh_type != SHT_NOBITS && !fits(header->sh_offset, header->sh_size, image_->size()))) {
            sections_damaged_ = true;
            section = {};
            continue;
        }
        section.name = name;
        if (section.is_plt()) plts_.push_back(&section);
    }
}

void ElfFile::read_build_id() {
    // Sections come first, as a debug file keeps program headers whose offsets no longer hold.
    for (const Section& section : sections_) {
        if (build_id_.empty() && section.header.sh_type == SHT_NOTE &&
            section.header.sh_size <= kLargestNotes) {
            build_id_ = build_id_among(contents(section), section.header.sh_addralign);
        }
    }
    for (const GElf_Phdr& segment : segments_) {
        if (!build_id_.empty() || segment.p_type != PT_NOTE || segment.p_filesz > kLargestNotes) continue;
        std::string notes(segment.p_filesz, '\0');
        if (image_->read(FileOffset{segment.p_offset}, std::as_writable_bytes(std::span(notes)))) {
            build_id_ = build_id_among(notes, segment.p_align);
        }
    }
}

std::optional<ElfAddress> ElfFile::address_of(FileOffset offset) const {
    std::optional<ElfAddress> found;
    for (const GElf_Phdr& segment : segments_) {
        const uint64_t within = raw(offset) - segment.p_offset;
        if (segment.p_type != PT_LOAD || within >= segment.p_filesz) continue;
        found = ElfAddress{segment.p_vaddr + within};
        if ((segment.p_flags & PF_X) != 0) break;
    }
    return found;
}

std::optional<FileOffset> ElfFile::offset_of(ElfAddress address) const {
    for (const GElf_Phdr& segment : segments_) {
        const uint64_t within = raw(address) - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && within < segment.p_filesz)
            return FileOffset{segment.p_offset + within};
    }
    return std::nullopt;
}

bool ElfFile::has_section(std::string_view name) const {
    return find_section(name) != nullptr;
}

bool ElfFile::in_plt(ElfAddress address) const {
    return std::ranges::any_of(plts_, [&](const Section* section) { return section->holds(address); });
}

const GElf_Phdr* ElfFile::find_segment(uint32_t type) const {
    for (const GElf_Phdr& segment : segments_) {
        if (segment.p_type == type) return &segment;
    }
    return nullptr;
}

const Section* ElfFile::find_section(std::string_view name) const {
    for (const Section& section : sections_) {
        if (section.name == name && section.header.sh_type != SHT_NOBITS && section.header.sh_size != 0) {
            return &section;
        }
    }
    return nullptr;
}

std::string_view ElfFile::contents(const Section& section) const {
    const Elf_Data* data = elf_rawdata(section.handle, nullptr);
    if (data == nullptr || data->d_buf == nullptr) return {};
    return {static_cast<const char*>(data->d_buf), data->d_size};
}

std::string ElfFile::read(ElfAddress address, uint64_t size) const {
    for (const GElf_Phdr& segment : segments_) {
        const uint64_t within = raw(address) - segment.p_vaddr;
        if (segment.p_type != PT_LOAD || within >= segment.p_filesz) continue;
        std::string bytes(std::min({size, segment.p_filesz - within, image_->size()}), '\0');
        if (image_->read(FileOffset{segment.p_offset + within}, std::as_writable_bytes(std::span(bytes)))) {
            return bytes;
        }
    }
    return {};
}

std::string to_hex(std::string_view bytes) {
    std::string hex;
    for (const unsigned char byte : bytes) {
        hex += "0123456789abcdef"[byte >> 4];
        hex += "0123456789abcdef"[byte & 15];
    }
    return hex;
}

}  // namespace sepia::elf
