// The labels of a wait: its kind, its system call, its lock or file, and its waker. They are remembered by
// number, since there may be a wait every few microseconds.
#pragma once

#include <map>
#include <tuple>

#include "collector/ledgers/ledger_context.h"
#include "collector/records/target_names.h"

namespace sepia::collector::waits {

// What a thread waits for.
struct Cause {
    const char* kind = "";
    RuntimeAddress lock = 0;
    int64_t call = -1;
    TargetId target = kNoTarget;  // As WaitLabels numbers them.
};

class WaitLabels {
public:
    explicit WaitLabels(LedgerContext& context) : context_(context) {}

    // `lock` may be 0. The first tells the GIL from other locks.
    const char* kind_of(TaskId task, const char* kind, RuntimeAddress lock);
    result::LabelId of_wait(TaskId task, const Cause& cause, result::LabelId outer);
    result::LabelId of_target(TargetId target, result::LabelId outer);

    // Names come from snapshots, and from a backend that has its own numbers for them.
    TargetId target_named(const std::string& name) { return target_ids_.id_of(name, target_names_); }
    void learn_targets(const WaitRecords& records);
    TargetId target_numbered(TargetId backends) const { return backends_targets_.at(backends); }

    // `wakeup` may be null.
    result::LabelId of_waker(const SwitchRecord* wakeup, result::LabelId outer);
    std::string name_waker(const SwitchRecord* wakeup);

    void forget() {
        is_gil_.clear();
        waits_.clear();
        wakers_.clear();
    }

private:
    LedgerContext& context_;
    std::map<std::pair<RuntimeAddress, uint32_t>, bool> is_gil_;
    std::map<std::tuple<RuntimeAddress, TargetId, int64_t, uint32_t, result::LabelId, const char*>,
             result::LabelId>
        waits_;
    std::map<std::pair<uint32_t, result::LabelId>, result::LabelId> wakers_;
    TargetNames target_ids_;
    std::vector<std::string> target_names_;
    std::vector<TargetId> backends_targets_{kNoTarget};
};

}  // namespace sepia::collector::waits
