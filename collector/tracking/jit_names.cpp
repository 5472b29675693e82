#include "collector/tracking/jit_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "collector/tracking/live_process.h"

namespace sepia::collector {
namespace {

// Locations are told apart by 31 bits of serial and 32 of offset. Announced code has the lower serials.
constexpr uint64_t kFirstJitSerial = uint64_t{1} << 30;
constexpr uint64_t kLargestJitEntry = UINT32_MAX;
constexpr Nanoseconds kStillInUse = UINT64_MAX;

// Files are stamped by a clock that lags by up to a tick, and the tick itself may come late.
Nanoseconds lag_of_file_times() {
    timespec tick{};
    ::clock_getres(CLOCK_REALTIME_COARSE, &tick);
    return 2 * static_cast<Nanoseconds>(tick.tv_nsec);
}

}  // namespace

JitNames::JitNames(const finalize::CodeSource& source, std::shared_ptr<Notes> notes)
    : pid_(source.pid), notes_(std::move(notes)) {
    if (source.jit_dump) {
        dump_.emplace(source.jit_dump);
    } else {
        map_.emplace(source.path, source.root.get(), live::owner(source.pid));
    }
}

symbols::SharedJitEntry JitNames::find(RuntimeAddress address) {
    symbols::SharedJitEntry entry = code_.find(address);
    if (!entry) return nullptr;
    const size_t index = entry->serial - kFirstJitSerial;
    if (std::exchange(last_sampled_[index], kStillInUse) != kStillInUse) found_since_look_.push_back(index);
    has_named_ = true;
    return entry;
}

bool JitNames::catch_up(Nanoseconds last_sample) {
    if (now_ >= looked_at_) {
        // The caller remembers a name, and may have given it to any sample since it asked.
        for (const size_t index : found_since_look_) last_sampled_[index] = last_sample;
        has_changed_ |= !found_since_look_.empty();
        found_since_look_.clear();
        apply_until(UINT64_MAX);
        const Nanoseconds start = os::now();
        schedule(dump_ ? read_dump() : read_map());
        looked_at_ = std::max(start, now_ + 1);
    }
    apply_until(now_);
    next_event_ = changes_.empty() ? looked_at_ : std::min(looked_at_, changes_.front().time);
    return std::exchange(has_changed_, false);
}

void JitNames::apply_until(Nanoseconds time) {
    for (; !changes_.empty() && changes_.front().time <= time; changes_.pop_front()) {
        symbols::JitEntry& entry = changes_.front().entry;
        entry.serial = kFirstJitSerial + last_sampled_.size();
        last_sampled_.push_back(0);
        has_changed_ |= code_.add(std::move(entry));
    }
}

std::vector<JitNames::Arrival> JitNames::read_dump() {
    std::vector<Arrival> arrivals;
    dump_->refresh([&](const symbols::JitEntry& entry, uint64_t time) {
        arrivals.push_back({entry, time, time});
    });
    const Nanoseconds present = os::now();
    for (Arrival& arrival : arrivals) {
        if (arrival.latest != 0 && arrival.latest <= present) continue;
        arrival.earliest = looked_at_;  // Its time is by some other clock.
        arrival.latest = present;
    }
    return arrivals;
}

std::vector<JitNames::Arrival> JitNames::read_map() {
    symbols::PerfMap::News news = map_->take_news();
    if (news.starts_over) {
        code_ = {};
        has_changed_ = true;
    }
    // A writer that stops within a line sends its lines when a buffer is full, however old they are.
    const Nanoseconds earliest = is_map_buffered_ ? map_written_at_ : looked_at_;
    is_map_buffered_ |= map_->ends_within_line();
    if (news.entries.empty()) return {};

    const Nanoseconds present = os::now();
    const Nanoseconds age = os::read_clock(CLOCK_REALTIME) - map_->changed_at();
    const Nanoseconds lag = lag_of_file_times();
    // Some file systems keep whole seconds, and the clock may have been set.
    const bool is_dated =
        map_->changed_at() % kSecond != 0 && age <= present && present - age + lag >= looked_at_;
    const Nanoseconds latest = is_dated ? std::min(present - age + lag, present) : present;
    map_written_at_ = is_dated ? present - age : looked_at_;

    std::vector<Arrival> arrivals;
    arrivals.reserve(news.entries.size());
    for (symbols::JitEntry& entry : news.entries) arrivals.push_back({std::move(entry), earliest, latest});
    if (!is_map_buffered_) arrivals.back().earliest = std::max(earliest, map_written_at_);
    return arrivals;
}

void JitNames::schedule(std::vector<Arrival> arrivals) {
    symbols::JitCode fresh;
    Nanoseconds latest = 0;
    for (Arrival& arrival : arrivals) {
        symbols::JitEntry& entry = arrival.entry;
        entry.size = std::min(entry.size, kLargestJitEntry);
        const auto former = code_.rivals_of(entry);
        const bool replaces_fresh = !fresh.rivals_of(entry).empty();
        const bool repeats_fresh = fresh.find(entry.start) != nullptr;
        fresh.add(entry);
        // The first name of an address holds for all samples so far: some JITs write their names at the end.
        if (former.empty() && !replaces_fresh && !repeats_fresh) {
            changes_.push_back({0, std::move(entry)});
            continue;
        }
        for (const symbols::SharedJitEntry& rival : former) warn_if_misnamed(arrival, *rival);
        if (arrival.earliest < arrival.latest && (!former.empty() || replaces_fresh)) {
            // Lines that are found together may have been written together, long after their code.
            changes_.push_back({replaces_fresh ? 0 : arrival.earliest,
                                {entry.start, entry.size, std::string(symbols::kReusedAddress)}});
        }
        latest = std::max(latest, arrival.latest);
        changes_.push_back({latest, std::move(entry)});
    }
    std::stable_sort(changes_.begin(), changes_.end(),
                     [](const Change& one, const Change& other) { return one.time < other.time; });
}

void JitNames::warn_if_misnamed(const Arrival& arrival, const symbols::JitEntry& former) {
    if (has_warned_ || last_sampled_[former.serial - kFirstJitSerial] <= arrival.earliest) return;
    has_warned_ = true;
    notes_->push_back(
        {fmt::format(
             "Some samples in the generated code of process {} may have the name of the code that was at "
             "their address before, such as '{:.200}' for '{:.200}', because its runtime wrote the new "
             "names late. Have it flush its {} after each function.",
             pid_, former.name, arrival.entry.name, dump_ ? "jitdump file" : "perf map"),
         Severity::warning});
}

}  // namespace sepia::collector
