#include "analyzer/query/frame_view.h"

#include <algorithm>
#include <optional>

#include "analyzer/query/own_code.h"
#include "analyzer/query/restack.h"
#include "common/containers/flat_map.h"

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

    ShownStack show(StackNode stored) {
        const StackId whole = add_shown(shown_[stored.caller], stored.location);
        if (whole < result::kStackRoots) return {whole, stand_in_for(stored)};
        return {part_.stacks[whole].caller, part_.locations[part_.stacks[whole].location]};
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

    result::Location stand_in_for(StackNode stored) {
        const result::Location& leaf = part_.locations[stored.location];
        if (view_ == FrameView::native ||
            is_stand_in(part_.modules[leaf.module], part_.functions[leaf.function]))
            return leaf;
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
    const TableSizes before(part);
    Restacker restacker(view, part);
    restack_samples(part, before, [&restacker](StackNode stored) { return restacker.show(stored); });
}

}  // namespace sepia::analyzer
