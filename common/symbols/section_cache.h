// The cache's place for what is worked out from one section of an ELF file.
#pragma once

#include <fmt/format.h>
#include <sys/stat.h>

#include <memory>

#include "common/cache/cache.h"
#include "common/elf/elf_file.h"

namespace sepia::symbols {

class SectionCache {
public:
    // `what` names the layout too. Nothing is kept of a section below `worthwhile` bytes, or of a file in
    // memory.
    SectionCache(std::string_view what, const elf::ElfFile& file, const elf::Section& section,
                 uint64_t worthwhile)
        : what_(what),
          file_(file),
          section_(section),
          key_(section.header.sh_size < worthwhile ? "" : key_now()),
          cache_(key_.empty() ? cache::Cache() : cache::Cache::of_user()) {}

    bool keeps_anything() const { return !key_.empty(); }

    // Null on a miss.
    std::shared_ptr<const cache::Entry> find() const {
        auto entry = cache_.find(key_);
        return entry ? std::make_shared<const cache::Entry>(std::move(*entry)) : nullptr;
    }

    // What was read while the file changed is not kept.
    void store(std::string_view bytes) const {
        if (keeps_anything() && !bytes.empty() && key_ == key_now()) cache_.store(key_, bytes);
    }

private:
    // A build id alone would not do: dwz and strip keep it, and anyone can forge it.
    std::string key_now() const {
        struct stat status {};
        if (::fstat(file_.image()->descriptor(), &status) != 0) return {};
        return fmt::format("{}-{:.40}-{:x}-{:x}-{:x}.{:x}-{:x}", what_, file_.build_id(), status.st_dev,
                           status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec,
                           section_.header.sh_offset);
    }

    std::string_view what_;
    const elf::ElfFile& file_;
    const elf::Section& section_;
    std::string key_;
    cache::Cache cache_;
};

}  // namespace sepia::symbols
