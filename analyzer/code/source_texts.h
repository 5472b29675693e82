// The lines of the source files that listings show: from the result, or else from this machine.
#pragma once

#include "analyzer/code/listing.h"
#include "common/finalize/source_files.h"

namespace sepia::analyzer {

class SourceText {
public:
    SourceText(const finalize::WantedSource& wanted, finalize::FoundSource found, const std::string& module);

    const ListedFile& file() const { return file_; }
    uint32_t line_count() const { return starts_.size(); }

    // They count from 1. Empty where there is no such line; a very long one is cut.
    std::string line(uint32_t number) const;

private:
    ListedFile file_;
    std::string text_;
    std::vector<uint32_t> starts_;
};

class SourceTexts {
public:
    explicit SourceTexts(const ListingOptions& options)
        : finder_(options.search_directories, options.path_prefixes) {}

    void look_in_part(const result::Part& part);

    // Lasts as long as this object.
    const SourceText& get(const result::Module& module, const std::string& path, const std::string& md5);

private:
    finalize::FoundSource find(const finalize::WantedSource& wanted);

    finalize::SourceFinder finder_;
    std::vector<std::string> part_paths_;
    std::map<std::tuple<std::string, std::string, Nanoseconds>, SourceText> texts_;
    size_t bytes_read_ = 0;
};

}  // namespace sepia::analyzer
