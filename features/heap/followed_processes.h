// The processes whose shims have said hello: makes the task records that the kernel gives other backends.
#pragma once

#include <map>
#include <unordered_map>

#include "collector/records/records.h"
#include "features/heap/resident.h"
#include "runtime/transport/layout.h"

namespace sepia::collector::heap {

// Up to the first zero.
std::string name_in(std::span<const std::byte> payload);

// Belongs to the draining thread.
class FollowedProcesses {
public:
    // False for a record that is to be passed over.
    bool see(const SepiaRecord& record, std::span<const std::byte> payload, RecordBatch& batch);

    // Among those that said that they were exiting, or among all.
    std::vector<uint32_t> find_ended(bool among_all) const;
    // Each ends just after its last record, but not before `earliest`.
    void end(const std::vector<uint32_t>& pids, Nanoseconds earliest, RecordBatch& batch);
    void end_threads(Nanoseconds now, RecordBatch& batch);

    // Of each process's shared memory, the first `own_bytes` may be the channel's, and do not count.
    features::Resident resident_size(uint64_t own_bytes) const;

private:
    struct Process {
        uint64_t birth = 0;
        Nanoseconds last_record = 0;
        bool is_exiting = false;
        std::unordered_map<uint32_t, std::string> threads;  // With their names.
        std::map<RuntimeAddress, MappingRecord> code;       // By its end.
    };

    bool greet(const SepiaRecord& record, std::span<const std::byte> payload, RecordBatch& batch);
    static void add_code(const SepiaRecord& record, std::string_view maps, Process& process,
                         RecordBatch& batch);

    std::unordered_map<uint32_t, Process> processes_;
    Nanoseconds next_look_at_threads_ = 0;
};

}  // namespace sepia::collector::heap
