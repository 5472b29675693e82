// The first walk: the waits, stalls, calls and tasks that the query selects.
#include <fmt/format.h>

#include "analyzer/query/event_choice.h"
#include "analyzer/query/idle.h"
#include "analyzer/query/sample_walk.h"
#include "common/result/feature_table.h"
#include "common/result/waits.h"
#include "features/latency/longest.h"
#include "features/latency/stalls.h"
#include "features/latency/stored_waits.h"

namespace sepia::analyzer::latency {
namespace {

constexpr size_t kMostNotes = 8;
constexpr uint64_t kFewestOfUsualSleeps = 5;
// Some turn out to be many turns of a busy loop.
constexpr uint64_t kStallsToExamine = 2000;
// A shorter wait without a stack says nothing, and may well be idle.
constexpr Nanoseconds kShortestUnseenListed = kMillisecond;
constexpr Nanoseconds kTimeToEndThread = 2 * kMillisecond;

Cause cause_of(const result::Part& part, result::LabelId labels) {
    using namespace result::waits;
    const std::string lock = label_value(part, labels, kLockKey);
    return {label_value(part, labels, kKindKey), label_value(part, labels, kCallKey),
            lock.empty() ? label_value(part, labels, kTargetKey) : lock, label_value(part, labels, kWakerKey),
            !lock.empty()};
}

// The waits of one stack.
struct StackWaits {
    Site site;
    std::vector<LongWait> longest;
    Nanoseconds shortest_kept = 0;
};

class Survey {
public:
    Survey(const Parts& parts, const Query& query, uint64_t most)
        : parts_(parts),
          query_(query),
          most_(most),
          lists_idle_(std::ranges::any_of(query.filters, [](const Filter& filter) {
              return filter.key == Key::label && names_label(filter.label, result::waits::kIdleKey);
          })) {}

    // Each row of waits goes through the query as a sample that has the row's number.
    std::vector<result::Sample> begin(const result::Part& part) {
        part_ = &part;
        findings_.elapsed =
            std::max(findings_.elapsed, parts_.since_origin(part.run.start_realtime + part.run.elapsed));
        for_each_task(parts_, part, query_, [this](const auto& key, const result::Span& span, Window) {
            TaskKind& kind = findings_.tasks[key];
            kind.lengths.add(span.microseconds * kMicrosecond);
            kind.total += span.microseconds * kMicrosecond;
        });
        for (const Note& note : part.notes) {
            const auto is_same = [&note](const Note& other) { return other.text == note.text; };
            if (findings_.warnings.size() < kMostNotes && std::ranges::none_of(findings_.warnings, is_same))
                findings_.warnings.push_back(note);
        }
        has_tasks_ |= std::ranges::any_of(part.spans, is_task_or_frame);
        const auto blocked =
            std::ranges::find(part.events, result::ThreadState::blocked, &result::Event::state);
        rows_.clear();
        stalls_.clear();
        stall_windows_ = {};
        if (blocked == part.events.end()) return {};

        findings_.has_waits = true;
        findings_.has_single_waits |= has_single_waits(part);
        rows_ = waits_of(part);
        idle_.emplace(part);
        causes_.assign(part.labels.size(), std::nullopt);
        thread_ends_.assign(part.threads.size(), UINT64_MAX);
        for (const result::ThreadTime& time : part.thread_times)
            thread_ends_[time.thread] = time.exited ? time.end : UINT64_MAX;
        add_transfers(part);
        find_stalls(part);
        std::vector<result::Sample> samples;
        for (const LikeWaits& waits : rows_) {
            const result::Waits& row = waits.row;
            if (const auto time = time_of(row)) {
                samples.push_back({.microseconds = std::max(time->from, query_.time.from),
                                   .period = waits.total(),
                                   .thread = row.thread,
                                   .cpu = row.cpu,
                                   .event = static_cast<result::EventId>(blocked - part.events.begin()),
                                   .callers = row.callers,
                                   .leaf = row.leaf,
                                   .labels = row.labels,
                                   .data_source = static_cast<uint64_t>(&waits - rows_.data()) + 1});
            }
        }
        return samples;
    }

    void add(const WalkedSample& sample) {
        const result::Sample& row = sample.row;
        const result::ThreadState state = part_->events[row.event].state;
        if (state == result::ThreadState::blocked) {
            if (row.data_source != 0 && row.data_source <= rows_.size())
                add_waits(rows_[row.data_source - 1], sample.node);
        } else if (state == result::ThreadState::running && !query_.filters.empty()) {
            stall_windows_.for_each(row.thread, row.microseconds, row.microseconds + 1,
                                    [this](uint32_t stall, uint64_t) { stalls_[stall].second = true; });
        }
    }

    void end() {
        for (auto& [stall, is_selected] : stalls_) {
            if (is_selected) findings_.stalls.push_back(std::move(stall));
        }
        keep_longest(findings_.stalls, std::max(most_, kStallsToExamine));
        ++part_number_;
    }

    Findings finish(const Profile& profile) {
        if (!findings_.has_waits && !has_tasks_) {
            throw Error(fmt::format("{} has neither waits nor tasks. Run: collect threading -- COMMAND",
                                    parts_.name()));
        }
        append(findings_.warnings, profile.warnings);
        const NamedStacks stacks(parts_, profile);
        using SiteKey = std::tuple<bool, std::string, std::string, std::string, std::string>;
        std::map<SiteKey, Site> sites;
        std::map<std::pair<NodeId, std::string>, Site*> site_of;
        for (auto& [key, waits] : by_stack_) {
            const NodeId node = std::get<NodeId>(key);
            Site& part = waits.site;
            part.stack = stacks.name(node);
            Site& site = sites[{part.is_idle, part.stack.function, part.stack.callee, part.kind, part.call}];
            site_of[{node, part.kind}] = &site;
            merge_into(site, part);
            std::ranges::move(waits.longest, std::back_inserter(findings_.longest));
        }
        std::map<Site*, Nanoseconds> medians;
        drop_dull_sleeps(findings_.longest, [&](const LongWait& wait) {
            Site* site = site_of.at({wait.node, wait.cause.kind});
            const auto [entry, is_new] = medians.try_emplace(site);
            if (is_new && site->lengths.count() >= kFewestOfUsualSleeps)
                entry->second = site->lengths.percentile(50);
            return entry->second;
        });
        keep_longest(findings_.longest, most_);
        for (LongWait& wait : findings_.longest) wait.stack = stacks.name(wait.node);
        for (auto& [key, site] : sites) findings_.sites.push_back(std::move(site));
        std::ranges::stable_sort(findings_.sites, std::greater{},
                                 [](const Site& site) { return std::pair(!site.is_idle, site.total); });
        return std::move(findings_);
    }

private:
    static void merge_into(Site& site, const Site& more) {
        if (more.total >= site.heaviest) {
            site.heaviest = more.total;
            site.stack = more.stack;
        }
        site.kind = more.kind;
        site.call = more.call;
        site.is_idle = more.is_idle;
        site.total += more.total;
        site.longest = std::max(site.longest, more.longest);
        site.lengths.add(more.lengths);
        site.is_counted &= more.is_counted;
        site.is_estimated |= more.is_estimated;
    }

    std::optional<Window> time_of(const result::Waits& row) const {
        return place_in_time(parts_, *part_, query_.time, row.start_microseconds, row.length / kMicrosecond);
    }

    void add_waits(const LikeWaits& waits, NodeId node) {
        const result::Waits& row = waits.row;
        std::optional<Cause>& known = causes_[row.labels];
        const Cause& cause = known ? *known : known.emplace(cause_of(*part_, row.labels));
        const bool is_idle = idle_->holds(row.callers, row.leaf, row.labels);
        const bool is_polled =
            row.timing == result::Timing::polled || part_->run.traits.has(result::Trait::polled_states);
        const bool is_estimated = waits.basis == Basis::estimated || is_polled;
        findings_.is_polled |= is_polled;
        const auto [entry, is_new] = by_stack_.try_emplace({node, is_idle, cause.kind, cause.call});
        auto& [site, longest, shortest_kept] = entry->second;
        if (is_new) site = {.kind = cause.kind, .call = cause.call, .is_idle = is_idle};
        site.total += waits.total();
        site.is_counted &= row.count != 0;
        site.is_estimated |= is_estimated;
        if (row.count != 0) site.lengths.add(row.length);
        if (row.count > 1) site.lengths.add(row.others / (row.count - 1), row.count - 1);
        if (waits.has_longest) site.longest = std::max(site.longest, row.length);
        if (is_idle && !lists_idle_) return;

        if (!cause.is_lock && !cause.target.empty()) {
            TargetUse& use = findings_.targets[cause.target];
            use.waits += row.count;
            use.waiting += waits.total();
            if (cause.call.ends_with("poll")) use.polling += waits.total();
            use.is_estimated |= is_estimated;
        }
        if (!waits.has_longest ||
            row.length < std::max(shortest_kept, waits.basis == Basis::unseen ? kShortestUnseenListed : 0))
            return;
        const Nanoseconds end = row.start_microseconds * kMicrosecond + row.length;
        longest.push_back(
            {.at = {part_number_, *time_of(row), row.thread, name_of_thread(*part_, row.thread)},
             .row = row,
             .cause = cause,
             .is_stack_estimated = waits.basis == Basis::estimated,
             .is_polled = is_polled,
             .is_last =
                 row.timing == result::Timing::killed || end + kTimeToEndThread >= thread_ends_[row.thread],
             .node = node});
        if (longest.size() / 2 <= most_) return;
        keep_longest(longest, most_);
        shortest_kept = longest.back().row.length;
    }

    // They have no stacks. Under a filter that needs one, the waits are all that is known of a target.
    void add_transfers(const result::Part& part) {
        ThreadSelection selection(part, query_, result::waits::kTargetKey);
        if (!selection.has_every_filter()) return;
        for (const auto [calls] : result::read_rows<result::LostTransfers>(part))
            findings_.lost_transfers += calls;
        for (const result::Transfers& row : result::read_rows<result::Transfers>(part)) {
            if (!place_in_time(parts_, part, query_.time, row.microseconds, 0) ||
                !selection.accepts(row.thread, row.labels))
                continue;
            std::optional<result::Transfers>& sum =
                findings_.targets[part.labels[row.labels].value].transfers;
            if (!sum) sum.emplace();
            sum->calls += row.calls;
            sum->time += row.time;
            sum->read_bytes += row.read_bytes;
            sum->written_bytes += row.written_bytes;
        }
    }

    // Under filters, one stays if a sample in it passes them.
    void find_stalls(const result::Part& part) {
        const bool sees_calls =
            part.feature_chunks.contains(std::string_view(result::Schema<result::Transfers>::kChunkKind));
        for (const result::Stretch& row : stalls_among(stretches_of(part), part, rows_, *idle_)) {
            const auto time =
                place_in_time(parts_, part, query_.time, row.start_microseconds, row.microseconds);
            if (!time) continue;
            stall_windows_.add(row.thread, {time->from, time->to, static_cast<uint32_t>(stalls_.size())});
            stalls_.emplace_back(
                Stall{{part_number_, *time, row.thread, name_of_thread(part, row.thread)}, row},
                query_.filters.empty());
            stalls_.back().first.may_hide_turns = !sees_calls;
        }
    }

    const Parts& parts_;
    const Query& query_;
    const uint64_t most_;
    const bool lists_idle_;  // A filter has the say on them.
    Findings findings_;
    bool has_tasks_ = false;
    std::map<std::tuple<NodeId, bool, std::string, std::string>, StackWaits> by_stack_;

    // Of the current part.
    size_t part_number_ = 0;
    const result::Part* part_ = nullptr;
    std::vector<LikeWaits> rows_;
    std::optional<IdleWaits> idle_;
    std::vector<std::optional<Cause>> causes_;  // By label.
    std::vector<Nanoseconds> thread_ends_;
    std::vector<std::pair<Stall, bool>> stalls_;  // With whether it is selected.
    Windows stall_windows_;
};

}  // namespace

void for_each_task(const Parts& parts, const result::Part& part, const Query& query,
                   const std::function<void(const std::pair<result::SpanKind, std::string>&,
                                            const result::Span&, Window)>& visit) {
    ThreadSelection selection(part, query);
    for (const result::Span& span : part.spans) {
        if (!is_task_or_frame(span) || !selection.accepts(span.thread, span.label)) continue;
        if (const auto time =
                place_in_time(parts, part, query.time, span.start_microseconds, span.microseconds))
            visit({span.kind, part.labels[span.label].value}, span, *time);
    }
}

Findings survey(const Parts& parts, const Query& query, uint64_t most) {
    Survey survey(parts, query, most);
    const Profile profile =
        walk_samples(parts,
                     {.every_event = true,
                      .keys = {Key::function},
                      .filters = query.filters,
                      .time = query.time,
                      .inlined = query.inlined},
                     {.sample = [&survey](const WalkedSample& sample) { survey.add(sample); },
                      .end_part = [&survey](const result::Part&) { survey.end(); },
                      .more_samples = [&survey](const result::Part& part) { return survey.begin(part); }});
    return survey.finish(profile);
}

}  // namespace sepia::analyzer::latency
