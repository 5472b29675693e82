#include "collector/backends/perf/attributes.h"

#include <sys/syscall.h>

#include <cerrno>

#include "arch/perf_registers.h"
#include "collector/backends/perf/decoder.h"
#include "collector/backends/perf/refusals.h"
#include "common/os/error.h"
#include "common/pmu/perf_abi.h"

namespace sepia::collector::perf {
namespace {

constexpr uint64_t kIbsSoftwareFilter = 1;  // "swfilt", in config2. Linux knows it from 6.14 on.

perf_event_attr shared_attributes() {
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.disabled = 1;
    attributes.use_clockid = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    attributes.sample_id_all = 1;
    attributes.sample_type = kFieldsOfEveryRecord;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                             PERF_FORMAT_ID | perf_abi::kFormatLost;
    attributes.watermark = 1;
    return attributes;
}

}  // namespace

perf_event_attr event_attributes(const PlannedEvent& planned, result::StackMode stacks, uint32_t stack_copy) {
    const pmu::Event& event = planned.event;
    perf_event_attr attributes = shared_attributes();
    attributes.type = event.perf_type;
    attributes.config = event.perf_config;
    attributes.config1 = event.perf_config1;
    attributes.config2 = event.perf_config2;
    attributes.exclude_user = event.user ? 0 : 1;
    attributes.exclude_kernel = event.kernel ? 0 : 1;
    if (is_ibs(event) && !(event.user && event.kernel)) attributes.config2 |= kIbsSoftwareFilter;
    attributes.precise_ip = event.precise;
    if (!planned.is_sampled()) return attributes;

    attributes.sample_type |= PERF_SAMPLE_IP;
    if (planned.samples_memory)
        attributes.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
    if (planned.records_branches) {
        attributes.sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attributes.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | (event.user ? PERF_SAMPLE_BRANCH_USER : 0) |
                                        (event.kernel ? PERF_SAMPLE_BRANCH_KERNEL : 0);
    }
    if (planned.period != 0) {
        // Without PERF_SAMPLE_PERIOD: with it, a software event ignores its period and samples every time.
        attributes.sample_period = planned.period;
    } else {
        attributes.freq = 1;
        attributes.sample_freq = planned.frequency;
        attributes.sample_type |= PERF_SAMPLE_PERIOD;
    }
    if (stacks == result::StackMode::none) return attributes;

    attributes.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    // Only the chain leads off Go's system stack. An event that samples each occurrence is spared its cost.
    attributes.exclude_callchain_user = stacks == result::StackMode::full && planned.period == 1 ? 1 : 0;
    attributes.exclude_callchain_kernel = attributes.exclude_kernel;  // Or recent kernels deny the event.
    attributes.sample_regs_user = arch::kSampledRegisters;
    attributes.sample_stack_user = stack_copy;
    return attributes;
}

perf_event_attr idle_attributes() {
    perf_event_attr attributes = shared_attributes();
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_DUMMY;
    attributes.exclude_kernel = 1;
    return attributes;
}

perf_event_attr task_attributes() {
    perf_event_attr attributes = idle_attributes();
    attributes.mmap = 1;
    attributes.mmap2 = 1;
    attributes.comm = 1;
    attributes.comm_exec = 1;
    attributes.task = 1;
    return attributes;
}

os::Descriptor open_event(perf_event_attr& attributes, pid_t pid, int cpu, int leader, unsigned long flags) {
    const auto attempt = [&] {
        return static_cast<int>(
            ::syscall(SYS_perf_event_open, &attributes, pid, cpu, leader, flags | PERF_FLAG_FD_CLOEXEC));
    };
    int event = attempt();
    if (event < 0 && errno == EINVAL && (attributes.read_format & perf_abi::kFormatLost) != 0) {
        attributes.read_format &= ~perf_abi::kFormatLost;
        event = attempt();
    }
    return os::Descriptor(event);
}

Reading read_event(const os::Descriptor& event) {
    Reading reading;
    if (::read(event.get(), &reading, sizeof reading) < 0) throw_errno("cannot read a perf event");
    return reading;
}

}  // namespace sepia::collector::perf
