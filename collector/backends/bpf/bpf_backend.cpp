#include "collector/backends/bpf/bpf_backend.h"

#include <fmt/format.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <cerrno>

#include "collector/backends/bpf/decoder.h"
#include "collector/backends/bpf/exec_reader.h"
#include "collector/backends/bpf/refusals.h"
#include "collector/backends/bpf/settings.h"
#include "collector/backends/perf/perf_backend.h"
#include "collector/plan/branch_records.h"

namespace sepia::collector::bpf {
namespace {

os::MemoryMap map_shared(const os::Descriptor& map, size_t size, int protection, off_t offset = 0) {
    os::MemoryMap memory(map.get(), size, protection, MAP_SHARED, offset);
    if (!memory) throw refusal_for(errno, "map its buffers");
    return memory;
}

// A ring of BPF's, which is readable for as long as its two positions differ.
class Doorbell {
public:
    explicit Doorbell(const os::Descriptor& ring)
        : consumer_(map_shared(ring, SEPIA_BPF_PAGE, PROT_READ | PROT_WRITE)),
          producer_(map_shared(ring, SEPIA_BPF_PAGE, PROT_READ, SEPIA_BPF_PAGE)) {}

    void silence() const { position_in(consumer_) = position_in(producer_).load(); }

private:
    static std::atomic_ref<uint64_t> position_in(const os::MemoryMap& page) {
        return std::atomic_ref(*reinterpret_cast<uint64_t*>(page.data()));
    }

    os::MemoryMap consumer_;
    os::MemoryMap producer_;
};

class BpfBackend final : public Backend, private perf::SampleTaker {
public:
    BpfBackend(const Plan& plan, const Target& target, const sepia_bpf_settings& settings,
               WantedPrograms wanted)
        : cgroup_(target.cgroup),
          ring_bytes_(settings.ring_bytes),
          programs_(load_programs(settings, wanted)),
          doorbell_(programs_.doorbell),
          lane_memory_(
              map_shared(programs_.lanes, settings.lanes * bytes_of_lane(settings), PROT_READ | PROT_WRITE)) {
        for (size_t index = 0; index < settings.lanes; ++index) {
            std::byte* lane = lane_memory_.data() + index * bytes_of_lane(settings);
            lanes_.emplace_back(*reinterpret_cast<sepia_bpf_lane*>(lane), settings);
        }
        if (wanted.switches) start_watching(target);
        events_ = wanted.samples ? perf::open_with(*this, plan, target) : perf::open(plan, target);
        setup_ = events_->setup();
        if (wanted.samples) setup_.stack_copy_bytes = settings.stack_bytes;
        if (programs_.execs) {
            execs_.emplace(programs_.execs);
            setup_.task_news = TaskNews::with_arguments;
        }
        set_watching(!target.paused);
    }

    const Setup& setup() const override { return setup_; }

    std::vector<int> descriptors() const override {
        std::vector<int> all = events_->descriptors();
        all.push_back(programs_.doorbell.get());
        return all;
    }

    void drain(RecordBatch& batch) override {
        doorbell_.silence();
        events_->drain(batch);
        if (!programs_.sampler) decoder_.drain(lanes_, nullptr, batch);
        if (execs_) execs_->drain(batch);
        find_cgroup();
    }

    void pause() override {
        events_->pause();
        set_watching(false);
    }

    void resume() override {
        events_->resume();
        set_watching(true);
    }

    bool set_frequency(uint64_t samples_per_second) override {
        return events_->set_frequency(samples_per_second);
    }

    // The switches go on, as the last drain accounts for every thread up to its own horizon.
    void stop() override { events_->stop(); }

    std::vector<result::Count> counts() override { return events_->counts(); }

private:
    void take_over(const os::Descriptor& event, uint64_t id, uint16_t index) override {
        if (::ioctl(event.get(), PERF_EVENT_IOC_SET_BPF, programs_.sampler.get()) != 0)
            throw refusal_for(errno, "attach its program to a perf event");
        decoder_.add_event(id, index);
    }

    void take_samples(RecordBatch& batch, const perf::TargetProcesses* only) override {
        const uint64_t lost_before = batch.losses.samples;
        decoder_.drain(lanes_, only, batch);
        if (batch.losses.samples == lost_before || std::exchange(has_lost_samples_, true)) return;
        batch.notes.push_back(
            fmt::format("The rings of the BPF backend filled up. They have {} KiB each, which "
                        "SEPIA_BPF_RING_KIB sets, and "
                        "not 'ulimit -l'.",
                        ring_bytes_ / 1024));
    }

    sepia_bpf_watch& watch() const { return *reinterpret_cast<sepia_bpf_watch*>(watch_memory_.data()); }

    void start_watching(const Target& target) {
        watch_memory_ = map_shared(programs_.watch, sizeof(sepia_bpf_watch), PROT_READ | PROT_WRITE);
        const auto add_member = [this](uint32_t pid) {
            std::atomic_ref(watch().members[pid % SEPIA_BPF_MOST_PIDS / 64]) |= 1ULL << pid % 64;
        };
        if (target.scope == Scope::launched) add_member(target.pid);
        std::ranges::for_each(target.processes, add_member);
        find_cgroup();
    }

    void set_watching(bool is_on) const {
        if (watch_memory_) std::atomic_ref(watch().is_on) = is_on ? 1 : 0;
    }

    // Again and again, since a service that restarts gets a new one of the same name.
    void find_cgroup() const {
        struct stat directory {};
        if (watch_memory_ && !cgroup_.empty() && ::stat(cgroup_.c_str(), &directory) == 0)
            std::atomic_ref(watch().cgroup) = directory.st_ino;
    }

    std::string cgroup_;
    uint32_t ring_bytes_;
    bool has_lost_samples_ = false;
    LoadedPrograms programs_;
    Doorbell doorbell_;
    os::MemoryMap lane_memory_;
    os::MemoryMap watch_memory_;  // Empty unless it follows waits.
    std::vector<LaneReader> lanes_;
    Decoder decoder_;
    std::optional<ExecReader> execs_;
    std::unique_ptr<Backend> events_;
    Setup setup_;
};

}  // namespace

std::unique_ptr<Backend> open(const Plan& plan, const Target& target) {
    if (records_branches(plan)) throw Refusal("it takes no branch records", "Use --backend perf.");
    if (const auto obstacle = find_obstacle(conditions_here())) throw Refusal(*obstacle);
    require_library();
    const WantedPrograms wanted = programs_for(plan);
    if (!wanted.samples && !wanted.switches) return perf::open(plan, target);
    return std::make_unique<BpfBackend>(plan, target, settings_for(plan, target.scope, this_host()), wanted);
}

}  // namespace sepia::collector::bpf
