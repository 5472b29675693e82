// Finds frames in a file's code that has no unwind tables, from the best entry that the file shows.
#pragma once

#include <map>
#include <vector>

#include "arch/frame_tracer.h"
#include "common/elf/elf_file.h"
#include "common/symbols/unwind_ranges.h"

namespace sepia::unwind {

class CodeTracer {
public:
    explicit CodeTracer(const elf::ElfFile& file);

    // `point` is at an ELF address.
    std::optional<arch::TracedFrame> frame_at(arch::CodePoint point);

private:
    std::optional<symbols::AddressRange> named_function(uint64_t address) const;
    std::optional<symbols::AddressRange> referenced_function(uint64_t address);
    std::optional<arch::TracedFrame> from_entry(symbols::AddressRange function, arch::CodePoint point);

    const elf::ElfFile& file_;
    arch::FrameTracer tracer_;
    std::vector<symbols::AddressRange> named_;              // In order.
    std::map<uint64_t, std::vector<uint64_t>> referenced_;  // By the start of the code that was searched.
    std::map<uint64_t, arch::TracedFunction> traced_by_entry_;
    size_t traced_points_ = 0;
};

}  // namespace sepia::unwind
