#include "collector/tracking/code_module.h"

#include <utility>

#include "common/os/error.h"

namespace sepia::collector {

CodeModule::CodeModule(finalize::CodeSource source, std::vector<std::string> search_directories)
    : source_(std::move(source)), search_directories_(std::move(search_directories)) {}

bool CodeModule::parse() {
    if (open_) std::exchange(open_, nullptr)(source_);
    if (source_.image == nullptr) return false;
    try {
        if (source_.image->overwritten()) throw Error("it was overwritten while in use");
        file_ = std::make_unique<elf::ElfFile>(source_.image);
        rules_ = std::make_unique<unwind::RuleCache>(*file_, search_directories_);
        return true;
    } catch (const Error& error) {
        source_.problem = error.what();
        source_.image = nullptr;
        return false;
    }
}

uint64_t CodeModule::stored_address(uint64_t offset) {
    if (!readable()) return offset;
    // Outside every segment there is no symbol either, and the top bit keeps it from meeting one.
    return raw(file_->address_of(FileOffset{offset}).value_or(ElfAddress{offset | uint64_t{1} << 63}));
}

}  // namespace sepia::collector
