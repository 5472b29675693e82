#include "collector/python/pairing.h"

#include <algorithm>

namespace sepia::collector::python {
namespace {

bool pair_by_address(std::span<const RuntimeAddress> anchors, const NativeFrames& native,
                     std::vector<uint32_t>& frames) {
    const auto pointers = native.stack_pointers;
    const auto count = static_cast<uint32_t>(pointers.size());
    uint32_t frame = 0;
    for (const RuntimeAddress anchor : anchors) {
        const auto holds_it = [&] {
            if (anchor == 0) return native.roles[frame] == Role::loop;
            // Where the outermost frame ends is not known.
            return anchor >= pointers[frame] &&
                   (frame + 1 < count ? anchor < pointers[frame + 1] : native.roles[frame] == Role::loop);
        };
        while (frame < count && !holds_it()) ++frame;
        if (frame == count && (native.is_complete || (anchor != 0 && anchor < pointers.back()))) return false;
        frames.push_back(frame);
        frame = std::min(frame + 1, count);
    }
    return true;
}

bool pair_by_count(size_t calls, bool is_cut, const NativeFrames& native, std::vector<uint32_t>& frames) {
    for (uint32_t frame = 0; frame < native.roles.size(); ++frame) {
        if (native.roles[frame] == Role::loop) frames.push_back(frame);
    }
    // The innermost is just beginning or ending, and has no frame of Python's.
    if (!is_cut && frames.size() == calls + 1 && frames.front() == 0) frames.erase(frames.begin());
    if (frames.size() < calls ? native.is_complete : frames.size() > calls && !is_cut) return false;
    frames.resize(calls, static_cast<uint32_t>(native.roles.size()));
    return true;
}

}  // namespace

bool pair_loops(std::span<const RuntimeAddress> anchors, bool is_cut, const NativeFrames& native,
                std::vector<uint32_t>& frames) {
    frames.clear();
    if (anchors.empty() || native.roles.empty()) return anchors.empty();
    return anchors.front() != 0 && native.stack_pointers.size() == native.roles.size()
               ? pair_by_address(anchors, native, frames)
               : pair_by_count(anchors.size(), is_cut, native, frames);
}

}  // namespace sepia::collector::python
