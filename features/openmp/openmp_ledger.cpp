#include "features/openmp/openmp_ledger.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "features/openmp/openmp_shim.h"

namespace sepia::collector::openmp {
namespace {

using result::OpenMpForm;
using result::OpenMpKind;

static_assert(static_cast<int>(OpenMpKind::atomic) + 1 == SEPIA_OPENMP_KINDS);

// A thread's budget of single occasions. Long ones are always kept.
constexpr uint64_t kAloneAtFirst = 8192;
constexpr Nanoseconds kBetweenAlone = 20 * kMillisecond;

// A sum covers a part of the time so far, within these bounds.
constexpr Nanoseconds kShortestSum = 250 * kMillisecond;
constexpr Nanoseconds kLongestSum = 4 * kSecond;
constexpr uint64_t kSumsSoFar = 32;

constexpr size_t kMostUnplaced = 4096;

// Leaves out what came before `from`, as if it had been spread evenly.
void start_at(Nanoseconds from, SepiaOpenMpTally& tally) {
    if (tally.start >= from) return;
    const double share = tally.end > from ? double(tally.end - from) / double(tally.end - tally.start) : 0;
    for (uint64_t* time : {&tally.time, &tally.team_time, &tally.gain})
        *time = static_cast<uint64_t>(static_cast<long double>(*time) * share);
    tally.start = std::min(from, tally.end);
}

}  // namespace

OpenMpLedger::OpenMpLedger(LedgerContext& context) : ShimLedger(context, features::kOpenMpShim) {}

Nanoseconds OpenMpLedger::paused_until(Nanoseconds time) const {
    return paused_for_ + (paused_since_ && time > *paused_since_ ? time - *paused_since_ : 0);
}

OpenMpLedger::Process& OpenMpLedger::process_of(uint32_t pid, Nanoseconds time) {
    const auto [entry, is_new] = processes_.try_emplace(pid);
    if (is_new) {
        entry->second.written_until = time;
        entry->second.paused_before = paused_until(time);
    }
    return entry->second;
}

void OpenMpLedger::see_task(const TaskRecord& record, Ending ending) {
    renew_ids();
    if (const auto* pause = std::get_if<PauseRecord>(&record.change)) {
        if (pause->paused == paused_since_.has_value()) return;
        for (auto& [pid, process] : processes_) {
            write_open_regions(process, record.time, false);
            write_life(process, record.time);
        }
        paused_for_ = paused_until(record.time);
        paused_since_ = pause->paused ? std::optional(record.time) : std::nullopt;
        if (!pause->paused) resumed_at_ = record.time;
        return;
    }
    if (std::holds_alternative<MarkRecord>(record.change)) return;
    Process& process = process_of(record.pid, record.time);
    // An exec does not end the life: the timer backend tells of one late, when regions may have run already.
    if (ending.program && std::holds_alternative<ExitRecord>(record.change)) {
        write_open_regions(process, record.time, true);
        write_sums(process);
        write_life(process, record.time);
        processes_.erase(record.pid);
    } else if (ending.program) {
        process.sites.clear();
        if (process.unplaced.empty()) write_open_regions(process, record.time, true);
    }
}

void OpenMpLedger::see(const ShimRecord& record) {
    renew_ids();
    std::span<const std::byte> payload = record.payload;
    const auto tell = [this](const std::string& words) { add_note(warning(result::kOpenMpNote + words)); };
    if (record.kind <= SEPIA_OPENMP_BEGUN) {
        if (const auto sent = take_value<SepiaOpenMpTally>(payload)) see_tally(record, *sent);
    } else if (record.kind == kShimLost) {
        lost_ += take_value<uint64_t>(payload).value_or(0);
    } else if (record.kind == kShimSandboxed) {
        tell(
            "was followed only until the program set a seccomp filter, which might have killed it for that.");
    } else if (record.kind == kShimNameless) {
        tell(
            "was not followed in a process that has a pid namespace and a /proc of its own. Collect inside "
            "it.");
    } else if (record.kind == SEPIA_OPENMP_OTHER_TOOL && !std::exchange(told_of_other_tool_, true)) {
        tell(
            "was not followed, since LLVM's runtime takes one tool and the program has its own: one that it "
            "links, one in OMP_TOOL_LIBRARIES, or ThreadSanitizer's.");
    }
}

void OpenMpLedger::see_tally(const ShimRecord& record, SepiaOpenMpTally sent) {
    if (sent.kind >= SEPIA_OPENMP_KINDS || sent.start > sent.end || sent.end > record.time) return;
    Process& process = process_of(record.pid, sent.start);
    // At its exit, a process sends what all its threads have left.
    const auto known = sent.tid != record.tid ? context().row_if_known({record.pid, sent.tid}) : std::nullopt;
    Tally tally{sent,
                record.kind == SEPIA_OPENMP_SUM ? OpenMpForm::sum : OpenMpForm::alone,
                known ? *known : context().row_of({record.pid, record.tid}),
                {record.pid, record.tid}};
    if (!std::exchange(process.uses_openmp, true)) {
        process.thread = tally.thread;
        process.written_until = std::min(process.written_until, sent.start);
    }
    if (record.kind == SEPIA_OPENMP_BEGUN) {
        process.open[record.tid] = {tally, sent.start};
        return;
    }
    if (tally.form == OpenMpForm::alone) {
        const auto open = process.open.find(record.tid);
        if (open != process.open.end() && sent.kind == SEPIA_OPENMP_REGION) {
            if (open->second.began == sent.start) start_at(open->second.tally.sent.start, tally.sent);
            process.open.erase(open);
        }
        if (paused_since_) return;
        start_at(std::max(resumed_at_, context().timeline().part_start()), tally.sent);
    }
    add(process, tally, false);
}

// A sum may come after its library was unloaded, but the first occasion comes at once.
uint32_t OpenMpLedger::site_at(TaskId task, Process& process, RuntimeAddress address, bool looks_again) {
    if (address == 0) return 0;
    uint32_t& site = process.sites[address];
    if (site != 0 && !looks_again) return site;
    const Mapping* mapping = context().mapping_at(task, address);
    if (mapping != nullptr) address = jumped_calls_.true_site(*mapping, address);
    return site = context().location_at(task, address) + 1;
}

void OpenMpLedger::add(Process& process, const Tally& tally, bool must_place) {
    const SepiaOpenMpTally& sent = tally.sent;
    if (!must_place && sent.site != 0 && process.unplaced.size() < kMostUnplaced &&
        context().mapping_at(tally.sender, sent.site) == nullptr)
        return process.unplaced.push_back(tally);
    const Nanoseconds origin = context().timeline().part_start();
    const Nanoseconds start = std::max(sent.start, origin) - origin;
    const Nanoseconds end = std::max(sent.end, origin) - origin;
    result::OpenMpTime row{.kind = static_cast<OpenMpKind>(sent.kind),
                           .form = tally.form,
                           .thread = tally.thread,
                           .site = site_at(tally.sender, process, sent.site, tally.form != OpenMpForm::sum),
                           .region = site_at(tally.sender, process, sent.region, false),
                           .team = sent.team,
                           .start = start,
                           .length = end - start,
                           .count = sent.count,
                           .time = sent.time,
                           .team_time = sent.team_time,
                           .gain = sent.gain};
    uint64_t& kept = process.kept_alone[row.thread];
    if (row.form == OpenMpForm::unfinished ||
        (row.form == OpenMpForm::alone &&
         (row.length >= kBetweenAlone || kept < kAloneAtFirst + end / kBetweenAlone))) {
        ++kept;
        return context().rows().append(row);
    }
    row.form = OpenMpForm::sum;
    const auto [entry, is_new] = process.sums.try_emplace({row.thread, row.site, row.region, row.kind}, row);
    if (is_new) return;
    result::OpenMpTime& sum = entry->second;
    const Nanoseconds sum_end = std::max(sum.start + sum.length, end);
    sum.start = std::min(sum.start, start);
    sum.length = sum_end - sum.start;
    sum.team = std::max(sum.team, row.team);
    sum.count += row.count;
    sum.time += row.time;
    sum.team_time += row.team_time;
    sum.gain += row.gain;
}

// Some programs are one region from start to end, and a collection may stop within it.
void OpenMpLedger::write_open_regions(Process& process, Nanoseconds until, bool is_last) {
    for (auto& [tid, open] : process.open) {
        Tally piece = open.tally;
        open.tally.sent.start = std::max(piece.sent.start, until);
        if (paused_since_ || until <= piece.sent.start) continue;
        piece.form = is_last ? OpenMpForm::unfinished : OpenMpForm::alone;
        piece.sent.end = until;
        piece.sent.time = until - piece.sent.start;
        piece.sent.count = is_last ? 1 : 0;
        add(process, piece, true);
    }
    if (is_last) process.open.clear();
}

void OpenMpLedger::write_sums(Process& process) {
    for (const Tally& tally : std::exchange(process.unplaced, {})) add(process, tally, true);
    for (const auto& [key, sum] : std::exchange(process.sums, {})) context().rows().append(sum);
}

void OpenMpLedger::write_life(Process& process, Nanoseconds until) {
    if (!process.uses_openmp || until <= process.written_until) return;
    const Nanoseconds origin = context().timeline().part_start();
    const Nanoseconds from = std::clamp(process.written_until, std::min(origin, until), until);
    const Nanoseconds paused =
        paused_until(until) - std::exchange(process.paused_before, paused_until(until));
    process.written_until = until;
    context().rows().append(result::OpenMpTime{.kind = OpenMpKind::process,
                                               .thread = process.thread,
                                               .start = std::max(from, origin) - origin,
                                               .length = until - from,
                                               .time = until - from - std::min(paused, until - from)});
}

void OpenMpLedger::settle(Nanoseconds horizon, bool ends_part) {
    renew_ids();
    if (!ends_part && horizon < next_writing_) return;
    const Nanoseconds so_far = horizon - std::min(horizon, context().timeline().part_start());
    next_writing_ = horizon + std::clamp(so_far / kSumsSoFar, kShortestSum, kLongestSum);
    for (auto& [pid, process] : processes_) {
        if (ends_part) write_open_regions(process, horizon, is_last_batch());
        write_sums(process);
        // Were the collector killed now, a region that is running would pass for serial time.
        Nanoseconds until = horizon;
        for (const auto& [tid, open] : process.open) until = std::min(until, open.tally.sent.start);
        write_life(process, until);
    }
    if (ends_part && lost_ != 0) {
        add_note(warning(
            fmt::format("{}lacks {} records, for which the collector had no room: its counts and times "
                        "are too low, and the serial time too high.",
                        result::kOpenMpNote, std::exchange(lost_, 0))));
    }
}

void OpenMpLedger::forget_ids() {
    for (auto& [pid, process] : processes_) {
        process.sites.clear();
        process.kept_alone.clear();
    }
    has_old_ids_ = true;
}

// Not in forget_ids, whose rows would go to the part that has ended.
void OpenMpLedger::renew_ids() {
    if (!std::exchange(has_old_ids_, false)) return;
    for (auto& [pid, process] : processes_) {
        if (process.uses_openmp) process.thread = context().row_of({pid, pid});
        for (auto& [tid, open] : process.open) open.tally.thread = context().row_of({pid, tid});
    }
}

}  // namespace sepia::collector::openmp
