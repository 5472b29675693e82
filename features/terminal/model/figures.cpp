#include "features/terminal/model/figures.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "analyzer/query/branches.h"
#include "analyzer/query/frames.h"
#include "analyzer/query/sample_walk.h"
#include "analyzer/query/stored_totals.h"
#include "common/text/split.h"

namespace sepia::terminal {
namespace {

Query by_function(Query query) {
    query.keys = {Key::function};
    query.callers = Callers::all;
    return query;
}

const std::string& full_name_of(const result::Function& function) {
    return function.full_name.empty() ? function.name : function.full_name;
}

std::vector<FunctionMark> marks_of(const Profile& profile) {
    const std::hash<std::string> hash;
    std::vector<size_t> modules;
    modules.reserve(profile.modules.size());
    for (const ProfileModule& module : profile.modules) modules.push_back(hash(module_identity(module.row)));
    std::vector<FunctionMark> marks;
    for (const Frame& frame : profile.frames) {
        FunctionMark& mark = marks.emplace_back(kNoFunction + 1 + static_cast<int>(frame.kind));
        if (frame.function == kNone) continue;
        const result::Function& function = profile.functions[frame.function].row;
        mark = hash(full_name_of(function)) + 3 * modules[frame.module] +
               (function.file == kNone ? 0 : 5 * hash(profile.files[function.file]));
    }
    return marks;
}

}  // namespace

Search::Search(std::string_view typed) : typed_(typed) {
    std::string pattern = text::lower_case(text::trim(typed));
    for (size_t gap = 0; (gap = pattern.find("...")) != std::string::npos;) pattern.replace(gap, 3, 1, '*');
    for (const std::string_view piece : text::split(pattern, '*')) {
        if (!piece.empty()) pieces_.emplace_back(piece);
    }
}

bool Search::matches(std::string_view lower_case) const {
    for (const std::string& piece : pieces_) {
        const size_t place = lower_case.find(piece);
        if (place == std::string_view::npos) return false;
        lower_case.remove_prefix(place + piece.size());
    }
    return !is_empty();
}

Figures Figures::quickly(const Opened& opened, const Interest& interest) {
    std::optional<StoredTotals> stored = stored_totals(*opened.parts, by_function(opened.query));
    if (!stored) return with_tree(opened, interest);
    return {std::move(stored->profile), std::move(stored->rows), opened.time};
}

Figures Figures::with_tree(const Opened& opened, const Interest& interest) {
    Profile profile = walk_samples(*opened.parts, by_function(opened.query),
                                   {.sample = [&interest](const WalkedSample&) { interest.check(); }});
    std::vector<FrameTotal> functions = frame_totals(profile, profile.series.front());
    interest.check();
    Figures figures(std::move(profile), std::move(functions), opened.time);
    figures.index_tree();
    return figures;
}

Figures::Figures(Profile profile, std::vector<FrameTotal> functions, TimeRange time)
    : profile_(std::move(profile)), time_(time), marks_(marks_of(profile_)) {
    std::erase_if(functions, [](const FrameTotal& row) { return row.total.weight == 0; });
    std::ranges::sort(functions, [this](const FrameTotal& one, const FrameTotal& other) {
        const std::pair first(one.self.weight, one.total.weight);
        const std::pair second(other.self.weight, other.total.weight);
        return first != second ? first > second : named_before(profile_, one.frame, other.frame);
    });
    functions_[static_cast<size_t>(Order::self)] = functions;
    std::ranges::stable_sort(functions, std::greater{},
                             [](const FrameTotal& row) { return row.total.weight; });
    functions_[static_cast<size_t>(Order::total)] = std::move(functions);

    frames_.reserve(marks_.size());
    searched_.reserve(marks_.size());
    for (FrameId frame = 0; frame < marks_.size(); ++frame) {
        frames_.emplace(marks_[frame], frame);
        const bool is_root = profile_.frames[frame].kind == FrameKind::group;
        searched_.push_back(is_root ? "" : text::lower_case(name(frame) + '\n' + module(frame)));
    }
}

void Figures::index_tree() {
    const std::vector<Node>& nodes = profile_.nodes;
    totals_ = subtree_totals(nodes, series().self);
    children_.emplace(nodes);
    const auto is_heavier = [&](NodeId one, NodeId other) {
        return total(one) != total(other) ? total(one) > total(other)
                                          : mark(nodes[one].frame) < mark(nodes[other].frame);
    };
    const auto has_own_weight = [this](NodeId id) { return series().self[id].weight != 0; };
    leaf_starts_.resize(profile_.frames.size() + 1);
    for (NodeId id = 0; id < nodes.size(); ++id) {
        std::ranges::sort(children_->of(id), is_heavier);
        if (has_own_weight(id)) ++leaf_starts_[nodes[id].frame];
    }
    std::partial_sum(leaf_starts_.begin(), leaf_starts_.end(), leaf_starts_.begin());
    leaves_.resize(leaf_starts_.back());
    for (NodeId id = nodes.size(); id-- > 0;) {
        if (has_own_weight(id)) leaves_[--leaf_starts_[nodes[id].frame]] = id;
    }
}

std::span<const NodeId> Figures::leaves(FrameId frame) const {
    return std::span(leaves_).subspan(leaf_starts_[frame], leaf_starts_[frame + 1] - leaf_starts_[frame]);
}

std::optional<FrameId> Figures::find(FunctionMark mark) const {
    const auto found = frames_.find(mark);
    return found == frames_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<FrameId> Figures::find(std::string_view name) const {
    for (const FrameTotal& row : functions(Order::total)) {
        const ProfileFunction& function = profile_.functions[profile_.frames[row.frame].function];
        if (function.label == name || function.row.name == name || function.row.full_name == name)
            return row.frame;
    }
    return std::nullopt;
}

std::string Figures::name(FrameId frame) const {
    return profile_.frames[frame].kind == FrameKind::group ? "all" : frame_label(profile_, frame);
}

std::string Figures::module(FrameId frame) const {
    const uint32_t module = profile_.frames[frame].module;
    return module == kNone ? "" : profile_.modules[module].label;
}

result::ModuleKind Figures::kind(FrameId frame) const {
    const uint32_t module = profile_.frames[frame].module;
    return module == kNone ? result::ModuleKind::unknown : profile_.modules[module].row.kind;
}

std::vector<std::string> Figures::describe(FrameId id) const {
    const Frame& frame = profile_.frames[id];
    if (frame.kind == FrameKind::truncated) return {"Stacks that end early. Key ! says why."};
    if (frame.kind == FrameKind::kernel_only)
        return {"Stacks of the kernel alone, with no caller in a program"};
    if (frame.function == kNone) return {"All of the chosen samples"};
    const result::Function& function = profile_.functions[frame.function].row;
    const result::Module& module = profile_.modules[frame.module].row;
    std::vector<std::string> lines{full_name_of(function), module.path.empty() ? module.name : module.path};
    if (function.file != kNone) {
        lines.insert(lines.begin() + 1,
                     function.line == 0 ? profile_.files[function.file]
                                        : fmt::format("{}:{}", profile_.files[function.file], function.line));
    }
    return lines;
}

}  // namespace sepia::terminal
