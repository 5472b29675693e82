#include "analyzer/query/charging.h"

#include <algorithm>
#include <optional>

#include "analyzer/query/own_code.h"
#include "analyzer/query/restack.h"
#include "common/containers/flat_map.h"

namespace sepia::analyzer {
namespace {

// Adds the stacks without system code after those that the part has.
class Charger {
public:
    Charger(const Charging& charging, bool shows_scripts, result::Part& part)
        : own_(charging.own, shows_scripts),
          keeps_one_(charging.mode == CallStackMode::user_plus_one),
          part_(part),
          shown_(part.stacks.size()) {
        for (result::StackId id = 0; id < shown_.size(); ++id) {
            const result::StackNode node = part.stacks[id];
            shown_[id] = id < result::kStackRoots ? Kept{id} : add_call(shown_[node.caller], node.location);
        }
    }

    ShownStack show(result::StackNode stored) {
        const result::StackId callers = shown_[stored.caller].id;
        const Kept leaf = trim(stored.location, shown_[stored.caller].ends_in_own);
        if (leaf.id != kNone) return {callers, part_.locations[leaf.id]};
        if (callers < result::kStackRoots) return {callers, no_own_code()};
        return {part_.stacks[callers].caller, part_.locations[part_.stacks[callers].location]};
    }

private:
    // What is left of a stack or of a location, and whether its innermost frame was the user's.
    struct Kept {
        uint32_t id = kNone;
        bool ends_in_own = false;
    };

    Kept add_call(Kept callers, result::LocationId location) {
        const Kept call = trim(location, callers.ends_in_own);
        if (call.id == kNone) return {callers.id, false};
        const auto add = [&] {
            part_.stacks.push_back({callers.id, call.id});
            return static_cast<result::StackId>(part_.stacks.size() - 1);
        };
        return {nodes_.find_or_make(pair_key(callers.id, call.id), add), call.ends_in_own};
    }

    Kept trim(result::LocationId id, bool follows_own) {
        follows_own &= keeps_one_;
        return trimmed_.find_or_make(pair_key(id, follows_own), [&] { return trim_anew(id, follows_own); });
    }

    // Each inlined call is judged apart: the STL is inlined in the user's code, and lambdas in the STL.
    Kept trim_anew(result::LocationId id, bool follows_own) {
        result::Location location = part_.locations[id];
        std::vector<result::SourceFrame> chain;
        for (auto next = location.source; next != result::kNoSourceFrame; next = chain.back().inlined_at)
            chain.push_back(part_.source_frames[next]);
        if (chain.empty()) chain.push_back({.function = location.function});

        std::vector<result::SourceFrame> kept;
        for (auto frame = chain.rbegin(); frame != chain.rend(); ++frame) {
            const bool is_own = !is_system(location, *frame);
            if (is_own || (keeps_one_ && follows_own)) kept.push_back(*frame);
            follows_own = is_own;
        }
        if (kept.empty()) return {};
        if (kept.size() == chain.size()) return {id, follows_own};

        location.function = kept.front().function;
        location.source = result::kNoSourceFrame;
        for (result::SourceFrame& frame : kept) {
            frame.inlined_at = std::exchange(location.source, part_.source_frames.size());
            part_.source_frames.push_back(frame);
        }
        part_.locations.push_back(location);
        part_.stored_stacks.push_back({0, id});
        return {static_cast<result::LocationId>(part_.locations.size() - 1), follows_own};
    }

    bool is_system(const result::Location& location, const result::SourceFrame& frame) {
        const result::Function& function = part_.functions[frame.function];
        const result::FileId file = function.file != result::kNoFile ? function.file : frame.file;
        return verdicts_.find_or_make(pair_key(frame.function, file), [&] {
            return own_.is_system(part_.modules[part_.module_of(location, frame.function)], &function,
                                  part_.files[file].path);
        });
    }

    result::Location no_own_code() {
        if (!no_own_code_) {
            no_own_code_ = {.module = static_cast<result::ModuleId>(part_.modules.size()),
                            .function = static_cast<result::FunctionId>(part_.functions.size())};
            part_.modules.push_back({.kind = result::ModuleKind::unknown, .name = kNoOwnCode});
            part_.functions.push_back({no_own_code_->module, kNoOwnCode, kNoOwnCode});
        }
        return *no_own_code_;
    }

    const OwnCode own_;
    const bool keeps_one_;
    result::Part& part_;
    std::vector<Kept> shown_;  // By the stack that the part had.
    FlatMap<result::StackId> nodes_;
    FlatMap<Kept> trimmed_;
    FlatMap<uint8_t> verdicts_;
    std::optional<result::Location> no_own_code_;
};

}  // namespace

std::vector<std::string> call_stack_mode_names() {
    return {"all", "user-only", "user-plus-one"};
}

void charge_to_own_code(const Charging& charging, bool shows_scripts, result::Part& part) {
    if (charging.mode == CallStackMode::all) return;
    const TableSizes before(part);
    Charger charger(charging, shows_scripts, part);
    restack_samples(part, before, [&charger](result::StackNode stored) { return charger.show(stored); });
}

}  // namespace sepia::analyzer
