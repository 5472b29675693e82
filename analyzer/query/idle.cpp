#include "analyzer/query/idle.h"

#include <algorithm>

#include "analyzer/query/system_code.h"
#include "common/result/latency.h"
#include "common/result/waits.h"

namespace sepia::analyzer {
namespace {

enum IdleSign : uint16_t {
    // Of the stack.
    kOnCondition = 1 << 0,
    kForLock = 1 << 1,  // One that is built on a condition, or the condition's own mutex.
    // Of the labels. Where those name no system call, the C library's function gives the first three.
    kForEvents = 1 << 2,
    kForSignal = 1 << 3,
    kPolls = 1 << 4,
    kHasCall = 1 << 5,
    kOnFutex = 1 << 6,
    kOnDescriptors = 1 << 7,
    kHasTarget = 1 << 8,
    kForOthersEnd = 1 << 9,
    kInTask = 1 << 10,
    // Of the stack again. A worker of Python's ThreadPoolExecutor awaits its jobs on a plain lock.
    kInPool = 1 << 11,
    kInPoolsJob = 1 << 12,
};
constexpr uint16_t kSignsOfCall = kForEvents | kForSignal | kPolls;

uint16_t signs_of_call(std::string_view name) {
    const auto is_among = [name](std::initializer_list<std::string_view> calls) {
        return std::ranges::any_of(calls, [name](std::string_view call) {
            return name == call || (name.ends_with(call) && name[name.size() - call.size() - 1] == '_');
        });
    };
    if (is_among({"epoll_wait", "epoll_pwait", "epoll_pwait2", "accept", "accept4", "io_uring_enter"}))
        return kForEvents;
    if (is_among({"pause", "sigsuspend", "sigtimedwait"})) return kForSignal;
    return is_among({"poll", "ppoll", "select", "pselect", "pselect6"}) ? kPolls : 0;
}

uint16_t signs_of_function(const result::Part& part, const result::Function& function) {
    const auto holds = [&function](std::initializer_list<const char*> pieces) {
        return std::ranges::any_of(
            pieces, [&](const char* piece) { return function.name.find(piece) != std::string::npos; });
    };
    if (holds({"mutex_cond_lock", "ObjectMonitor::enter", "ObjectMonitor::Enter", "ReentrantLock.lock",
               "ReadLock.lock", "WriteLock.lock", "StampedLock.", "Semaphore.acquire"}))
        return kForLock;
    if (part.modules[function.module].path.ends_with("concurrent/futures/thread.py"))
        return function.name == "_worker" ? kInPool : kInPoolsJob;
    if (holds({"pthread_cond_wait", "pthread_cond_timedwait", "pthread_cond_clockwait", "Condvar::wait",
               "Condition.wait", "SimpleQueue_get", "mpsc::Receiver", "runtime.notesleep",
               "runtime.notetsleep"}))
        return kOnCondition;
    return is_system_module(part.modules[function.module]) ? signs_of_call(function.name) : 0;
}

uint16_t signs_of_label(const result::Label& label) {
    using namespace result::waits;
    if (label.key == kCallKey) return kHasCall | signs_of_call(label.value);
    // A descriptor of events, such as an eventfd, stands for whatever may come.
    if (label.key == kTargetKey) return label.value.starts_with("anon_inode:") ? 0 : kHasTarget;
    if (label.key == "task") return kInTask;
    if (label.key != kKindKey) return 0;
    if (label.value == kJoin || label.value == kChild) return kForOthersEnd;
    return label.value == kLock ? kOnFutex : label.value == kPipe ? kOnDescriptors : 0;
}

}  // namespace

IdleWaits::IdleWaits(const result::Part& part)
    : part_(part), by_stack_(part.stacks.size()), by_labels_(part.labels.size()) {
    std::vector<uint16_t> by_function;
    by_function.reserve(part.functions.size());
    for (const result::Function& function : part.functions)
        by_function.push_back(signs_of_function(part, function));
    std::vector<uint16_t> by_source(part.source_frames.size());
    for (size_t id = 1; id < by_source.size(); ++id)
        by_source[id] =
            by_function[part.source_frames[id].function] | by_source[part.source_frames[id].inlined_at];
    for (const result::Location& location : part.locations)
        by_location_.push_back(by_function[location.function] | by_source[location.source]);
    for (size_t id = result::kStackRoots; id < by_stack_.size(); ++id)
        by_stack_[id] = by_stack_[part.stacks[id].caller] | by_location_[part.stacks[id].location];
    // The frames that a view leaves out count too.
    auto leaf = by_location_.end() - static_cast<ptrdiff_t>(part.stored_stacks.size());
    for (const auto [callers, location] : part.stored_stacks)
        *leaf++ |= by_location_[location] | by_stack_[callers];
    for (size_t id = 1; id < by_labels_.size(); ++id)
        by_labels_[id] = by_labels_[part.labels[id].outer] | signs_of_label(part.labels[id]);
}

bool IdleWaits::holds(result::StackId callers, result::LocationId leaf, result::LabelId labels) const {
    uint16_t signs = by_stack_[callers] | by_location_[leaf];
    if ((by_labels_[labels] & kHasCall) != 0) signs &= ~kSignsOfCall;
    signs |= by_labels_[labels];
    const auto has = [signs](uint16_t sign) { return (signs & sign) != 0; };
    if (has(kInTask)) return false;
    if (has(kOnFutex)) return (has(kOnCondition) || (has(kInPool) && !has(kInPoolsJob))) && !has(kForLock);
    if (has(kPolls)) return has(kOnDescriptors) && !has(kHasTarget);
    return has(kForEvents | kForSignal | kForOthersEnd);
}

bool IdleWaits::awaits_events(const result::Sample& sample) const {
    return (by_labels_[sample.labels] & kOnDescriptors) != 0;
}

IdleLabels::IdleLabels(const result::Part& stored) : idle_(stored), part_(stored) {
    for (const char* value : {kNotIdle, kIdle}) {
        for (result::LabelId id = 0; id < stored.labels.size(); ++id)
            part_.labels.push_back({result::waits::kIdleKey, value, id});
    }
}

std::span<const result::Sample> IdleLabels::label(std::span<const result::Sample> samples) {
    const auto stored = static_cast<result::LabelId>(part_.labels.size() / 3);
    labelled_.assign(samples.begin(), samples.end());
    for (result::Sample& sample : labelled_) sample.labels += idle_.holds(sample) ? 2 * stored : stored;
    return labelled_;
}

bool has_single_waits(const result::Part& part) {
    return part.feature_chunks.contains(std::string_view(result::Schema<result::Waits>::kChunkKind));
}

}  // namespace sepia::analyzer
