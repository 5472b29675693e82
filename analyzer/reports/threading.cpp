#include "analyzer/reports/threading.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analyzer/render/numbers.h"
#include "analyzer/render/weight_words.h"
#include "analyzer/reports/caveats.h"
#include "analyzer/reports/run_figures.h"
#include "analyzer/waits/wait_advice.h"

namespace sepia::analyzer {
namespace {

constexpr uint64_t kTextThreads = 16;
constexpr uint64_t kWaitRows = 8;
constexpr uint64_t kIdleRows = 3;
constexpr size_t kMostTextBars = 17;
constexpr double kBarWidth = 40;
constexpr Nanoseconds kLeastSpinShown = 5 * kMillisecond;
constexpr Nanoseconds kShortestLastWait = 100 * kMillisecond;

Value label_or_null(const std::string& text) {
    return text.empty() || text == kNoValue ? Value() : Value(text);
}

// Cuts `rows` to the request's limit, and says so.
template <class Row>
void limit_rows(std::vector<Row>& rows, uint64_t limit, const char* noun, Section& section) {
    if (rows.size() <= limit) return;
    section.notes.push_back(
        {fmt::format("Left out: {}. --limit 0 shows all.", counted(rows.size() - limit, noun))});
    rows.resize(limit);
}

Section overview(const Parts& parts, const ThreadLives& lives) {
    const RunFigures figures = measure_run(parts);
    Section section{"Threading",
                    {{"result", parts.name(), "Result"},
                     {"elapsed_seconds", to_seconds(figures.run.elapsed), "Elapsed",
                      format_seconds(to_seconds(figures.run.elapsed))}}};
    add_wait_facts(figures.waits, section.facts);
    if (const std::string terms = selection_terms(lives.profile.query); !terms.empty())
        section.facts.push_back({.label = "Filter", .text = terms + ". It applies to the tables below."});
    append(section.notes, lives.profile.warnings);
    for (Note& note : caveats(figures)) section.notes.push_back(std::move(note));
    return section;
}

Section thread_section(const Parts& parts, const ThreadLives& lives, const Request& request) {
    std::vector<ThreadLife> threads = lives.threads;
    std::stable_sort(threads.begin(), threads.end(), [](const auto& one, const auto& other) {
        return one.time.running + one.time.runnable > other.time.running + other.time.runnable;
    });
    Section section{.title = "Threads, the busiest first"};
    limit_rows(threads, request.row_limit(kTextThreads), "more thread", section);
    // Switches are counted for a whole life.
    const auto count = [&](uint64_t switches) {
        return request.query.time.is_everything() ? Value(switches) : Value();
    };
    const bool shows_spin = lives.knows_spin && std::ranges::any_of(threads, [](const ThreadLife& life) {
                                return life.spin >= kLeastSpinShown && life.spin >= life.time.running / 100;
                            });
    Table& table = section.table.emplace();
    table.columns = {{"lifetime_seconds", "Life", Style::seconds},
                     {"running_seconds", "Running", Style::seconds},
                     {"spin_seconds", shows_spin ? "Of it spin" : "", Style::seconds},
                     {"runnable_seconds", "Runnable", Style::seconds},
                     {"blocked_seconds", "Blocked", Style::seconds},
                     {"waits", "Waits", Style::count},
                     {"preemptions", shows_spin ? "" : "Preempted", Style::count},
                     {"start_seconds"},
                     {"exited"},
                     {"rank", parts.has_ranks() ? "Rank" : ""},
                     {"pid"},
                     {"process"},
                     {"tid", "TID"},
                     {"thread", "Thread"}};
    for (const ThreadLife& life : threads) {
        const result::ThreadTime& time = life.time;
        const Group& names = life.names;
        table.rows.push_back(
            {{to_seconds(life.lifetime()), to_seconds(time.running),
              lives.knows_spin ? Value(to_seconds(life.spin)) : Value(), to_seconds(time.runnable),
              to_seconds(time.blocked), count(time.waits), count(time.preemptions), to_seconds(time.start),
              time.exited, names.rank ? Value(uint64_t{*names.rank}) : Value(), uint64_t{names.pid},
              names.process, uint64_t{names.tid}, names.thread}});
    }
    return section;
}

Section kind_section(const ThreadLives& lives, std::span<const WaitPlace> places, Nanoseconds blocked) {
    std::map<std::string, WaitPlace> by_kind;
    for (const WaitPlace& place : places) {
        WaitPlace& sum = by_kind[lives.group_of(place.node).labels[kKindLabel]];
        sum.time += place.time;
        sum.idle_time += place.idle_time;
    }
    std::vector<std::pair<std::string, WaitPlace>> kinds(by_kind.begin(), by_kind.end());
    std::ranges::stable_sort(kinds, std::greater{}, [&lives](const auto& kind) {
        return std::pair(lives.puts_idle_last ? kind.second.time - kind.second.idle_time : 0,
                         kind.second.time);
    });
    Table table{"kinds",
                {{"seconds", "Blocked", Style::seconds},
                 {"percent", "Share", Style::percent},
                 {"idle_seconds", lives.puts_idle_last ? "Of it idle" : "", Style::seconds},
                 {"kind", "Kind"}}};
    for (const auto& [kind, sum] : kinds)
        table.rows.push_back(
            {{to_seconds(sum.time), percent_of(sum.time, blocked), to_seconds(sum.idle_time), kind}});
    return {.title = "Waits by kind", .table = std::move(table)};
}

// Puts the idle ones last. Text has no room for them there, and they are returned in place of that.
std::vector<WaitPlace> set_idle_apart(const ThreadLives& lives, std::vector<WaitPlace>& places,
                                      const Request& request) {
    if (!lives.puts_idle_last) return {};
    const auto idle = std::stable_partition(places.begin(), places.end(),
                                            [](const WaitPlace& place) { return !place.is_idle(); });
    if (request.format != Format::text) return {};
    std::vector<WaitPlace> apart(idle, places.end());
    places.erase(idle, places.end());
    return apart;
}

// By stack, or by lock.
Section place_section(const ThreadLives& lives, std::vector<WaitPlace> places, Nanoseconds blocked,
                      bool of_locks, const Request& request) {
    Section section{.title = of_locks ? "Most contended locks" : "Top waits"};
    limit_rows(places, request.row_limit(kWaitRows), of_locks ? "more lock" : "more stack", section);
    const bool has_wakers = std::any_of(places.begin(), places.end(),
                                        [](const WaitPlace& place) { return !place.wakers.empty(); });
    section.table = {of_locks ? "locks" : "waits",
                     {{"seconds", "Blocked", Style::seconds},
                      {"percent", "Share", Style::percent},
                      {"threads", "Threads", Style::count},
                      {of_locks ? "type" : "kind", of_locks ? "Type" : "Kind"},
                      {"lock", of_locks ? "Lock" : ""},
                      {"pid"},
                      {"waker", has_wakers ? "Mostly woken by" : ""},
                      {"idle"},
                      {"stack"},
                      {"site", "Where"}}};
    for (const WaitPlace& place : places) {
        const Group& group = lives.group_of(place.node);
        section.table->rows.push_back(
            {{to_seconds(place.time), percent_of(place.time, blocked), uint64_t{place.tids.size()},
              of_locks ? lock_type(lives, place.node) : group.labels[kKindLabel],
              label_or_null(group.labels[kLockLabel]), uint64_t{group.pid},
              label_or_null(place.chief_waker()), place.is_idle(), stack_names(lives.profile, place.node),
              call_site(lives.profile, place.node)}});
    }
    return section;
}

Section idle_section(const ThreadLives& lives, std::vector<WaitPlace> places, Nanoseconds blocked,
                     const Request& request) {
    Request briefer = request;
    briefer.limit = request.limit.value_or(kIdleRows);
    Section section = place_section(lives, std::move(places), blocked, false, briefer);
    section.title = "Idle: parked until there was work, or until another had ended";
    if (section.table->rows.empty()) section.table.reset();
    return section;
}

Section still_blocked_section(const ThreadLives& lives, const Request& request) {
    std::vector<ThreadLife> threads = lives.threads;
    std::erase_if(threads, [](const ThreadLife& life) {
        return life.ended_well || !ended_blocked(life) ||
               life.last_wait_start + kShortestLastWait > life.last_wait_end;
    });
    Section section{.title = "Blocked at the end"};
    limit_rows(threads, request.row_limit(kWaitRows), "more thread", section);
    section.table = {"still_blocked",
                     {{"seconds", "For", Style::seconds},
                      {"pid"},
                      {"tid", "TID"},
                      {"thread", "Thread"},
                      {"kind", "Kind"},
                      {"lock", "Lock"},
                      {"stack"},
                      {"site", "Where"}}};
    for (const ThreadLife& life : threads) {
        const std::vector<std::string>& labels = lives.group_of(life.last_wait).labels;
        section.table->rows.push_back(
            {{to_seconds(life.last_wait_end - life.last_wait_start), uint64_t{life.names.pid},
              uint64_t{life.names.tid}, life.names.thread, labels[kKindLabel],
              label_or_null(labels[kLockLabel]), stack_names(lives.profile, life.last_wait),
              call_site(lives.profile, life.last_wait)}});
    }
    return section;
}

Section usage_section(const CpuUsage& usage, const Request& request) {
    const std::vector<double>& times = usage.by_cpus;
    const double all = std::accumulate(times.begin(), times.end(), 0.0);
    Table table{"cpus_in_use",
                {{"cpus"},
                 {"", "CPUs", Style::count},
                 {"seconds", "Time", Style::seconds},
                 {"percent", "Share", Style::percent},
                 {"", " "}}};
    const size_t step = request.is_abridged_text() ? (times.size() + kMostTextBars - 1) / kMostTextBars : 1;
    for (size_t first = 0; first < times.size(); first += step) {
        const size_t end = std::min(first + step, times.size());
        const double time = std::accumulate(times.begin() + first, times.begin() + end, 0.0);
        table.rows.push_back(
            {{uint64_t{first},
              end - first == 1 ? std::to_string(first) : fmt::format("{}-{}", first, end - 1),
              time * kMicrosecond / kSecond, 100 * time / all,
              std::string(std::lround(kBarWidth * time / all), '#')}});
    }
    double mean = 0;
    for (size_t cpus = 0; cpus < times.size(); ++cpus) mean += cpus * times[cpus] / all;
    return {fmt::format("CPUs in use: {:.2f} on average", mean), {{"mean_cpus", mean}}, std::move(table)};
}

void add_findings(const std::vector<WaitFinding>& findings, Report& report) {
    Table table{"advice", {{"topic"}, {"figures"}, {"try"}}};
    for (const auto& [topic, figures, remedy, time, samples] : findings) {
        table.rows.push_back({{topic, figures, remedy}});
        report.sections.push_back(
            {.title = "Advice: " + topic,
             .facts = {{.label = "Figures", .text = figures}, {.label = "Try", .text = remedy}},
             .role = Role::advice});
    }
    report.sections.push_back({.table = std::move(table)});
}

}  // namespace

Report threading_report(const Parts& parts, const Request& request) {
    if (!request.query.keys.empty()) {
        throw Error(
            "'report threading' has its own tables, and takes no --group-by. For other groupings, run: "
            "sepia report hotspots --weight wait --group-by KEY");
    }
    const ThreadLives lives = read_thread_lives(parts, request.query);
    std::vector<WaitPlace> places = waits_by_stack(lives);
    std::vector<WaitPlace> locks = waits_by_lock(lives);
    const std::vector<WaitFinding> findings = advise_on_waits(parts, lives, locks);
    Nanoseconds blocked = 0;
    Nanoseconds idle = 0;
    for (const WaitPlace& place : places) {
        blocked += place.time;
        idle += place.idle_time;
    }
    Section kinds = kind_section(lives, places, blocked);
    kinds.facts.push_back({"idle_seconds", to_seconds(idle)});
    std::vector<WaitPlace> idle_places = set_idle_apart(lives, places, request);
    set_idle_apart(lives, locks, request);
    Report report{"threading",
                  {overview(parts, lives), thread_section(parts, lives, request), std::move(kinds),
                   place_section(lives, places, blocked, false, request),
                   place_section(lives, locks, blocked, true, request),
                   idle_section(lives, std::move(idle_places), blocked, request),
                   still_blocked_section(lives, request), usage_section(lives.usage, request)}};
    add_findings(findings, report);
    return report;
}

}  // namespace sepia::analyzer
