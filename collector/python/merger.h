// The stage that names a sample's Python frames, and puts them among its native ones.
#pragma once

#include <map>

#include "collector/python/code_table.h"
#include "collector/python/live_reader.h"
#include "collector/python/pairing.h"
#include "collector/python/shortfalls.h"
#include "collector/stacks/call_stack.h"
#include "collector/tracking/task_table.h"

namespace sepia::collector::python {

// Belongs to the resolving thread.
class Merger {
public:
    // Unless it `is_live`, it never looks into a process, and misses nothing where a sample has no items.
    Merger(ScriptPlaces& places, bool is_live) : places_(places), code_(places), is_live_(is_live) {}

    // Before any of its records, as even one that is left out may describe code.
    void begin_batch(const RecordBatch& batch);

    // The same for items that only a ledger has.
    void learn(Items items) { code_.learn(items); }

    // For a process that was running already.
    void meet(const TrackedThread& thread);

    // `stack_pointers` are those of the stack's frames. What it returns holds until the next call, and is
    // empty where Python's frames are not known for certain.
    std::span<const ScriptFrame> merge(const TrackedThread& thread, Items items, const CallStack& stack,
                                       std::span<const RuntimeAddress> stack_pointers);

    // For a sample with no items.
    void pass_over(const TrackedThread& thread, const CallStack& stack) {
        if (is_live_ && ++passed_over_ % kOneIn == 0) look_for_python(thread, stack);
    }

    // Of the samples since the last call.
    void conclude(Notes& notes) { std::exchange(shortfalls_, {}).explain(notes); }

private:
    static constexpr uint64_t kOneIn = 16;

    // One call of the interpreter's loop, which runs `places_of_walk_` up to `end`.
    struct Loop {
        size_t end = 0;
        bool is_named = true;
    };

    LiveReader& reader();
    const Code* code_of(const TrackedThread& thread, const WantedCode& wanted);
    bool read_loops(const TrackedThread& thread, Items items, const SepiaPythonItem& start);
    const InterpreterCode& study(const SharedModule& module);
    void find_roles(AddressSpace& code, RuntimeAddress runtime, std::span<const RuntimeAddress> frames);
    void add_frames(size_t loop);
    void look_for_python(const TrackedThread& thread, const CallStack& stack);

    ScriptPlaces& places_;
    CodeTable code_;
    bool is_live_;
    std::unique_ptr<LiveReader> reader_;  // Made when it is first needed.
    std::map<std::weak_ptr<CodeModule>, InterpreterCode, std::owner_less<>> interpreters_;
    Shortfalls shortfalls_;
    uint64_t passed_over_ = 0;
    std::unordered_set<uint64_t> sought_in_vain_;    // Ids of code, in this batch.
    std::unordered_map<uint32_t, bool> has_python_;  // By pid, as found in this batch.

    // Of the sample in hand, innermost first.
    std::vector<ScriptPlaceId> places_of_walk_;
    std::vector<Loop> loops_;
    std::vector<RuntimeAddress> anchors_;
    bool is_cut_ = false;
    std::vector<Role> roles_;
    std::vector<bool> is_interpreters_;
    std::vector<uint32_t> frames_of_loops_;
    std::vector<ScriptFrame> merged_;
};

}  // namespace sepia::collector::python
