#include "collector/unwind/code_tracer.h"

#include <algorithm>

#include "arch/code_patterns.h"
#include "common/symbols/elf_symbols.h"

namespace sepia::unwind {
namespace {

using symbols::AddressRange;

constexpr uint64_t kSearchedBytes = 1 << 20;
constexpr size_t kMostPointsKept = 1 << 18;

// A private label is only a place in a function, and a cold part is jumped to with the frame in place.
bool is_called(const symbols::Symbol& symbol) {
    const bool is_place = symbol.kind == symbols::SymbolKind::label && symbol.size == 0 &&
                          symbol.binding == symbols::Binding::local;
    return !is_place && symbol.name.find(".cold") == std::string_view::npos;
}

}  // namespace

CodeTracer::CodeTracer(const elf::ElfFile& file)
    : file_(file),
      tracer_([&file](uint64_t address, size_t size) { return file.read(ElfAddress{address}, size); }) {
    symbols::SymbolList list;
    const bool is_full = symbols::read_symbols(file, SHT_SYMTAB, list);
    if (!is_full) symbols::read_symbols(file, SHT_DYNSYM, list);
    for (const symbols::Symbol& symbol : list.symbols) {
        if (is_called(symbol)) named_.push_back({symbol.start, symbol.start + symbol.size});
    }
    std::ranges::sort(named_, {}, [](AddressRange range) { return std::pair(range.start, range.end); });
    // Assembly often leaves sizes out. Only a full table shows that no function lies before the next name.
    for (size_t index = 1; is_full && index < named_.size(); ++index) {
        if (named_[index - 1].end == named_[index - 1].start) named_[index - 1].end = named_[index].start;
    }
}

std::optional<AddressRange> CodeTracer::named_function(uint64_t address) const {
    const auto next = std::ranges::upper_bound(named_, address, {}, &AddressRange::start);
    if (next == named_.begin() || next[-1].end <= address) return std::nullopt;
    return next[-1];
}

// From the nearest address that is called or taken, to the next.
std::optional<AddressRange> CodeTracer::referenced_function(uint64_t address) {
    const auto section = std::ranges::find_if(file_.sections(), [&](const elf::Section& candidate) {
        return candidate.is_code() && candidate.holds(ElfAddress{address});
    });
    if (section == file_.sections().end()) return std::nullopt;
    const uint64_t skipped = (address - section->header.sh_addr) / kSearchedBytes * kSearchedBytes;
    const uint64_t start = section->header.sh_addr + skipped;
    const uint64_t size = std::min(section->header.sh_size - skipped, kSearchedBytes);
    const auto [known, is_new] = referenced_.try_emplace(start);
    std::vector<uint64_t>& entries = known->second;
    if (is_new) entries = arch::referenced_addresses(file_.read(ElfAddress{start}, size), start);
    const auto next = std::ranges::upper_bound(entries, address);
    if (next == entries.begin()) return std::nullopt;
    return AddressRange{next[-1], next != entries.end() ? *next : start + size};
}

std::optional<arch::TracedFrame> CodeTracer::from_entry(AddressRange function, arch::CodePoint point) {
    if (traced_points_ > kMostPointsKept) {
        traced_by_entry_.clear();
        traced_points_ = 0;
    }
    const auto [known, is_new] = traced_by_entry_.try_emplace(function.start);
    if (is_new) {
        known->second = tracer_.from_entry(function.start, function.end);
        traced_points_ += known->second.size();
    }
    const auto found = known->second.find(point.key());
    return found != known->second.end() ? found->second : std::nullopt;
}

std::optional<arch::TracedFrame> CodeTracer::frame_at(arch::CodePoint point) {
    const uint64_t inside = point.address - (point.is_in_call ? 1 : 0);
    const auto named = named_function(inside);
    if (const auto frame = named ? from_entry(*named, point) : std::nullopt) return frame;
    if (const auto frame = tracer_.to_return(point); frame || named) return frame;

    // What is left never returns, like the start of a thread in a stripped C library. Its entry is less sure,
    // so a call must find the stack aligned as the ABI demands.
    const auto referenced = referenced_function(inside);
    const auto frame = referenced ? from_entry(*referenced, point) : std::nullopt;
    const bool is_misaligned = frame && point.is_in_call && frame->base == arch::kStackPointer &&
                               frame->offset % arch::kStackAlignment != 0;
    return is_misaligned ? std::nullopt : frame;
}

}  // namespace sepia::unwind
