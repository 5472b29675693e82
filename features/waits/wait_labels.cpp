#include "features/waits/wait_labels.h"

#include <fmt/format.h>

#include "arch/system_calls.h"
#include "common/os/files.h"
#include "common/result/waits.h"
#include "common/text/split.h"

namespace sepia::collector::waits {

using namespace result::waits;

// The GIL's mutexes and conditions are the only futexes in CPython's _PyRuntime. Its other locks are on the
// heap.
const char* WaitLabels::kind_of(TaskId task, const char* kind, RuntimeAddress lock) {
    if (lock == 0) return kind;
    const auto [entry, is_new] = is_gil_.try_emplace({lock, task.pid});
    if (is_new) {
        const std::string* name = context_.variable_at(task, lock);
        entry->second = name != nullptr && *name == "_PyRuntime";
    }
    return entry->second ? kGil : kind;
}

void WaitLabels::learn_targets(const WaitRecords& records) {
    for (const std::string& name : records.new_targets) backends_targets_.push_back(target_named(name));
}

result::LabelId WaitLabels::of_target(TargetId target, result::LabelId outer) {
    return context_.timeline().label(kTargetKey, target_names_.at(target - 1), outer);
}

result::LabelId WaitLabels::of_wait(TaskId task, const Cause& cause, result::LabelId outer) {
    const auto& [kind, lock, call, target] = cause;
    const auto [entry, is_new] = waits_.try_emplace({lock, target, call, task.pid, outer, kind});
    result::LabelId& label = entry->second;
    if (!is_new) return label;
    label = context_.timeline().label(kKindKey, kind, outer);
    if (call >= 0) label = context_.timeline().label(kCallKey, arch::name_of_call(call), label);
    if (target != kNoTarget) label = of_target(target, label);
    if (lock == 0) return label;
    if (std::string_view(kind) == kGil) return label = context_.timeline().label(kLockKey, kGil, label);
    const std::string* name = context_.variable_at(task, lock);
    return label = context_.timeline().label(kLockKey, name ? *name : fmt::format("{:#x}", lock), label);
}

result::LabelId WaitLabels::of_waker(const SwitchRecord* wakeup, result::LabelId outer) {
    if (wakeup == nullptr) return context_.timeline().label(kWakerKey, name_waker(wakeup), outer);
    const auto [entry, is_new] = wakers_.try_emplace({wakeup->waker_tid, outer});
    if (is_new) entry->second = context_.timeline().label(kWakerKey, name_waker(wakeup), outer);
    return entry->second;
}

std::string WaitLabels::name_waker(const SwitchRecord* wakeup) {
    if (wakeup == nullptr) return kUnknown;
    if (wakeup->waker_tid == SwitchRecord::kInterrupt) return kInterrupt;
    if (wakeup->waker_tid == SwitchRecord::kStranger) return kStranger;
    const std::string* known = context_.name_if_known({wakeup->waker_pid, wakeup->waker_tid});
    const std::string name =
        known ? *known : os::read_file(fmt::format("/proc/{}/comm", wakeup->waker_tid)).value_or(kStranger);
    return fmt::format("{} (tid {})", text::trim(name), wakeup->waker_tid);
}

}  // namespace sepia::collector::waits
