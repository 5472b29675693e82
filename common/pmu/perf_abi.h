// <linux/perf_event.h>, with what it has gained since Linux 4.18. These are used whatever the headers' age:
// the kernel that runs Sepia, or that made a recording, may be newer.
#pragma once

#include <linux/perf_event.h>
#include <linux/version.h>

#include <cstdint>

namespace sepia::perf_abi {

// perf_event_attr
inline constexpr uint64_t kSampleAux = 1 << 20;
inline constexpr uint64_t kSampleCgroup = 1 << 21;
inline constexpr uint64_t kSampleDataPageSize = 1 << 22;
inline constexpr uint64_t kSampleCodePageSize = 1 << 23;
inline constexpr uint64_t kSampleWeightStruct = 1 << 24;
inline constexpr uint64_t kFormatLost = 1 << 4;
inline constexpr uint64_t kBranchHardwareIndex = 1 << 17;
inline constexpr uint64_t kBranchCounters = 1 << 19;

// On a hybrid CPU, a generic event's config also names its PMU.
inline constexpr unsigned kPmuTypeShift = 32;
inline constexpr uint64_t kHardwareEventMask = 0xffffffff;

// Records
inline constexpr uint32_t kRecordKernelSymbol = 17;
inline constexpr uint32_t kRecordCgroup = 19;
inline constexpr uint32_t kRecordDeferredChain = 22;
inline constexpr uint16_t kMiscForkExec = 1 << 13;
inline constexpr uint16_t kMiscMappingBuildId = 1 << 14;
inline constexpr uint16_t kKernelSymbolOfBpf = 1;
inline constexpr uint16_t kKernelSymbolRemoved = 1 << 0;
inline constexpr auto kContextUserDeferred = static_cast<uint64_t>(-640);

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 0, 0)
static_assert(kSampleAux == PERF_SAMPLE_AUX && kSampleCgroup == PERF_SAMPLE_CGROUP);
static_assert(kSampleDataPageSize == PERF_SAMPLE_DATA_PAGE_SIZE);
static_assert(kSampleCodePageSize == PERF_SAMPLE_CODE_PAGE_SIZE);
static_assert(kSampleWeightStruct == PERF_SAMPLE_WEIGHT_STRUCT && kFormatLost == PERF_FORMAT_LOST);
static_assert(kBranchHardwareIndex == PERF_SAMPLE_BRANCH_HW_INDEX);
static_assert(kPmuTypeShift == PERF_PMU_TYPE_SHIFT && kHardwareEventMask == PERF_HW_EVENT_MASK);
static_assert(kRecordKernelSymbol == PERF_RECORD_KSYMBOL && kRecordCgroup == PERF_RECORD_CGROUP);
static_assert(kMiscForkExec == PERF_RECORD_MISC_FORK_EXEC);
static_assert(kMiscMappingBuildId == PERF_RECORD_MISC_MMAP_BUILD_ID);
static_assert(kKernelSymbolOfBpf == PERF_RECORD_KSYMBOL_TYPE_BPF);
static_assert(kKernelSymbolRemoved == PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
#endif
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 8, 0)
static_assert(kBranchCounters == PERF_SAMPLE_BRANCH_COUNTERS);
#endif

}  // namespace sepia::perf_abi
