#include "collector/backends/perf/kernel_events.h"

#include <fmt/format.h>
#include <sys/ioctl.h>

#include <bit>
#include <cerrno>

#include "arch/perf_registers.h"
#include "collector/backends/perf/attributes.h"
#include "collector/backends/perf/refusals.h"
#include "collector/backends/perf/rings.h"
#include "common/os/processes.h"

namespace sepia::collector::perf {
namespace {

constexpr uint64_t kLargestRing = 32 << 20;
constexpr uint64_t kSmallestRing = 16 << 10;
constexpr uint64_t kAllFullRings = 512 << 20;
constexpr uint32_t kSpareRingShare = 2;
constexpr uint64_t kPageMask = ~uint64_t{4095};

bool is_fault(const pmu::Event& event) {
    return event.perf_type == PERF_TYPE_SOFTWARE && (event.perf_config == PERF_COUNT_SW_PAGE_FAULTS ||
                                                     event.perf_config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                                                     event.perf_config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

std::vector<trace::Field> fields_of(const pmu::Event& event, Notes& notes) {
    if (is_fault(event)) return {{.name = "page", .kind = trace::Field::Kind::pointer, .size = 8}};
    if (!event.trace || pmu::is_probe(event)) return {};
    try {
        return trace::parse_format(event.trace->format);
    } catch (const Error& error) {
        if (notes.empty() || notes.back().text.find(error.what()) == std::string::npos)
            notes.push_back(fmt::format("The fields of {} were left out: {}.", event.name, error.what()));
        return {};
    }
}

}  // namespace

bool KernelEvents::takes(const PlannedEvent& planned) {
    return pmu::is_probe(planned.event) ||
           (pmu::is_kernel_event(planned.event) && planned.is_sampled() && !planned.samples_memory);
}

KernelEvents::KernelEvents(const Plan& plan, const Target& target, Setup& setup)
    : scope_(target.scope), stacks_(plan.stacks), has_started_(target.scope != Scope::launched) {
    const bool follows_threads = scope_ == Scope::launched || scope_ == Scope::processes;
    const size_t count = std::count_if(setup.events.begin(), setup.events.end(), takes);
    for (size_t index = 0; index < setup.events.size(); ++index) {
        const PlannedEvent& planned = setup.events[index];
        const pmu::Event& event = planned.event;
        if (!takes(planned)) continue;
        const bool is_probe = pmu::is_probe(event);
        sources_.emplace(index, Source{planned,
                                       is_probe ? find_probe_sites(*event.trace, target) : ProbeSites(),
                                       {event.name, fields_of(event, setup.notes), count},
                                       is_probe && follows_threads});
        if (is_probe && follows_threads && !processes_) processes_.emplace();
    }
    if (processes_ && scope_ == Scope::launched) processes_->add(target.pid, 1);
    for (size_t index = 0; processes_ && index < target.processes.size(); ++index)
        processes_->add(target.processes[index], os::threads_of(target.processes[index]).size());
    map_rings(plan, target, setup);
}

void KernelEvents::map_rings(const Plan& plan, const Target& target, Setup& setup) {
    const RingShare share = ring_share_of(plan, target);
    const uint32_t wanted =
        stacks_ == result::StackMode::none
            ? 0
            : std::min(plan.stack_copy_bytes != 0 ? plan.stack_copy_bytes : UINT32_MAX, kLargestStackCopy) &
                  ~7U;
    const bool any_spare = std::any_of(sources_.begin(), sources_.end(),
                                       [this](const auto& entry) { return has_spare(entry.second); });
    const uint64_t largest = std::min(kLargestRing, std::bit_floor(kAllFullRings / share.cpus.size()));
    for (uint32_t full = largest; full >= kSmallestRing; full /= 2) {
        cpus_.clear();
        const auto sizes = share.divide(share.budget(full, kAllFullRings), full);
        for (const auto& [cpu, due] : sizes) {
            const auto size = static_cast<uint32_t>(std::max(due, kSmallestRing));
            const uint32_t spare = (any_spare ? size : kSmallestRing) / kSpareRingShare;
            Cpu rings{map_ring(cpu, size, size / 8), map_ring(cpu, spare, spare / 8),
                      std::min(wanted, size / kCopiesInRing)};
            if (!rings.full || !rings.spare) break;
            cpus_.emplace(cpu, std::move(rings));
        }
        if (cpus_.size() < sizes.size()) continue;
        if (stacks_ != result::StackMode::full) return;
        const uint32_t copy = cpus_.at(share.home.front()).stack_copy;
        setup.stack_copy_bytes = std::max(setup.stack_copy_bytes, copy);
        std::string note = describe_shortfall({full, 0, copy}, {0, wanted});
        if (copy < std::min(wanted, full / kCopiesInRing)) {
            note = fmt::format(
                "The ranks share this host's rings, so the stack copies of kernel events were reduced to {} "
                "KiB. To get that back, bind the ranks to CPUs, as with 'mpirun --bind-to core'.",
                copy / 1024);
        }
        if (!note.empty()) setup.notes.push_back(note);
        return;
    }
    throw no_locked_memory();
}

bool KernelEvents::has_spare(const Source& source) const {
    return source.planned.period == 1 && stacks_ != result::StackMode::none;
}

perf_event_attr KernelEvents::attributes_of(const Source& source, uint64_t offset, bool is_spare,
                                            uint32_t stack_copy) const {
    PlannedEvent planned = source.planned;
    if (!planned.is_sampled() && source.is_on_whole_cpus) planned.period = 1;
    result::StackMode stacks = is_spare || !source.planned.is_sampled() ? result::StackMode::none : stacks_;
    // At a function's first instruction its caller is in no frame yet. Some kernels guess it, and some do
    // not.
    if (stacks == result::StackMode::frame_pointers && planned.event.pmu == "uprobe")
        stacks = result::StackMode::full;
    perf_event_attr attributes = event_attributes(
        planned, stacks,
        stacks == result::StackMode::full ? stack_copy : std::min(stack_copy, kInnermostFramesBytes));
    if (pmu::is_probe(planned.event)) {
        attributes.config1 = reinterpret_cast<uintptr_t>(source.sites.place.c_str());
        attributes.config2 = offset;
    }
    if (!source.labels.fields().empty())
        attributes.sample_type |= is_fault(planned.event) ? PERF_SAMPLE_ADDR : PERF_SAMPLE_RAW;
    // A few tracepoints count an amount, such as nanoseconds. Without this each unit would be a sample.
    if (planned.period == 1) attributes.sample_type |= PERF_SAMPLE_PERIOD;
    if (is_spare) {
        attributes.sample_type |= PERF_SAMPLE_REGS_USER;
        attributes.sample_regs_user = arch::kSampledRegisters;
    }
    return attributes;
}

void KernelEvents::open_on(const Subjects& subjects, int id, bool starts_at_exec, uint16_t event,
                           uint64_t offset) {
    const Source& source = sources_.at(event);
    const auto open_one = [&](int cpu, const Ring& ring, bool is_spare, int leader) {
        const perf_event_attr attributes = attributes_of(source, offset, is_spare, cpus_.at(cpu).stack_copy);
        os::Descriptor opened = subjects.open(attributes, id, cpu, starts_at_exec, leader);
        if (!opened && errno == ESRCH) return opened;
        if (!opened && source.planned.event.pmu == "kprobe" &&
            (errno == ENOENT || errno == EINVAL || errno == EADDRNOTAVAIL))
            throw unknown_kernel_function(source.sites.place);
        if (!opened) throw refusal_for(errno, source.planned, subjects.are_threads());
        send_to(ring, opened);
        decoder_.add_event(read_event(opened).id, event, attributes);
        return opened;
    };
    for (const auto& [cpu, rings] : cpus_) {
        // The kernel serves a group's last member first, so a spare sample is never ahead of its full copy.
        Opened opened{event};
        if (has_spare(source)) opened.spare = open_one(cpu, rings.spare, true, -1);
        opened.full = open_one(cpu, rings.full, false, opened.spare.get());
        if (!opened.full) return;
        opened_.push_back(std::move(opened));
    }
}

void KernelEvents::open(const Subjects& subjects, bool paused) {
    close();
    const Subjects everyone(Target{.scope = Scope::system});
    for (const auto& [event, source] : sources_) {
        const Subjects& whom = source.is_on_whole_cpus ? everyone : subjects;
        for (const int id : whom.ids()) {
            for (const uint64_t offset : source.sites.offsets) open_on(whom, id, !paused, event, offset);
        }
    }
    if (!priority_) priority_.emplace();
    if (scope_ != Scope::launched || paused) return;
    for (const Opened& opened : opened_) {
        if (sources_.at(opened.event).is_on_whole_cpus)
            ::ioctl((opened.spare ? opened.spare : opened.full).get(), PERF_EVENT_IOC_ENABLE, 0);
    }
}

void KernelEvents::control(unsigned long request) {
    for (const Opened& opened : opened_)
        ::ioctl((opened.spare ? opened.spare : opened.full).get(), request, 0);
}

void KernelEvents::enable() {
    control(PERF_EVENT_IOC_ENABLE);
}

void KernelEvents::disable() {
    control(PERF_EVENT_IOC_DISABLE);
}

void KernelEvents::close() {
    disable();
    for (const Opened& opened : opened_) {
        const Reading reading = read_event(opened.full);
        Source& source = sources_.at(opened.event);
        source.total += reading.value;
        source.running += reading.running;
        lost_by_events_ += reading.lost;
    }
    opened_.clear();
}

std::vector<int> KernelEvents::descriptors() const {
    std::vector<int> all;
    for (const auto& [cpu, rings] : cpus_)
        all.insert(all.end(), {rings.full.descriptor(), rings.spare.descriptor()});
    return all;
}

void KernelEvents::add_labels(Source& source, std::span<const std::byte> payload, RecordBatch& batch) {
    SampleRecord& sample = batch.samples.back();
    if (sample.details == nullptr) sample.details = batch.new_details();
    const uint64_t page = sample.details->data_address & kPageMask;
    const auto& values = source.labels.values_of(
        is_fault(source.planned.event) ? std::as_bytes(std::span(&page, 1)) : payload);
    labels_.clear();
    for (size_t index = 0; index < values.size(); ++index)
        labels_.push_back({source.labels.fields()[index].name, values[index]});
    sample.details->labels = batch.copy(labels_);
}

bool KernelEvents::take(std::span<const std::byte> record, bool is_spare, SpareMatcher& matcher,
                        RecordBatch& batch) {
    uint64_t ignored = 0;
    ParsedSample sample;
    if (!decoder_.parse_sample(record, sample))
        return decoder_.decode(record, batch, is_spare ? ignored : lost_by_rings_);
    if (sample.head.time > batch.horizon) return false;

    Source& source = sources_.at(sample.event);
    if (is_spare && matcher.take_full_copy(sample)) return true;
    if (!is_spare && has_spare(source)) matcher.add_full(sample);
    recovered_ += is_spare ? 1 : 0;
    if (source.is_on_whole_cpus &&
        (!has_started_ || sample.head.time < start_ || !processes_->has(sample.head.pid))) {
        source.of_strangers += sample.head.period;
        return true;
    }
    source.of_target += sample.head.period;
    if (!source.planned.is_sampled()) return true;

    Decoder::add_sample(sample, batch);
    batch.losses.shortened_stacks += is_spare ? 1 : 0;
    if (!source.labels.fields().empty()) add_labels(source, std::as_bytes(std::span(sample.tail.raw)), batch);
    return true;
}

void KernelEvents::drain(RecordBatch& batch) {
    if (!has_started_ && !batch.tasks.empty()) {
        has_started_ = true;
        start_ = batch.tasks.front().time;
    }
    for (size_t index = 0; processes_ && index < batch.tasks.size(); ++index)
        processes_->apply(batch.tasks[index]);
    for (auto& [cpu, rings] : cpus_) {
        SpareMatcher& matcher = rings.matcher;
        rings.full.read([&](auto record) { return take(record, false, matcher, batch); });
        rings.spare.read([&](auto record) { return take(record, true, matcher, batch); });
    }
    if (processes_) processes_->forget_ended(batch.horizon);

    // A ring may tell of hits beyond the horizon, whose spare copies only the next drain reads.
    const uint64_t missed_now = std::max(lost_by_rings_, lost_by_events_);
    const uint64_t missed_before = std::exchange(missed_, missed_now);
    const uint64_t missed = opened_.empty() ? missed_now : missed_before;
    const uint64_t lost = std::max(missed - std::min(missed, recovered_), reported_lost_);
    batch.losses.samples += lost - std::exchange(reported_lost_, lost);
    for (auto& [event, source] : sources_) {
        for (std::string& note : source.labels.take_notes()) batch.notes.push_back(std::move(note));
        const uint64_t seen = source.of_target + source.of_strangers;
        if (opened_.empty() && source.is_on_whole_cpus && source.planned.period <= 1 &&
            source.planned.frequency == 0 && seen < source.total) {
            batch.notes.push_back(
                fmt::format("{} hits of {} were lost before it was known whose they were. Its count has them "
                            "all, so it is too "
                            "high by any that other programs made.",
                            source.total - seen, source.planned.event.name));
        }
    }
    if (opened_.empty()) priority_.reset();
}

void KernelEvents::add_counts(std::vector<result::Count>& counts) const {
    for (const auto& [event, source] : sources_) {
        counts[event].value =
            std::max(source.total - std::min(source.total, source.of_strangers), source.of_target);
        counts[event].enabled = counts[event].running = source.running;  // They are never multiplexed.
    }
}

}  // namespace sepia::collector::perf
