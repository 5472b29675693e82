// A process of the target while it is being followed, and how it becomes rows.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "collector/ledgers/ledger_context.h"
#include "features/processes/programs.h"

namespace sepia::features {

// Forks share their parent's, which may be found only later.
struct FoundArguments {
    ArgumentState state = ArgumentState::missed;
    std::string words;
    unsigned stacks_searched = 0;
};

struct ProgramImage {
    Nanoseconds start = 0;
    std::string name;
    std::shared_ptr<FoundArguments> arguments;
    bool is_fork = false;
};

struct Life {
    static constexpr Nanoseconds kRunning = UINT64_MAX;

    uint32_t pid = 0;
    uint32_t parent = 0;
    Nanoseconds start = 0;  // 0 where it was before the collection.
    Nanoseconds end = kRunning;
    std::vector<ProgramImage> images;  // Never empty.
    bool awaits_launch = false;        // Its next exec is of the arguments that it has.
    bool was_sampled = false;          // In this part.
};

// Writes the lives of one part, within the limits of docs/limits.md.
class LifeWriter {
public:
    explicit LifeWriter(collector::LedgerContext& context) : context_(&context) {}

    // One that is still running is written as far as `now`.
    void write(const Life& life, Nanoseconds now);

    // Those that a limit left out.
    uint64_t left_out() const { return left_out_; }

private:
    result::LabelId label_of(const std::string& text);

    collector::LedgerContext* context_;
    std::unordered_map<std::string, result::LabelId> labels_;
    size_t text_bytes_ = 0;
    uint64_t idle_lives_ = 0;
    uint64_t left_out_ = 0;
};

}  // namespace sepia::features
