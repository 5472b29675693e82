// The labels of a wait: its kind, its lock and its waker. They are remembered by number, since there may be a
// wait every few microseconds.
#pragma once

#include <map>
#include <tuple>

#include "collector/ledgers/ledger_context.h"

namespace sepia::collector::waits {

class WaitLabels {
public:
    explicit WaitLabels(LedgerContext& context) : context_(context) {}

    // `lock` may be 0. The first tells the GIL from other locks.
    const char* kind_of(TaskId task, const char* kind, RuntimeAddress lock);
    result::LabelId of_wait(TaskId task, const char* kind, RuntimeAddress lock, result::LabelId outer);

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
    std::map<std::tuple<RuntimeAddress, uint32_t, result::LabelId, const char*>, result::LabelId> waits_;
    std::map<std::pair<uint32_t, result::LabelId>, result::LabelId> wakers_;
};

}  // namespace sepia::collector::waits
