#include "analyzer/code/outlined.h"

#include <algorithm>
#include <set>

namespace sepia::analyzer {
namespace {

size_t outline_mark(std::string_view name) {
    return std::min(name.find("._omp_fn."), name.find(".omp_outlined"));
}

// The nearest caller in the same module, past the OpenMP runtime's frames; kNone for none.
uint32_t starter_of(const Profile& profile, const Node& body) {
    for (NodeId id = body.parent; id != kNone; id = profile.nodes[id].parent) {
        const Frame& frame = profile.frames[profile.nodes[id].frame];
        if (frame.module == profile.frames[body.frame].module) return frame.function;
    }
    return kNone;
}

}  // namespace

std::string_view outlined_from(std::string_view name) {
    const size_t mark = outline_mark(name);
    return name.substr(0, mark == std::string_view::npos ? 0 : mark);
}

void add_outlined_bodies(const Profile& profile, std::vector<uint32_t>& functions) {
    std::set<uint32_t> known(functions.begin(), functions.end());
    std::set<std::pair<uint32_t, std::string_view>> names;
    for (const uint32_t id : functions) {
        const result::Function& function = profile.functions[id].row;
        names.emplace(function.module, function.full_name.empty() ? function.name : function.full_name);
    }
    std::vector<bool> is_anonymous(profile.functions.size());
    for (uint32_t id = 0; id < profile.functions.size(); ++id) {
        const result::Function& function = profile.functions[id].row;
        const std::string_view origin =
            outlined_from(function.full_name.empty() ? function.name : function.full_name);
        is_anonymous[id] = outline_mark(function.name) == 0;
        if (!origin.empty() && names.contains({function.module, origin}) && known.insert(id).second)
            functions.push_back(id);
    }
    // Older releases of Clang leave the function out of the name. The thread that starts a body runs it too.
    for (const Node& node : profile.nodes) {
        const uint32_t id = profile.frames[node.frame].function;
        if (id != kNone && is_anonymous[id] && known.contains(starter_of(profile, node)) &&
            known.insert(id).second)
            functions.push_back(id);
    }
}

}  // namespace sepia::analyzer
