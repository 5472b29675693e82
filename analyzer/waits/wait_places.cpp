#include "analyzer/waits/wait_places.h"

#include <algorithm>

#include "analyzer/query/idle.h"
#include "common/result/waits.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

constexpr size_t kCallersShown = 3;

// `key_of` gives nothing for a node that is left out.
template <class Key, class KeyOf>
std::vector<WaitPlace> add_up(const ThreadLives& lives, KeyOf key_of) {
    const std::vector<Amount> blocked = lives.self(result::ThreadState::blocked);
    std::map<Key, WaitPlace> by_key;
    for (NodeId node = 0; node < blocked.size(); ++node) {
        const Nanoseconds time = blocked[node].weight;
        const std::optional<Key> key = time == 0 ? std::nullopt : key_of(node);
        if (!key) continue;
        WaitPlace& place = by_key[*key];
        if (place.time == 0 || time > blocked[place.node].weight) place.node = node;
        place.time += time;
        const Group& group = lives.group_of(node);
        place.tids.insert(group.tid);
        if (group.labels[kIdleLabel] == kIdle) place.idle_time += time;
        if (group.labels[kWakerLabel] != kNoValue) place.wakers[group.labels[kWakerLabel]] += time;
    }
    std::vector<WaitPlace> places;
    places.reserve(by_key.size());
    for (auto& [key, place] : by_key) places.push_back(std::move(place));
    std::stable_sort(places.begin(), places.end(),
                     [](const auto& one, const auto& other) { return one.time > other.time; });
    return places;
}

// The innermost first, without the group.
std::vector<FrameId> frames_of(const Profile& profile, NodeId node) {
    std::vector<FrameId> frames;
    for (; profile.nodes[node].parent != kNone; node = profile.nodes[node].parent)
        frames.push_back(profile.nodes[node].frame);
    return frames;
}

// The library's own layers, and the inline wrappers of C++'s headers.
bool is_plumbing(const Profile& profile, FrameId id) {
    const Frame& frame = profile.frames[id];
    if (frame.function == kNone) return false;
    const std::string& name = profile.functions[frame.function].row.name;
    // Without debug information, a thread's own function is known only by the wrapper that it is inlined in.
    if (name.starts_with("std::thread::_State_impl")) return false;
    return is_system_code(profile, frame) || name.starts_with("std::") || name.starts_with("__gthread") ||
           name.starts_with("libstdc++");
}

}  // namespace

std::string WaitPlace::chief_waker() const {
    const auto lighter = [](const auto& one, const auto& other) { return one.second < other.second; };
    return wakers.empty() ? "" : std::max_element(wakers.begin(), wakers.end(), lighter)->first;
}

std::vector<WaitPlace> waits_by_stack(const ThreadLives& lives) {
    using Key = std::pair<std::string, std::vector<FrameId>>;
    return add_up<Key>(lives, [&lives](NodeId node) {
        return std::optional(Key{lives.group_of(node).labels[kKindLabel], frames_of(lives.profile, node)});
    });
}

std::vector<WaitPlace> waits_by_lock(const ThreadLives& lives) {
    using Key = std::tuple<std::string, uint32_t, std::string>;
    return add_up<Key>(lives, [&lives](NodeId node) {
        const Group& group = lives.group_of(node);
        const std::string& lock = group.labels[kLockLabel];
        return lock == kNoValue ? std::nullopt : std::optional(Key{group.host, group.pid, lock});
    });
}

std::vector<std::string> stack_names(const Profile& profile, NodeId node) {
    std::vector<std::string> names;
    for (const FrameId frame : frames_of(profile, node)) names.push_back(frame_label(profile, frame));
    std::reverse(names.begin(), names.end());
    return names;
}

std::string call_site(const Profile& profile, NodeId node) {
    const std::vector<FrameId> frames = frames_of(profile, node);
    size_t call = 0;
    while (call + 1 < frames.size() && is_plumbing(profile, frames[call + 1])) ++call;
    if (call + 1 == frames.size()) call = 0;  // It is plumbing throughout.
    // Under a script, the interpreter's own functions say little.
    const auto is_script = [&profile](FrameId id) {
        const uint32_t module = profile.frames[id].module;
        return module != kNone && profile.modules[module].row.kind == result::ModuleKind::script;
    };
    const bool has_scripts = std::ranges::any_of(frames, is_script);
    std::vector<std::string> names;
    for (size_t index = call; index < frames.size() && names.size() <= kCallersShown; ++index) {
        const Frame& frame = profile.frames[frames[index]];
        const bool is_shown = has_scripts
                                  ? is_script(frames[index])
                                  : frame.kind == FrameKind::code && !is_plumbing(profile, frames[index]);
        if (index == call || is_shown) names.push_back(frame_label(profile, frames[index]));
        if (names.back() == "main") break;
    }
    return text::join(names, " < ");
}

std::string lock_type(const ThreadLives& lives, NodeId node) {
    if (lives.group_of(node).labels[kKindLabel] == result::waits::kGil) return result::waits::kGil;
    const Profile& profile = lives.profile;
    constexpr std::pair<std::string_view, const char*> kHints[] = {
        {"pthread_cond", "condition"},  {"condvar", "condition"},       {"condition_variable", "condition"},
        {"barrier", "barrier"},         {"rwlock", "rwlock"},           {"sem_wait", "semaphore"},
        {"sem_timedwait", "semaphore"}, {"sem_clockwait", "semaphore"}, {"mutex", "mutex"},
        {"lll_lock", "mutex"}};
    for (const FrameId frame : frames_of(profile, node)) {
        const std::string name = text::lower_case(frame_label(profile, frame));
        for (const auto& [hint, type] : kHints) {
            if (name.find(hint) != std::string::npos) return type;
        }
    }
    return "futex";
}

bool is_system_code(const Profile& profile, const Frame& frame) {
    if (frame.module == kNone) return false;
    const result::Module& module = profile.modules[frame.module].row;
    const auto is_named = [&module](std::string_view start) { return module.name.starts_with(start); };
    return module.kind == result::ModuleKind::kernel || module.kind == result::ModuleKind::vdso ||
           is_named("libc.so") || is_named("libc-") || is_named("libpthread") || is_named("ld-");
}

}  // namespace sepia::analyzer
