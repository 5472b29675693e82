#include "common/symbols/jit_dump.h"

#include <elf.h>
#include <sys/stat.h>

#include "arch/machine_names.h"
#include "common/symbols/byte_reader.h"

namespace sepia::symbols {
namespace {

constexpr uint32_t kMagic = 0x4A695444;
constexpr size_t kHeaderBytes = 40;
constexpr size_t kPrefixBytes = 16;  // Of every record: its kind, its size and its time.
constexpr size_t kLoadFieldBytes = 40;
constexpr size_t kWindowBytes = 256 << 10;
constexpr uint32_t kCodeLoad = 0;
constexpr uint32_t kCodeMove = 1;
constexpr uint64_t kArchTimestampFlag = 1;

// Both kinds start with a pid, a tid and a virtual address, which JITs set to the code's own.
constexpr size_t kUnusedFieldBytes = 16;

}  // namespace

bool is_jit_dump_path(std::string_view path) {
    const std::string_view name = path.substr(path.rfind('/') + 1);
    return name.starts_with("jit-") && name.ends_with(".dump");
}

// Fewer bytes where the file ends. They last until the next call.
std::string_view JitDump::read(uint64_t offset, size_t size) {
    if (offset < window_offset_ || offset + size > window_offset_ + window_.size()) {
        window_.resize(std::min<uint64_t>(kWindowBytes, size_ - std::min(size_, offset)));
        window_.resize(std::max<ssize_t>(::pread(file_->get(), window_.data(), window_.size(), offset), 0));
        window_offset_ = offset;
    }
    return std::string_view(window_).substr(offset - window_offset_, size);
}

void JitDump::note_damage() {
    if (problem_.empty()) problem_ = "its jitdump file is damaged at byte " + std::to_string(offset_);
}

bool JitDump::read_header() {
    if (size_ < kHeaderBytes) return false;
    ByteReader header(read(0, kHeaderBytes));
    const auto magic = header.read<uint32_t>();
    header.read<uint32_t>();  // Versions differ only in what they add.
    const auto header_size = header.read<uint32_t>();
    is_64_bit_ = header.read<uint32_t>() != arch::kElfMachine32;
    header.bytes(16);  // Padding, the pid and the time.
    counts_cycles_ = (header.read<uint64_t>() & kArchTimestampFlag) != 0;
    has_ended_ = magic != kMagic || header_size < kHeaderBytes;
    if (has_ended_) note_damage();
    offset_ = header_size;
    return !has_ended_;
}

bool JitDump::refresh(const Visit& visit) {
    struct stat status {};
    if (has_ended_ || ::fstat(file_->get(), &status) != 0) return false;
    size_ = status.st_size;
    bool grew = false;
    while ((offset_ != 0 || read_header()) && offset_ + kPrefixBytes <= size_) {
        ByteReader prefix(read(offset_, kPrefixBytes));
        const auto kind = prefix.read<uint32_t>();
        const auto size = prefix.read<uint32_t>();
        const auto time = prefix.read<uint64_t>();
        // A JIT that writes through its mapping makes the file long first.
        if ((kind == 0 && size == 0) || offset_ + size > size_) break;
        if (size < kPrefixBytes) {
            note_damage();
            has_ended_ = true;
            break;
        }
        if (kind == kCodeLoad || kind == kCodeMove) {
            const size_t body_size = size - kPrefixBytes;
            const auto body =
                read(offset_ + kPrefixBytes, std::min(body_size, kLoadFieldBytes + kLongestName));
            const JitEntry entry = kind == kCodeLoad ? load(body, body_size) : move(body);
            const bool is_added = code_.add(entry);
            if (is_added && visit) visit(entry, counts_cycles_ ? 0 : time);
            grew |= is_added;
        }
        offset_ += size;
    }
    window_ = std::string();
    return grew;
}

void JitDump::finish() {
    refresh();
    if (offset_ != size_ && problem_.empty())
        problem_ = "its jitdump file is unfinished or damaged at byte " + std::to_string(offset_);
}

JitEntry JitDump::load(std::string_view body, uint64_t body_size) {
    ByteReader fields(body);
    fields.bytes(kUnusedFieldBytes);
    const auto start = fields.read<uint64_t>();
    const auto size = fields.read<uint64_t>();
    fields.read<uint64_t>();  // Its index.
    const std::string_view name = fields.text();
    // The code itself follows, so a damaged size cannot claim its neighbours' addresses.
    if (fields.failed() || size > body_size - kLoadFieldBytes - name.size() - 1) {
        note_damage();
        return {};
    }
    return {start, size, std::string(name), offset_ + kPrefixBytes + kLoadFieldBytes + name.size() + 1};
}

std::string JitDump::code_of(const JitEntry& entry) const {
    std::string code(entry.serial == 0 ? 0 : entry.size, '\0');
    const ssize_t count = ::pread(file_->get(), code.data(), code.size(), entry.serial);
    return count == static_cast<ssize_t>(code.size()) ? code : "";
}

JitEntry JitDump::move(std::string_view body) {
    ByteReader fields(body);
    fields.bytes(kUnusedFieldBytes);
    const auto from = fields.read<uint64_t>();
    const auto to = fields.read<uint64_t>();
    const auto size = fields.read<uint64_t>();
    if (fields.failed()) note_damage();
    // The old place keeps its name until it is reused, for the samples that were taken before the move.
    const SharedJitEntry moved = code_.find(from);
    if (fields.failed() || !moved || moved->start != from) return {};
    return {to, std::min(size, moved->size), moved->name};
}

}  // namespace sepia::symbols
