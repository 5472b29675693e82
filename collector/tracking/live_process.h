// What only a running process can tell, through /proc. Each function takes the id of any of its threads,
// since the first one may have exited, and copes with the process being gone.
#pragma once

#include <optional>
#include <string>

#include "collector/records/records.h"
#include "common/os/descriptor.h"

namespace sepia::collector::live {

// The very file that is mapped, even if it was deleted or is in another mount namespace; never a namesake.
// Empty, with `problem` set, where that cannot be had.
os::Descriptor open_mapped_file(uint32_t tid, const MappingRecord& mapping, std::string& problem);

// Its path, without the kernel's " (deleted)".
std::string mapped_path(const MappingRecord& mapping);

// Empty where it cannot be read.
std::string read_memory(uint32_t tid, RuntimeAddress start, size_t size);

// The kernel's copy of a stack ends at the first page that was never touched, as in a large and mostly unused
// buffer. Reading such pages maps the shared zero page there, so later copies get past them.
void make_stack_copyable(uint32_t tid, RuntimeAddress start, RuntimeAddress end);

// Identifies its view of the file system; empty where that is our own, or unknown.
std::string foreign_root_key(uint32_t tid);
os::Descriptor open_root(uint32_t tid);
bool shares_our_mounts(uint32_t tid);

// The pid that it knows itself by.
std::optional<uint32_t> innermost_pid(uint32_t tid);

std::optional<uid_t> owner(uint32_t tid);

// Executable or not, in order of address.
std::vector<MappingRecord> mappings(uint32_t tid);

std::string cgroup(uint32_t tid);

// Records that would have led to its present threads and mappings; none where it is gone.
std::vector<TaskRecord> describe_process(uint32_t pid, Nanoseconds time);

}  // namespace sepia::collector::live
