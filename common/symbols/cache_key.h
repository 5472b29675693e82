// Names what is worked out from a section of an ELF file, for the cache.
#pragma once

#include <fmt/format.h>
#include <sys/stat.h>

#include "common/elf/elf_file.h"

namespace sepia::symbols {

// `what` names the layout too. Empty where the section is smaller than `worthwhile`, or the file is in
// memory. A build id alone would not do: dwz and strip keep it, and anyone can forge it.
inline std::string cache_key(std::string_view what, const elf::ElfFile& file, const elf::Section& section,
                             uint64_t worthwhile) {
    struct stat status {};
    if (section.header.sh_size < worthwhile || ::fstat(file.image()->descriptor(), &status) != 0) return {};
    return fmt::format("{}-{:.40}-{:x}-{:x}-{:x}.{:x}-{:x}", what, file.build_id(), status.st_dev,
                       status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec,
                       section.header.sh_offset);
}

}  // namespace sepia::symbols
