#include "analyzer/html/page_stacks.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "analyzer/query/event_choice.h"
#include "analyzer/render/characters.h"
#include "analyzer/render/shorten.h"
#include "common/result/waits.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

constexpr size_t kShownNameWidth = 64;
constexpr size_t kMostLabelsOfWait = 8;

void write_names(const Profile& profile, Payload& payload) {
    constexpr std::string_view kUnnamedScope = "(anonymous namespace)::";
    std::vector<std::string> whole;
    for (FrameId id = 0; id < profile.frames.size(); ++id)
        whole.push_back(profile.frames[id].kind == FrameKind::group ? "all"
                                                                    : printable(frame_label(profile, id)));

    // An unnamed namespace goes, unless it is all that tells two names apart.
    const std::unordered_set<std::string_view> taken(whole.begin(), whole.end());
    std::vector<Name> names;
    for (const std::string& name : whole) {
        std::string plain = name;
        for (size_t at = 0; (at = plain.find(kUnnamedScope, at)) != std::string::npos;)
            plain.erase(at, kUnnamedScope.size());
        names.push_back({taken.contains(plain) ? name : plain, kShownNameWidth});
    }
    std::vector<std::string> shown = shorten(names, Style::symbol);
    for (size_t id = 0; id < shown.size(); ++id) {
        if (shown[id] == whole[id]) shown[id].clear();
    }
    payload.add_member("names", json_array(whole, json_text));
    payload.add_member("shortNames", json_array(shown, json_text));
}

void write_tree(const Profile& profile, Payload& payload) {
    payload.add_member("modules", json_array(profile.modules, [](const ProfileModule& module) {
                           return fmt::format(R"({{"name":{},"isKernel":{},"isScript":{}}})",
                                              json_name(module.label),
                                              module.row.kind == result::ModuleKind::kernel,
                                              module.row.kind == result::ModuleKind::script);
                       }));
    payload.add_column("frameModule", profile.frames, [](const Frame& frame) { return frame.module + 1; });
    payload.add_column("nodeFrame", profile.nodes, [](const Node& node) { return node.frame; });
    payload.add_column("nodeParentBack", profile.nodes, [&profile](const Node& node) {
        return node.parent == kNone ? 0 : &node - profile.nodes.data() - node.parent;
    });
}

}  // namespace

void PageStacks::begin_part(const result::Part& part) {
    part_ = &part;
    part_notes_.assign(part.labels.size(), kNone);
}

// "wait: sleep; waker: [timer or interrupt]". The timeline shows tasks by itself.
uint32_t PageStacks::note_of(result::LabelId labels) {
    uint32_t& note = part_notes_[labels];
    if (note != kNone) return note;
    std::vector<std::string> terms;
    bool is_estimated = false;
    for (; labels != result::kNoLabel && terms.size() < kMostLabelsOfWait;
         labels = part_->labels[labels].outer) {
        const result::Label& label = part_->labels[labels];
        if (label.key == "task") break;
        is_estimated |= label.key == result::waits::kBasisKey;
        terms.push_back(label.key + ": " + label.value);
    }
    std::ranges::reverse(terms);
    note = notes_.id_of(text::join(terms, "; "));
    if (note == is_estimated_.size()) is_estimated_.push_back(is_estimated);
    return note;
}

uint32_t PageStacks::id_of(const WalkedSample& sample) {
    const Stack stack{sample.node, code_.path_of(sample.row.callers), code_.site_of(sample.row.leaf),
                      is_wait(part_->events[sample.row.event]) ? note_of(sample.row.labels) : 0};
    const auto number = [](IdsByPair& ids, uint32_t one, uint32_t other) {
        return ids.find_or_make(pair_key(one, other), [next = ids.size()] { return next; });
    };
    const uint32_t id =
        number(ids_, stack.node, number(noted_places_, number(places_, stack.path, stack.site), stack.note));
    if (id == stacks_.size()) stacks_.push_back(stack);
    return id;
}

void PageStacks::write(const Profile& profile, Payload& payload) const {
    write_names(profile, payload);
    write_tree(profile, payload);
    payload.add_column("stackNode", stacks_, [](const Stack& stack) { return stack.node; });
    payload.add_column("stackPath", stacks_, [](const Stack& stack) { return stack.path; });
    payload.add_column("stackSite", stacks_, [](const Stack& stack) { return stack.site; });
    payload.add_column("stackNote", stacks_, [](const Stack& stack) { return stack.note; });
    payload.add_member("waitNotes", json_array(notes_.texts(), [this](const std::string& note) {
                           return fmt::format(R"({{"text":{},"isEstimated":{}}})", json_name(note),
                                              bool{is_estimated_[&note - notes_.texts().data()]});
                       }));
}

}  // namespace sepia::analyzer
