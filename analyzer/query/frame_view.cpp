#include "analyzer/query/frame_view.h"

#include <algorithm>
#include <optional>

#include "common/containers/flat_map.h"
#include "common/result/limits.h"
#include "common/result/soundness.h"

namespace sepia::analyzer {
namespace {

using result::LocationId;
using result::StackId;
using result::StackNode;

// Adds the view's stacks after the stored ones.
class Restacker {
public:
    Restacker(FrameView view, result::Part& part) : view_(view), part_(part), shown_(part.stacks.size()) {
        for (StackId id = 0; id < shown_.size(); ++id) {
            const StackNode node = part.stacks[id];
            shown_[id] = id < result::kStackRoots ? id : add_shown(shown_[node.caller], node.location);
        }
    }

    void restack(result::Sample& sample) {
        const StackNode stored{sample.callers, sample.leaf};
        const StackNode shown =
            samples_.find_or_make(pair_key(sample.callers, sample.leaf), [&] { return make(stored); });
        sample.callers = shown.caller;
        sample.leaf = shown.location;
    }

    // After the last sample, as decoding checks ids against the tables.
    void add_leaves() {
        part_.locations.insert(part_.locations.end(), leaves_.begin(), leaves_.end());
        if (part_.file_size != 0) result::check_depths(part_, result::most_rows_in(part_.file_size));
    }

private:
    StackId add_shown(StackId callers, LocationId location) {
        const uint32_t replaced = part_.locations[location].replaced;
        if (view_ == FrameView::native && replaced != 0) callers = add_shown(callers, replaced - 1);
        if (part_.is_script(location) != (view_ == FrameView::script)) return callers;
        return nodes_.find_or_make(pair_key(callers, location), [&] {
            part_.stacks.push_back({callers, location});
            return static_cast<StackId>(part_.stacks.size() - 1);
        });
    }

    StackNode make(StackNode stored) {
        const StackId whole = add_shown(shown_[stored.caller], stored.location);
        const bool is_empty = whole < result::kStackRoots;
        leaves_.push_back(is_empty ? stand_in_for(stored) : part_.locations[part_.stacks[whole].location]);
        leaves_.back().replaced = 0;
        part_.stored_stacks.push_back(stored);
        return {is_empty ? whole : part_.stacks[whole].caller,
                static_cast<LocationId>(part_.locations.size() + leaves_.size() - 1)};
    }

    result::Location stand_in_for(StackNode stored) {
        const result::Location& leaf = part_.locations[stored.location];
        // Such as "[short waits]", which is no native code either.
        const bool is_stand_in = part_.modules[leaf.module].kind == result::ModuleKind::unknown &&
                                 part_.functions[leaf.function].named;
        if (view_ == FrameView::native || is_stand_in) return leaf;
        if (!no_script_) {
            no_script_ = {.module = static_cast<result::ModuleId>(part_.modules.size()),
                          .function = static_cast<result::FunctionId>(part_.functions.size())};
            part_.modules.push_back({.kind = result::ModuleKind::script, .name = kNoScript});
            part_.functions.push_back({no_script_->module, kNoScript, kNoScript});
        }
        return *no_script_;
    }

    FrameView view_;
    result::Part& part_;
    std::vector<StackId> shown_;  // By stored stack.
    FlatMap<StackId> nodes_;
    FlatMap<StackNode> samples_;
    std::vector<result::Location> leaves_;
    std::optional<result::Location> no_script_;
};

}  // namespace

bool has_script_frames(const result::Part& part) {
    return std::ranges::any_of(part.modules, [](const result::Module& module) {
        return module.kind == result::ModuleKind::script && module.name != kNoScript;
    });
}

bool changes_frames(FrameView view, const result::Part& part) {
    return view == FrameView::script || (view == FrameView::native && has_script_frames(part));
}

void show_frames(FrameView view, result::Part& part) {
    if (!changes_frames(view, part)) return;
    constexpr size_t kRowsInChunk = 16384;
    const size_t stored_stacks = part.stacks.size();
    Restacker restacker(view, part);
    result::Part shown;
    std::vector<result::Sample> rows;
    result::for_each_sample_chunk(part, [&](std::span<const result::Sample> samples) {
        for (const result::Sample& sample : samples) {
            if (sample.callers >= stored_stacks)
                throw result::damaged_part(part.path, "a sample refers to nothing");
            restacker.restack(rows.emplace_back(sample));
        }
        if (rows.size() >= kRowsInChunk) result::add_samples(shown, std::exchange(rows, {}));
    });
    result::add_samples(shown, rows);
    part.sample_chunks = std::move(shown.sample_chunks);
    part.function_totals.clear();
    try {
        restacker.add_leaves();
    } catch (const Error& error) {
        throw result::damaged_part(part.path, error.what());
    }
}

}  // namespace sepia::analyzer
