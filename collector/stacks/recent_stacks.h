// The stack that a thread had at its last sample. The next one mostly shares its outer frames, which then
// need no look-up.
#pragma once

#include <span>
#include <vector>

#include "common/elf/addresses.h"
#include "common/result/ids.h"

namespace sepia::collector {

class RecentStacks {
public:
    // Whenever an address may come to mean something else.
    void forget() { ++generation_; }

    // The id of `frames`, innermost first, above `root`. `add(stack, address)` gives that of one more call.
    template <class Add>
    result::StackId intern(uint32_t tid, result::StackId root, std::span<const RuntimeAddress> frames,
                           Add add) {
        Recent& recent = by_thread_[tid % by_thread_.size()];
        if (recent.generation != generation_ || recent.tid != tid || recent.root != root)
            recent.calls.clear();
        recent.generation = generation_;
        recent.tid = tid;
        recent.root = root;

        std::vector<Call>& calls = recent.calls;
        auto frame = frames.rbegin();
        size_t shared = 0;
        for (; frame != frames.rend() && shared < calls.size() && calls[shared].address == *frame; ++frame)
            ++shared;
        calls.resize(shared);
        result::StackId stack = calls.empty() ? root : calls.back().stack;
        for (; frame != frames.rend(); ++frame) calls.push_back({*frame, stack = add(stack, *frame)});
        return stack;
    }

    // The location of a sampled instruction, which `locate()` gives unless it was sampled lately.
    template <class Locate>
    result::LocationId leaf(uint32_t tid, RuntimeAddress address, Locate locate) {
        Leaf& known = leaves_[address % kLeaves];
        if (known.address != address || known.generation != generation_ || known.tid != tid) [[unlikely]]
            known = {address, generation_, tid, locate()};
        return known.location;
    }

private:
    static constexpr size_t kLeaves = 512;

    struct Leaf {
        RuntimeAddress address = 0;
        uint64_t generation = 0;
        uint32_t tid = 0;
        result::LocationId location = 0;
    };
    struct Call {
        RuntimeAddress address = 0;
        result::StackId stack = 0;
    };
    struct Recent {
        uint64_t generation = 0;
        uint32_t tid = 0;
        result::StackId root = 0;
        std::vector<Call> calls;  // Outermost first.
    };

    std::vector<Recent> by_thread_ = std::vector<Recent>(256);
    std::vector<Leaf> leaves_ = std::vector<Leaf>(kLeaves);
    uint64_t generation_ = 1;
};

}  // namespace sepia::collector
