#include "collector/python/walker.h"

#include <array>

#include "runtime/python/walker.h"

namespace sepia::collector::python {

struct Walker::Host {
    SepiaPythonWalk walk{};
    Subject* subject = nullptr;
    size_t filled = 0;
    std::array<SepiaPythonProcess, 256> images{};
    std::array<__u64, 2048> marks{};
    std::array<__u64, 512> hints{};
    alignas(SepiaPythonItem) char items[SEPIA_PYTHON_MOST_BYTES + SEPIA_PYTHON_ITEM_BYTES(0)] = {};

    static Host& of(const SepiaPythonWalk* walk) { return *reinterpret_cast<Host*>(walk->host); }

    void begin(Subject& given) {
        subject = &given;
        filled = 0;
        walk.host = reinterpret_cast<uintptr_t>(this);
        walk.image = given.image;
        walk.now = given.now;
        walk.room = SEPIA_PYTHON_MOST_BYTES;
        walk.step = PYTHON_RECALL;
    }

    // False where the walk ends first.
    bool run_to(SepiaPythonStep wanted) {
        for (int steps = 0; steps < PYTHON_MOST_STEPS && walk.step != PYTHON_DONE && walk.step != wanted;
             ++steps)
            walk.step = python_next_step(&walk);
        return walk.step == wanted;
    }
};

Walker::Walker() : host_(std::make_unique<Host>()) {}

Walker::~Walker() = default;

std::string Walker::frames(Subject& subject) {
    host_->begin(subject);
    host_->run_to(PYTHON_DONE);
    return {host_->items, host_->filled};
}

bool Walker::finds_interpreter(Subject& subject) {
    // Each walk searches only so many objects.
    constexpr int kMostWalks = 64;
    host_->begin(subject);
    *python_place_of_image(&host_->walk) = {};
    for (int walks = 0; walks < kMostWalks; ++walks, host_->begin(subject)) {
        if (host_->run_to(PYTHON_FOUND)) return true;
        if (host_->walk.objects <= PYTHON_OBJECTS_IN_A_WALK) break;
    }
    return false;
}

std::string Walker::describe(Subject& subject, const WantedCode& code) {
    SepiaPythonWalk& walk = host_->walk;
    host_->begin(subject);
    if ((!host_->run_to(PYTHON_FOUND) && !finds_interpreter(subject)) || walk.process.is.version == 0)
        return {};
    walk.image = code.seed;
    walk.code = code.address;
    if (python_read_code(&walk) == PYTHON_DONE || (walk.id != code.id && walk.header_id != code.id))
        return {};
    python_say(&walk, SEPIA_PYTHON_START, walk.process.is.version, code.seed, walk.process.is.runtime);
    walk.id = code.id;
    walk.count = 0;
    walk.step = PYTHON_OPEN_TEXT;
    while (walk.step != PYTHON_LEAVE_FRAME) walk.step = python_take_step(&walk);
    return {host_->items, host_->filled};
}

}  // namespace sepia::collector::python

using PythonHost = sepia::collector::python::Walker::Host;

PYTHON_INLINE int python_read(SepiaPythonWalk* walk, void* to, __u64 address, __u64 bytes) {
    return PythonHost::of(walk).subject->read(to, address, bytes) ? 1 : 0;
}

PYTHON_INLINE __u64 python_program_headers(SepiaPythonWalk* walk) {
    return PythonHost::of(walk).subject->program_headers;
}

PYTHON_INLINE int python_is_sampled_thread(SepiaPythonWalk* walk, __u64 pthread) {
    return PythonHost::of(walk).subject->is_thread(pthread) ? 1 : 0;
}

PYTHON_INLINE SepiaPythonProcess* python_place_of_image(SepiaPythonWalk* walk) {
    auto& images = PythonHost::of(walk).images;
    return &images[walk->image % images.size()];
}

PYTHON_INLINE __u64* python_place_of_id(SepiaPythonWalk* walk) {
    auto& marks = PythonHost::of(walk).marks;
    return &marks[walk->id % marks.size()];
}

PYTHON_INLINE __u64* python_place_of_thread(SepiaPythonWalk* walk) {
    PythonHost& host = PythonHost::of(walk);
    return &host.hints[host.subject->tid % host.hints.size()];
}

PYTHON_INLINE SepiaPythonItem* python_next_item(SepiaPythonWalk* walk, __u64 /*bytes*/) {
    PythonHost& host = PythonHost::of(walk);
    return reinterpret_cast<SepiaPythonItem*>(host.items + host.filled);
}

PYTHON_INLINE void python_keep_item(SepiaPythonWalk* walk, __u64 bytes) {
    PythonHost::of(walk).filled += bytes;
}
