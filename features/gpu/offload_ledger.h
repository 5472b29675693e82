// Joins the OpenCL layer's records of a call, its return and its command's end into one row.
#pragma once

#include <map>
#include <unordered_map>

#include "collector/shims/shim_ledger.h"
#include "common/result/offload.h"
#include "features/gpu/untraced.h"
#include "runtime/opencl/messages.h"

namespace sepia::collector::gpu {

extern const Shim kOpenclShim;

// The collector adds it after the last record, with SepiaOpenclSettings.
inline constexpr uint32_t kLastOpenclRecord = 1000;

class OffloadLedger : public ShimLedger {
public:
    struct Limits {
        uint64_t single_rows = 2'000'000;  // In a part. Later calls are added up.
        uint64_t open_calls = 1'000'000;   // Beyond that, the oldest are no longer waited for.
    };

    explicit OffloadLedger(LedgerContext& context) : OffloadLedger(context, Limits()) {}
    OffloadLedger(LedgerContext& context, Limits limits)
        : ShimLedger(context, kOpenclShim), limits_(limits) {}

    void see_task(const TaskRecord& record, Ending ending) override;
    void forget_ids() override;

private:
    struct OpenCall {
        result::Offload row;
        TaskId task;
        KeptStack stack;  // With no frames where none was sent.
        std::string name;
        uint64_t queue = 0;
        uint32_t part = 0;  // Whose ids the row has.
    };

    struct Process {
        std::map<uint64_t, OpenCall> calls;
        std::map<uint64_t, std::string> devices;                       // By handle.
        std::unordered_map<uint64_t, std::string> device_of_queue;     // By number.
        std::unordered_multimap<uint64_t, uint64_t> bytes_of_mapping;  // By address.
    };

    // All that rows must share to be added up.
    using Likeness = std::tuple<result::ThreadId, result::StackId, result::LocationId, result::LabelId,
                                result::LabelId, result::OffloadKind, result::OffloadEnd, bool>;

    void see(const ShimRecord& record) override;
    void settle(Nanoseconds horizon, bool ends_part) override;

    static void see_queue(const SepiaOpenclQueue& queue, std::string name, Process& process);
    void see_call(const ShimRecord& record, std::span<const std::byte> payload, KeptStack stack);
    void see_return(const ShimRecord& record, const SepiaOpenclReturn& returned);
    void see_done(const ShimRecord& record, const SepiaOpenclDone& done);

    void give_ids(OpenCall& call);
    void close(std::map<uint64_t, OpenCall>::iterator call, Process& process, Nanoseconds time);
    void close_all(uint32_t pid, Nanoseconds time);
    void write(const result::Offload& row);

    Limits limits_;
    Untraced untraced_;
    std::unordered_map<uint32_t, Process> processes_;
    uint64_t open_calls_ = 0;
    uint32_t part_ = 0;
    uint64_t single_rows_ = 0;
    std::map<Likeness, result::Offload> sums_;
    Nanoseconds sums_written_ = 0;
};

}  // namespace sepia::collector::gpu
