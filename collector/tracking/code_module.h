// A body of code that samples can land in: a file, the vDSO, the kernel, or one process's JIT code.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "collector/unwind/rule_cache.h"
#include "common/finalize/namer.h"

namespace sepia::collector {

// Code of the function that the `region`th --region names.
struct RegionRange {
    uint64_t start = 0;
    uint64_t end = 0;
    size_t region = 0;
};

// Belongs to the resolving thread. Its addresses are file offsets where it has a file, else runtime
// addresses.
class CodeModule : public std::enable_shared_from_this<CodeModule> {
public:
    CodeModule(finalize::CodeSource source, std::vector<std::string> search_directories = {});

    // Leaves it to `open` to give the source its image or its problem, when the code is first needed.
    void open_later(std::function<void(finalize::CodeSource&)> open) { open_ = std::move(open); }

    // With its `problem` up to date.
    const finalize::CodeSource& source() const { return source_; }

    unwind::FrameRule rule_at(uint64_t offset) {
        return readable() ? rules_->rule_at(FileOffset{offset})
                          : unwind::FrameRule{unwind::FrameRule::Kind::missing};
    }

    unwind::CallSite call_before(uint64_t offset) {
        return readable() ? rules_->call_before(FileOffset{offset}) : unwind::CallSite::unreadable;
    }

    // The same for other threads: nothing where that would take decoding.
    std::optional<unwind::FrameRule> known_rule_at(uint64_t offset) const {
        if (is_unreadable()) return unwind::FrameRule{unwind::FrameRule::Kind::missing};
        const auto* rule = rules_ ? rules_->known_rule_at(FileOffset{offset}) : nullptr;
        return rule != nullptr ? std::optional(*rule) : std::nullopt;
    }

    std::optional<unwind::CallSite> known_call_before(uint64_t offset) const {
        if (is_unreadable()) return unwind::CallSite::unreadable;
        const auto* site = rules_ ? rules_->known_call_before(FileOffset{offset}) : nullptr;
        return site != nullptr ? std::optional(*site) : std::nullopt;
    }

    // Null where the file cannot be read.
    unwind::RuleCache* rules() { return readable() ? rules_.get() : nullptr; }
    const unwind::RuleCache* known_rules() const { return rules_.get(); }

    // The address that a result stores for `offset`.
    uint64_t stored_address(uint64_t offset);

    // What the result knows of it so far; see StackInterner.
    std::optional<finalize::Namer::SourceId> source_id;
    FlatMap<result::LocationId> locations;

    // Nothing until RegionFilter has looked.
    std::optional<std::vector<RegionRange>> regions;

private:
    bool readable() { return rules_ != nullptr || ((source_.image != nullptr || open_) && parse()); }
    bool is_unreadable() const { return rules_ == nullptr && source_.image == nullptr && !open_; }
    bool parse();

    finalize::CodeSource source_;
    std::vector<std::string> search_directories_;
    std::function<void(finalize::CodeSource&)> open_;
    std::unique_ptr<elf::ElfFile> file_;
    std::unique_ptr<unwind::RuleCache> rules_;
};

using SharedModule = std::shared_ptr<CodeModule>;

}  // namespace sepia::collector
