// The profile of a choice, arranged so that any screen of it takes only as long as its rows do.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "analyzer/query/totals.h"
#include "analyzer/reports/shared_options.h"
#include "features/terminal/model/recording.h"

namespace sepia::terminal {

// The same for a function in the figures of every choice, so that a cursor can stay on it.
using FunctionMark = uint64_t;
inline constexpr FunctionMark kNoFunction = 0;

// Ignores letter case and outer spaces. A * or the ... of a shortened name stands for anything.
class Search {
public:
    explicit Search(std::string_view typed = "");

    const std::string& typed() const { return typed_; }
    bool is_empty() const { return pieces_.empty(); }
    bool matches(std::string_view lower_case) const;  // Nothing matches an empty one.

private:
    std::string typed_;
    std::vector<std::string> pieces_;
};

class Figures {
public:
    // From the result's stored totals, and so without a tree, where that can be done.
    static Figures quickly(const Opened& opened, const Interest& interest);
    static Figures with_tree(const Opened& opened, const Interest& interest);

    const Profile& profile() const { return profile_; }
    const Series& series() const { return profile_.series.front(); }
    TimeRange time() const { return time_; }

    std::span<const FrameTotal> functions(Order order) const {
        return functions_[static_cast<size_t>(order)];
    }

    FunctionMark mark(FrameId frame) const { return marks_[frame]; }
    std::optional<FrameId> find(FunctionMark mark) const;
    std::optional<FrameId> find(std::string_view name) const;  // The heaviest of that name.
    std::string name(FrameId frame) const;
    std::string module(FrameId frame) const;
    result::ModuleKind kind(FrameId frame) const;  // Unknown for what is no code.
    bool matches(FrameId frame, const Search& search) const { return search.matches(searched_[frame]); }

    // Its full name, and where it is.
    std::vector<std::string> describe(FrameId frame) const;

    // The rest needs the tree. Its root is node 0, unless there are no samples.
    bool has_tree() const { return children_.has_value(); }
    const Node& node(NodeId id) const { return profile_.nodes[id]; }
    uint64_t total(NodeId id) const { return totals_[id].weight; }
    std::span<const NodeId> children(NodeId id) const { return children_->of(id); }  // Heaviest first.
    std::span<const NodeId> leaves(FrameId frame) const;  // Its nodes that have samples of their own.

private:
    Figures(Profile profile, std::vector<FrameTotal> functions, TimeRange time);
    void index_tree();

    Profile profile_;
    TimeRange time_;
    std::vector<FrameTotal> functions_[2];  // By Order.
    std::vector<FunctionMark> marks_;       // By frame,
    std::vector<std::string> searched_;     // as is this.
    std::unordered_map<FunctionMark, FrameId> frames_;

    std::vector<Amount> totals_;
    mutable std::optional<Children> children_;
    std::vector<uint32_t> leaf_starts_;
    std::vector<NodeId> leaves_;
};

using SharedFigures = std::shared_ptr<const Figures>;

}  // namespace sepia::terminal
