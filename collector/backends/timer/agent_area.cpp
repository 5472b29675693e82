#include "collector/backends/timer/agent_area.h"

#include <fmt/format.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <random>
#include <utility>

#include "collector/backends/timer/proc_files.h"
#include "common/os/error.h"

namespace sepia::collector::timer {
namespace {

// Twice the longest line of /proc/PID/maps, whose path may be escaped to four times PATH_MAX.
constexpr uint32_t kLeastPayloadBytes = 36 << 10;

struct stat status_of(const char* path) {
    struct stat status {};
    ::stat(path, &status);
    return status;
}

}  // namespace

AgentArea::AgentArea(const Settings& settings)
    : slot_count_(std::min<uint32_t>(settings.slots, SEPIA_WIRE_MOST_SLOTS)),
      slot_bytes_((sizeof(SepiaWireSlot) + std::max(settings.stack_bytes, kLeastPayloadBytes) + 63) & ~63U) {
    const size_t size = sizeof(SepiaWireArea) + size_t{slot_count_} * slot_bytes_;
    const int segment = ::shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600);
    if (segment < 0) throw_errno("there is no System V shared memory for it");
    void* address = ::shmat(segment, nullptr, 0);
    const int error = errno;
    ::shmctl(segment, IPC_RMID, nullptr);  // Linux lets others attach until the last user has gone.
    if (reinterpret_cast<intptr_t>(address) == -1)
        throw Error("its shared memory cannot be attached: " + errno_text(error));

    area_ = static_cast<SepiaWireArea*>(address);
    area_->cookie = std::random_device()();
    area_->version = SEPIA_WIRE_VERSION;
    area_->interval = settings.interval;
    area_->tick = settings.tick;
    area_->pid_namespace = status_of("/proc/self/ns/pid").st_ino;
    area_->proc_device = status_of("/proc/self").st_dev;
    area_->slot_count = slot_count_;
    area_->slot_bytes = slot_bytes_;
    area_->stack_bytes = settings.stack_bytes;
    variable_ = fmt::format(SEPIA_WIRE_VARIABLE "={}:{}", segment, area_->cookie);
}

AgentArea::~AgentArea() {
    set_mode(SEPIA_WIRE_ENDED);
    ::shmdt(area_);
}

void AgentArea::set_mode(SepiaWireMode mode) {
    std::atomic_ref(area_->mode).store(mode);
}

void AgentArea::set_interval(Nanoseconds interval) {
    std::atomic_ref(area_->interval).store(interval);
}

bool AgentArea::has_timer(uint32_t tid) const {
    return std::atomic_ref(area_->timed_threads[tid % SEPIA_WIRE_THREADS]).load() == tid;
}

uint64_t AgentArea::take(Nanoseconds horizon, std::vector<Observation>& into) {
    for (uint32_t index = 0; index < slot_count_; ++index) {
        const std::atomic_ref state(area_->states[index]);
        int32_t seen = state.load(std::memory_order_acquire);
        if (seen == SEPIA_WIRE_FREE) continue;
        if (seen != SEPIA_WIRE_READY) {
            // Its writer may have been killed half way.
            if (!thread_exists(seen)) state.compare_exchange_strong(seen, SEPIA_WIRE_FREE);
            continue;
        }
        const SepiaWireSlot* slot = sepia_wire_slot(area_, slot_bytes_, index);
        SepiaWireSlot header = *slot;
        if (header.time > horizon) {
            if (header.time <= os::now()) continue;
            header.time = horizon;  // From another time namespace.
        }
        if (header.payload_bytes <= slot_bytes_ - sizeof header) {
            into.push_back({header, {reinterpret_cast<const char*>(slot + 1), header.payload_bytes}});
        }
        state.store(SEPIA_WIRE_FREE, std::memory_order_release);
    }
    const uint64_t lost = std::max(lost_, std::atomic_ref(area_->lost_samples).load());
    return lost - std::exchange(lost_, lost);
}

}  // namespace sepia::collector::timer
