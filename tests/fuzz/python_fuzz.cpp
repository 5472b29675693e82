// The input is the memory of a process with Python in it. It is walked, and both what the walk writes and the
// input itself are merged with a native stack, as a target's own items would be.
#include <cstring>

#include "collector/python/merger.h"
#include "tests/fuzz/fuzzing.h"

using namespace sepia;
using namespace sepia::collector;

namespace {

constexpr RuntimeAddress kStart = 0x10000;  // These two are as in seeds.py.
constexpr RuntimeAddress kThread = 0x7000;

class Memory final : public python::Subject {
public:
    explicit Memory(std::string_view bytes) : bytes_(bytes) {
        image = 1;
        program_headers = kStart;
    }

    bool read(void* to, RuntimeAddress address, size_t bytes) override {
        const uint64_t offset = address - kStart;
        if (offset > bytes_.size() || bytes > bytes_.size() - offset) return false;
        if (bytes != 0) std::memcpy(to, bytes_.data() + offset, bytes);
        return true;
    }

    bool is_thread(RuntimeAddress pthread) override { return pthread == kThread; }

private:
    std::string_view bytes_;
};

void merge(std::string_view bytes) {
    const python::Items items = std::as_bytes(std::span(bytes));
    ScriptPlaces places;
    python::Merger merger(places, false);
    RecordBatch batch;
    batch.samples.push_back({.stacks = batch.new_stacks()});
    batch.samples.back().stacks->user.python = items;
    merger.begin_batch(batch);

    const TrackedThread thread{.process = std::make_shared<TrackedProcess>()};
    const RuntimeAddress frames[] = {0x100, 0x200, 0x300};
    const RuntimeAddress stack_pointers[] = {kStart, kStart + 0x600, kStart + 0x1000};
    for (const auto root : {result::StackRoot::complete, result::StackRoot::copy_too_short}) {
        uint32_t last = 0;
        for (const ScriptFrame& frame :
             merger.merge(thread, items, {.root = root, .user = frames}, stack_pointers)) {
            fuzz::require(frame.runs_in >= std::exchange(last, frame.runs_in), "the frames lead outwards");
            fuzz::require(frame.runs_in + frame.replaces <= std::size(frames),
                          "they replace frames that exist");
            fuzz::require(!places[frame.place]->function->name.empty(), "each has a name");
        }
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    Memory memory(fuzz::as_text(data, size));
    python::Walker walker;
    const std::string items = walker.frames(memory);
    fuzz::require(items.size() <= SEPIA_PYTHON_MOST_BYTES && items.size() % 8 == 0,
                  "a walk keeps to its room");
    merge(items);
    merge(walker.frames(memory));  // With what it has remembered.
    merge(fuzz::as_text(data, size));

    python::WantedCode last;
    python::for_each_item(std::as_bytes(std::span(items)),
                          [&](const SepiaPythonItem& item, std::string_view) {
                              if (item.kind == SEPIA_PYTHON_FRAME)
                                  last = {item.id, item.address, memory.image};
                          });
    merge(walker.describe(memory, last));
    return 0;
}
