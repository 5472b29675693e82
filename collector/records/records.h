// What every backend yields. Nothing after the backends knows which one ran.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "collector/records/process_records.h"
#include "collector/records/wait_records.h"
#include "collector/unwind/user_state.h"
#include "common/os/clock.h"
#include "common/result/energy.h"
#include "common/result/traits.h"
#include "common/text/note.h"

namespace sepia::collector {

namespace pt {
struct Trace;
}

// How a user chain that comes without registers was found.
enum class ChainOrigin : uint8_t {
    frame_pointers,
    branches,  // The CPU's own record of calls.
    left_out,  // The sample may have had a user side, which was not recorded.
};

// The stacks of a sample, as addresses, as registers and bytes, or both. It lives in its batch.
struct SampleStacks {
    std::span<const RuntimeAddress> kernel_chain;  // The sampled address, then return addresses.
    std::span<const RuntimeAddress> user_chain;    // Likewise, found by following frame pointers.
    bool has_user_state = false;                   // False where there is no user side, or just the chain.
    ChainOrigin chain_origin = ChainOrigin::frame_pointers;
    unwind::UserState user;
};

struct SampleLabel {
    std::string_view key;
    std::string_view value;
};

enum class Prediction : uint8_t { unknown, right, wrong };

// A branch that was taken, from the CPU's record of the last few. An end that may not be shown is 0.
struct BranchRecord {
    RuntimeAddress from = 0;
    RuntimeAddress to = 0;
    uint16_t cycles = 0;  // Since the branch before it; 0 where the CPU does not say.
    Prediction prediction = Prediction::unknown;
    // Other branches may have been taken since the one before it in the record: a filter left them out, say.
    bool follows_gap = false;
};

// What few samples have. It lives in its batch, as does the labels' text.
struct SampleDetails {
    std::span<const SampleLabel> labels;
    std::span<const BranchRecord> branches;  // The latest first.
    // Of a memory access; else 0.
    uint32_t latency = 0;
    RuntimeAddress data_address = 0;
    uint64_t data_source = 0;
};

struct SampleRecord {
    Nanoseconds time = 0;
    uint64_t period = 0;
    RuntimeAddress address = 0;
    SampleStacks* stacks = nullptr;  // Null under --stacks none.
    SampleDetails* details = nullptr;
    uint32_t pid = 0;
    uint32_t tid = 0;
    uint32_t cpu_time = 0;  // In which the period was counted, where the backend measures that; else 0.
    uint32_t cpu = 0;
    uint16_t event = 0;  // An index into the events of the backend's Setup.
    bool in_kernel = false;
};

// Executable memory. It replaces whatever was mapped there.
struct MappingRecord {
    RuntimeAddress start = 0;
    uint64_t length = 0;
    FileOffset offset{};
    uint64_t device = 0;      // As makedev gives it.
    uint64_t inode = 0;       // 0 for anonymous memory.
    uint64_t generation = 0;  // The inode's, or 0 where that is not known.
    std::string path;         // In the target's own root; or "[vdso]"; or anything else for anonymous memory.
    std::string build_id;     // In hex, where a recording gives that in place of the device and inode.
};

// A new thread, or a new process where `parent_pid` differs from the record's pid.
struct ForkRecord {
    uint32_t parent_pid = 0;
    uint32_t parent_tid = 0;
};

// Comes before the new program's mappings.
struct ExecRecord {
    std::string name;
};

struct NameRecord {
    std::string name;
};

// Of one thread.
struct ExitRecord {};

// These two are about the collection, not about a task.
struct PauseRecord {
    bool paused = true;
};

struct MarkRecord {
    std::string name;
};

// What an instrumented target says about itself.
struct AnnotationRecord {
    enum class Kind : uint8_t {
        task_begin,  // On the thread's stack of tasks, at the depth `id`.
        task_end,
        loose_task_begin,  // These three pairs need not nest, and are matched by `id` within the process.
        loose_task_end,
        frame_begin,
        frame_end,
        region_begin,
        region_end,
        thread_name,
        program,         // It has just made contact, and was run as `name`.
        code,            // `size` bytes of JIT code at the address `id`.
        inherited_code,  // From the process `id`, by a fork.
    };
    Kind kind = Kind::task_begin;
    uint32_t size = 0;
    uint64_t id = 0;
    std::string name;
};

// GCC 12 takes the moving of this variant for a read of the alternatives that it does not hold.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
struct TaskRecord {
    Nanoseconds time = 0;
    uint32_t pid = 0;
    uint32_t tid = 0;
    std::variant<MappingRecord, ForkRecord, ExecRecord, NameRecord, ExitRecord, PauseRecord, MarkRecord,
                 AnnotationRecord>
        change;
};
#pragma GCC diagnostic pop

// What one domain of all the host's packages used between two readings.
struct EnergyRecord {
    Nanoseconds from = 0;
    Nanoseconds to = 0;
    uint64_t microjoules = 0;
    result::EnergyDomain domain = result::EnergyDomain::package;
    result::EnergySource source = result::EnergySource::power_pmu;
};

struct Shim;

// What a feature's shim sent, which only its ledger understands. The payload lives in the batch.
struct ShimRecord {
    Nanoseconds time = 0;
    uint32_t pid = 0;
    uint32_t tid = 0;
    uint32_t kind = 0;
    std::span<const std::byte> payload;  // Aligned to 8.
    const Shim* shim = nullptr;          // Null for one that is a backend by itself.
};

struct Losses {
    uint64_t samples = 0;
    uint64_t task_records = 0;
    uint64_t throttles = 0;
    uint64_t shortened_stacks = 0;

    Losses& operator+=(const Losses& more);
};

struct CpuTime {
    Nanoseconds user = 0;
    Nanoseconds system = 0;

    CpuTime operator+(const CpuTime& more) const { return {user + more.user, system + more.system}; }

    // Never below zero: a process that vanishes unreaped takes its time out of the accounts.
    CpuTime since(const CpuTime& earlier) const {
        return {user - std::min(user, earlier.user), system - std::min(system, earlier.system)};
    }
};

struct PartEnd {
    CpuTime target_time;  // While it was being collected.
    bool is_last = true;  // Or else another part begins at the horizon.
};

// Records from any number of CPUs, in any order, with the memory that they point into.
class RecordBatch {
public:
    std::vector<SampleRecord> samples;
    std::vector<TaskRecord> tasks;
    WaitRecords waits;
    ProcessRecords processes;
    std::vector<EnergyRecord> energy;
    std::vector<ShimRecord> shim_records;        // Each shim's in order of time.
    std::shared_ptr<pt::Trace> processor_trace;  // All of it, in the last batch.
    Losses losses;
    Notes notes;
    result::Traits traits;            // Those that the run has turned out to have.
    std::optional<PartEnd> part_end;  // In the last batch of a part.
    Nanoseconds horizon = 0;  // No later batch holds anything that a record up to this time depends on.

    SampleStacks* new_stacks();
    SampleDetails* new_details();
    std::span<BranchRecord> new_branches(size_t count);
    BlockedAt* new_blocked_at();
    std::span<std::byte> new_bytes(size_t size) { return {allocate(size), size}; }
    std::span<const SampleLabel> copy(std::span<const SampleLabel> labels);
    std::span<const std::byte> copy(std::span<const std::byte> bytes);
    std::span<const RuntimeAddress> copy(std::span<const RuntimeAddress> addresses);

    // Copies no more of a stack than `stack_limit` allows, and counts those that it cuts.
    void copy_stack(std::span<const std::byte> bytes, unwind::UserState& into);
    size_t stack_limit = SIZE_MAX;

    // Samples and energy, to which a further drain can simply add.
    bool has_only_readings() const;

    size_t filled_bytes() const;
    size_t memory() const;
    void sort_by_time();

    // Counts them as lost, and frees their memory. Switches stay, without their stacks.
    void drop_samples();

    // Keeps some memory for the next use.
    void clear();

private:
    std::byte* allocate(size_t size);

    struct Block {
        std::unique_ptr<std::byte[]> bytes;
        size_t size = 0;
    };
    std::vector<Block> blocks_;
    size_t block_ = 0;   // The one being filled,
    size_t filled_ = 0;  // and how far.
};

}  // namespace sepia::collector
