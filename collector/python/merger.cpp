#include "collector/python/merger.h"

#include "collector/python/programs.h"
#include "common/os/error.h"
#include "common/result/limits.h"

namespace sepia::collector::python {
namespace {

Items items_in(const std::string& bytes) {
    return std::as_bytes(std::span(bytes));
}

bool is_in_python(const Mapping& mapping) {
    return belongs_to_python(mapping.module->source().path);
}

}  // namespace

LiveReader& Merger::reader() {
    if (!reader_) reader_ = std::make_unique<LiveReader>();
    return *reader_;
}

void Merger::begin_batch(const RecordBatch& batch) {
    code_.advance_to(batch.horizon);
    sought_in_vain_.clear();
    has_python_.clear();
    for (const SampleRecord& sample : batch.samples) {
        if (sample.stacks != nullptr && !sample.stacks->user.python.empty())
            code_.learn(sample.stacks->user.python);
    }
    for (const SwitchRecord& record : batch.waits.switches) {
        if (record.place != nullptr && !record.place->user.python.empty())
            code_.learn(record.place->user.python);
    }
    for (const WaitSnapshot& snapshot : batch.waits.snapshots) code_.learn(items_in(snapshot.python));
}

void Merger::meet(const TrackedThread& thread) {
    if (is_live_ && std::ranges::any_of(thread.process->code.mappings(), is_in_python))
        reader().finds_interpreter(thread.process->pid, thread.tid);
}

// A process that is gone is given the benefit of the doubt.
void Merger::look_for_python(const TrackedThread& thread, const CallStack& stack) {
    TrackedProcess& process = *thread.process;
    const Mapping* last = nullptr;
    const bool runs_python = std::ranges::any_of(stack.user_or_leaf(), [&](RuntimeAddress address) {
        if (last != nullptr && last->holds(address)) return false;
        last = process.code.find(address);
        return last != nullptr && is_in_python(*last);
    });
    if (!runs_python) return;
    const auto [found, is_new] = has_python_.try_emplace(process.pid);
    if (is_new) found->second = reader().finds_interpreter(process.pid, thread.tid) || !reader().could_read();
    (found->second ? shortfalls_.not_walked : shortfalls_.not_found) += kOneIn;
}

// Its description may have been lost with a sample, or its text been out of a BPF program's reach.
const Code* Merger::code_of(const TrackedThread& thread, const WantedCode& wanted) {
    if (const Code* code = code_.find(wanted.id)) return code;
    if (!is_live_ || !sought_in_vain_.insert(wanted.id).second) return nullptr;
    code_.learn(items_in(reader().describe(thread.process->pid, thread.tid, wanted)));
    return code_.find(wanted.id);
}

bool Merger::read_loops(const TrackedThread& thread, Items items, const SepiaPythonItem& start) {
    places_of_walk_.clear();
    loops_.clear();
    anchors_.clear();
    bool has_ended = false;
    bool is_open = false;
    bool is_named = true;
    size_t loops_with_frames = 0;
    const auto close_loop = [&](RuntimeAddress anchor) {
        loops_.push_back({places_of_walk_.size(), std::exchange(is_named, true)});
        anchors_.push_back(anchor);
        if (std::exchange(is_open, false)) loops_with_frames = loops_.size();
    };
    for_each_item(items, [&](const SepiaPythonItem& item, std::string_view) {
        if (item.kind == SEPIA_PYTHON_LOOP) close_loop(item.address);
        if (item.kind == SEPIA_PYTHON_FALSE_START && loops_.empty()) {
            places_of_walk_.clear();
            is_open = false;
            is_named = true;
        }
        if (item.kind == SEPIA_PYTHON_END) {
            has_ended = true;
            is_cut_ = item.number != 0;
        }
        if (item.kind != SEPIA_PYTHON_FRAME) return;
        is_open = true;
        const Code* code = code_of(thread, {item.id, item.address, start.id});
        is_named &= code != nullptr;
        if (code != nullptr && code->function)
            places_of_walk_.push_back(places_.place(*code->function, code->lines.line_at(item.number)));
    });
    if (!has_ended || (is_open && !is_cut_)) return false;
    if (is_cut_) {
        if (is_open) close_loop(0);
        if (loops_with_frames == 0) return false;
        places_of_walk_.push_back(places_.place(places_.function({.name = "[more Python frames]"}), 0));
        ++loops_[loops_with_frames - 1].end;
    }
    // From 3.15, each thread has an outermost frame that looks like a loop's, and is not.
    loops_.resize(loops_with_frames);
    anchors_.resize(loops_with_frames);
    return true;
}

const InterpreterCode& Merger::study(const SharedModule& module) {
    if (const auto known = interpreters_.find(module); known != interpreters_.end()) return known->second;
    std::erase_if(interpreters_, [](const auto& entry) { return entry.first.expired(); });
    InterpreterCode& code = interpreters_[module];
    try {
        if (module->rules() != nullptr) code = InterpreterCode(elf::ElfFile(module->source().image));
    } catch (const Error&) {
        // The module's own problem is reported with its names.
    }
    return code;
}

// The interpreter's code is the last before its data.
void Merger::find_roles(AddressSpace& code, RuntimeAddress runtime, std::span<const RuntimeAddress> frames) {
    roles_.assign(frames.size(), Role::other);
    is_interpreters_.assign(frames.size(), true);
    const auto after = std::ranges::upper_bound(code.mappings(), runtime, {}, &Mapping::start);
    if (after == code.mappings().begin()) return;
    const SharedModule& module = std::prev(after)->module;
    const InterpreterCode& interpreter = study(module);
    for (size_t frame = 0; frame < frames.size() && interpreter.has_loop(); ++frame) {
        const Mapping* mapping = code.find(frames[frame]);
        is_interpreters_[frame] = mapping != nullptr && mapping->module == module;
        if (is_interpreters_[frame])
            roles_[frame] = interpreter.role_at(FileOffset{mapping->offset_of(frames[frame])});
    }
}

void Merger::add_frames(size_t loop) {
    constexpr uint32_t kMostReplaced = result::kMostReplacedFrames;
    uint32_t first = frames_of_loops_[loop];
    uint32_t end = std::min<uint32_t>(first + 1, roles_.size());
    if (first != 0 && first < roles_.size() && roles_[first - 1] == Role::instruction) --first;
    while (end < roles_.size() && end - first < kMostReplaced && roles_[end] == Role::glue &&
           (loop + 1 == loops_.size() || end < frames_of_loops_[loop + 1]))
        ++end;
    for (size_t index = loop == 0 ? 0 : loops_[loop - 1].end; index < loops_[loop].end; ++index)
        merged_.push_back({places_of_walk_[index], first, end - first});
}

std::span<const ScriptFrame> Merger::merge(const TrackedThread& thread, Items items, const CallStack& stack,
                                           std::span<const RuntimeAddress> stack_pointers) {
    SepiaPythonItem start{};
    if (items.size() < sizeof start || stack.user.empty()) return {};
    std::memcpy(&start, items.data(), sizeof start);
    if (start.number == 0) {
        ++shortfalls_.of_unknown_version;
        return {};
    }
    find_roles(thread.process->code, start.address, stack.user);
    const NativeFrames native{roles_, stack_pointers, stack.root == result::StackRoot::complete};
    const auto is_elsewhere = [this](uint32_t frame) {
        return frame < roles_.size() && !is_interpreters_[frame];
    };
    if (!read_loops(thread, items, start) || !pair_loops(anchors_, is_cut_, native, frames_of_loops_) ||
        std::ranges::any_of(frames_of_loops_, is_elsewhere)) {
        ++shortfalls_.unfit;
        return {};
    }
    merged_.clear();
    // A loop with a frame that has no name stays as the CPU saw it.
    for (size_t loop = 0; loop < loops_.size(); ++loop) {
        if (loops_[loop].is_named) add_frames(loop);
    }
    const bool shows_a_loop = std::ranges::find(roles_, Role::loop) != roles_.end();
    if (!merged_.empty() || shows_a_loop) ++(merged_.empty() ? shortfalls_.unfit : shortfalls_.merged);
    return merged_;
}

}  // namespace sepia::collector::python
