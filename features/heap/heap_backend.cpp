#include "features/heap/heap_backend.h"

#include <fmt/format.h>
#include <sys/timerfd.h>

#include <atomic>
#include <set>
#include <thread>

#include "collector/backends/timer/preload.h"
#include "collector/launch/environment.h"
#include "collector/transport/channel.h"
#include "common/os/files.h"
#include "common/os/installed.h"
#include "features/heap/followed_processes.h"
#include "features/heap/heap_messages.h"
#include "runtime/python/items.h"

namespace sepia::collector::heap {
namespace {

constexpr uint32_t kUsualStackCopy = 256 << 10;
constexpr size_t kLeastChannelBytes = 32 << 20;
constexpr size_t kMostChannelBytes = 64 << 20;
constexpr size_t kChannelBytesForEachCpu = 2 << 20;
constexpr size_t kMostProgramsNamed = 8;
constexpr int kMostLooksForEnded = 16;
constexpr Nanoseconds kLongestHoldUp = 30 * kSecond;

// A short run needs its readings closer together.
constexpr Nanoseconds kLeastBetweenReadings = 10 * kMillisecond;
constexpr Nanoseconds kMostBetweenReadings = 100 * kMillisecond;
constexpr uint64_t kReadingsWanted = 50;

uint32_t stack_copy_for(const Plan& plan) {
    const uint32_t asked = plan.stack_copy_bytes != 0 ? plan.stack_copy_bytes : kUsualStackCopy;
    const uint32_t page = SEPIA_SMALLEST_PAGE;
    return std::min<uint32_t>((asked + page - 1) / page * page, SEPIA_HEAP_MOST_STACK_BYTES);
}

size_t channel_bytes() {
    return std::clamp(std::thread::hardware_concurrency() * kChannelBytesForEachCpu, kLeastChannelBytes,
                      kMostChannelBytes);
}

// The shim goes ahead of any allocator that the user preloads.
std::vector<std::string> shim_environment(const std::string& address) {
    const std::string shim = os::installed_library(SEPIA_HEAP_LIBRARY);
    std::vector<std::string> entries = timer::preload_environment(shim);
    std::erase_if(entries, [](const std::string& entry) { return entry.starts_with("LD_PRELOAD="); });
    entries.push_back(SEPIA_HEAP_VARIABLE "=" + address);
    Environment environment;
    environment.set(entries);
    environment.put_first("LD_PRELOAD", shim.find(' ') == std::string::npos ? shim : os::base_name(shim),
                          ':');
    return environment.entries();
}

std::string notice_text(uint32_t kind, const std::string& program) {
    if (kind == SEPIA_HEAP_OWN_ALLOCATOR) {
        return fmt::format(
            "{} has a malloc of its own built in, so only what that takes through mmap and brk is seen, as "
            "mapped memory. To see its blocks, link the allocator dynamically.",
            program);
    }
    if (kind == SEPIA_HEAP_SANDBOXED) {
        return fmt::format(
            "{} set a seccomp filter, and nothing was recorded from then on: what it held then looks like a "
            "leak. Run it without its sandbox.",
            program);
    }
    return fmt::format(
        "The memory of {} is not seen: it is static, 32-bit or built for musl, or it was started as another "
        "user, in another IPC namespace, without Sepia's LD_PRELOAD and " SEPIA_HEAP_VARIABLE
        ", or where it cannot read the library that they name.",
        program);
}

class HeapBackend final : public Backend {
public:
    HeapBackend(const Plan& plan, const Target& target)
        : setup_{.events = plan.events,
                 .stack_copy_bytes = stack_copy_for(plan),
                 .task_news = TaskNews::of_sampled},
          channel_({.total_bytes = channel_bytes(),
                    .largest_payload = sizeof(SepiaHeapCall) + SEPIA_PYTHON_MOST_BYTES +
                                       sepia_heap_most_run_bytes(setup_.stack_copy_bytes),
                    .settings_bytes = sizeof(SepiaHeapSettings),
                    .has_doorbell = true}),
          settings_(channel_.settings<SepiaHeapSettings>()),
          alarm_(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)) {
        if (!alarm_) throw_errno("cannot make a timer");
        settings_ = {.sample_bytes = plan.events.front().period,
                     .stack_bytes = setup_.stack_copy_bytes,
                     .follows_python = plan.follows_runtimes,
                     .is_paused = target.paused,
                     .heartbeat = 1};
        setup_.environment = shim_environment(channel_.address());
        set_alarm(start_);
    }

    const Setup& setup() const override { return setup_; }
    std::vector<int> descriptors() const override { return {channel_.doorbell(), alarm_.get()}; }

    void drain(RecordBatch& batch) override {
        const Nanoseconds earliest = latest_;
        const bool is_due = batch.horizon >= next_reading_ || has_stopped_;
        read(batch);
        // What an ended process sent last may lie beyond the horizon, and beside it the whole life of the
        // next.
        int looks = 0;
        for (; looks < kMostLooksForEnded; ++looks) {
            const std::vector<uint32_t> ended = processes_.find_ended(is_due && looks == 0);
            if (ended.empty()) break;
            batch.horizon = os::now();
            read(batch);
            processes_.end(ended, earliest, batch);
        }
        if (is_due || looks != 0) read_resident_size(batch);
        if (is_due) set_alarm(batch.horizon);
        processes_.end_threads(latest_, batch);
        count_losses(batch);

        // Records are never shed, so the targets wait while the pipeline asks for less.
        const bool is_behind = batch.stack_limit != SIZE_MAX && !has_stopped_;
        std::atomic_ref(settings_.must_wait).store(is_behind ? 1 : 0);
        if (!is_behind) kept_up_at_ = batch.horizon;
        // To the targets, a pipeline that is stuck, as on a dead file server, is a collector that was
        // stopped.
        if (batch.horizon < kept_up_at_ + kLongestHoldUp) std::atomic_ref(settings_.heartbeat).fetch_add(1);
        if (!is_behind) channel_.acknowledge();
    }

    void pause() override { std::atomic_ref(settings_.is_paused).store(1); }
    void resume() override { std::atomic_ref(settings_.is_paused).store(0); }
    void stop() override { has_stopped_ = true; }
    std::vector<result::Count> counts() override { return {}; }

private:
    // The channel's order is that of cause and effect. Times that rise strictly keep it through any sorting.
    void read(RecordBatch& batch) {
        channel_.read(batch.horizon, [&](SepiaRecord record, std::string_view shared) {
            record.time = latest_ = std::max(record.time, latest_ + 1);
            take(record, batch.copy(std::as_bytes(std::span(shared))), batch);
        });
        latest_ = std::max(latest_, batch.horizon);
    }

    void take(const SepiaRecord& record, std::span<const std::byte> payload, RecordBatch& batch) {
        if (record.kind >= SEPIA_HEAP_KINDS || !processes_.see(record, payload, batch)) return;
        has_contact_ = true;
        if (record.kind == SEPIA_HEAP_HELLO || record.kind >= SEPIA_HEAP_FREE) {
            batch.shim_records.push_back({record.time, record.pid, record.tid, record.kind, payload});
        } else if (record.kind >= SEPIA_HEAP_NOT_PRELOADED && notices_.size() <= kMostProgramsNamed) {
            const std::string program = name_in(payload);
            if (!notices_.emplace(record.kind, program).second) return;
            batch.notes.push_back(warning(notices_.size() > kMostProgramsNamed
                                              ? "There are more programs whose memory is not seen in full."
                                              : notice_text(record.kind, program)));
        }
    }

    void set_alarm(Nanoseconds now) {
        next_reading_ =
            now + std::clamp((now - start_) / kReadingsWanted, kLeastBetweenReadings, kMostBetweenReadings);
        const itimerspec when{.it_value = {static_cast<time_t>(next_reading_ / kSecond),
                                           static_cast<long>(next_reading_ % kSecond)}};
        ::timerfd_settime(alarm_.get(), TFD_TIMER_ABSTIME, &when, nullptr);
    }

    void read_resident_size(RecordBatch& batch) {
        const features::Resident size = processes_.resident_size(channel_bytes());
        batch.shim_records.push_back({.time = latest_,
                                      .kind = kResidentKind,
                                      .payload = batch.copy(std::as_bytes(std::span(&size, 1)))});
    }

    void count_losses(RecordBatch& batch) {
        const uint64_t lost = std::max(lost_, std::atomic_ref(settings_.lost).load() + channel_.damaged());
        batch.losses.samples += lost - std::exchange(lost_, lost);
        if (!has_stopped_) return;
        if (std::atomic_ref(settings_.nameless_processes).load() != 0) {
            batch.notes.push_back(
                warning("The memory of processes in another pid namespace is not seen. Collect inside it."));
        } else if (!has_contact_) {
            batch.notes.push_back(
                warning("No process loaded the profiler's library, so nothing of its memory is seen. A "
                        "setuid program "
                        "does not, nor does a script whose interpreter is static."));
        }
    }

    Setup setup_;
    transport::Channel channel_;
    SepiaHeapSettings& settings_;
    os::Descriptor alarm_;
    FollowedProcesses processes_;
    std::set<std::pair<uint32_t, std::string>> notices_;
    const Nanoseconds start_ = os::now();
    Nanoseconds latest_ = start_;
    Nanoseconds kept_up_at_ = start_;
    Nanoseconds next_reading_ = 0;
    uint64_t lost_ = 0;
    bool has_contact_ = false;
    bool has_stopped_ = false;
};

}  // namespace

std::unique_ptr<Backend> open_backend(const Plan& plan, const Target& target) {
    const std::string why = timer::why_it_cannot_load_the_agent(target.program);
    // The loader names none itself, and preloads all the same.
    if (!why.empty() && !os::base_name(target.program).starts_with("ld-linux")) {
        throw Error(fmt::format(
            "{} {}, so it cannot load the library that watches its allocations. Link it dynamically with "
            "glibc, "
            "for 64 bits. Or see which code touches new memory: collect events -e page-faults -- COMMAND",
            target.program, why));
    }
    return std::make_unique<HeapBackend>(plan, target);
}

}  // namespace sepia::collector::heap
