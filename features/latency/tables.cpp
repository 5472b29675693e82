#include "features/latency/tables.h"

#include <fmt/format.h>

#include "analyzer/query/selected_spans.h"
#include "analyzer/render/numbers.h"
#include "common/result/waits.h"

namespace sepia::analyzer::latency {
namespace {

using result::Timing;

constexpr uint64_t kTextRows = 8;
constexpr uint64_t kIdleTextRows = 4;
constexpr size_t kHoldersInText = 4;

// Makes a table a row at a time, with each cell beside its column.
class TableMaker {
public:
    explicit TableMaker(const char* key) : table_{key} {}

    void cell(Column column, Value value) {
        if (table_.rows.empty()) table_.columns.push_back(std::move(column));
        cells_.push_back(std::move(value));
    }

    void time(const char* key, const char* title, std::optional<Nanoseconds> time) {
        cell({key}, time ? Value(to_seconds(*time)) : Value());
        cell({"", title, Style::real, "-"}, time ? Value(1e3 * to_seconds(*time)) : Value());
    }

    void stack(const char* key, const NamedStack& stack) {
        cell({key}, stack.names.empty() ? Value() : Value(stack.names));
    }

    // These keys also lead to the timeline.
    void occasion(const Occasion& at, Nanoseconds length) {
        cell({"start_seconds", "At", Style::seconds}, to_seconds(at.time.from * kMicrosecond));
        time("seconds", "ms", length);
        cell({"rank", at.name.rank ? "Rank" : "", Style::count},
             at.name.rank ? Value(uint64_t{*at.name.rank}) : Value());
        cell({"pid"}, uint64_t{at.name.pid});
        cell({"tid"}, uint64_t{at.name.tid});
    }

    // Text has a column of signs only where a row needs one.
    void doubts(bool is_estimated, std::optional<bool> is_whole = std::nullopt) {
        cell({"estimated"}, is_estimated);
        if (is_whole) cell({"whole"}, *is_whole);
        const std::string signs = std::string(is_estimated ? "~" : "") + (is_whole == false ? "+" : "");
        cell({}, signs);
        if (!signs.empty()) table_.columns[cells_.size() - 1].title = " ";
    }

    void end_row() { table_.rows.push_back({std::exchange(cells_, {})}); }

    // `add_row` is first tried on a blank item, so that a table without rows has its columns too.
    template <class Items, class AddRow>
    static Section of(const char* key, std::string title, Items&& items, uint64_t limit, AddRow add_row) {
        TableMaker maker(key);
        Section section{std::move(title)};
        if (items.empty()) {
            typename std::remove_cvref_t<Items>::value_type blank{};
            add_row(maker, blank);
        }
        for (auto& item : items) {
            if (maker.table_.rows.size() == limit) {
                section.notes.emplace_back(fmt::format("Left out: {} more. --limit 0 shows all.",
                                                       format_count(items.size() - limit)));
                break;
            }
            add_row(maker, item);
            maker.end_row();
        }
        section.table = std::move(maker.table_);
        return section;
    }

private:
    Table table_;
    std::vector<Value> cells_;
};

std::optional<Nanoseconds> time_if(bool is_known, Nanoseconds time) {
    return is_known ? std::optional(time) : std::nullopt;
}

const char* name_of_basis(HolderBasis basis) {
    return basis == HolderBasis::lock ? "lock" : basis == HolderBasis::wakeup ? "wake-up" : "timing";
}

std::string what_was_awaited(const Cause& cause) {
    if (cause.is_lock) return cause.target;
    const std::string& how = cause.call.empty() ? cause.kind : cause.call;
    return cause.target.empty() ? how : how + " " + cause.target;
}

void add_wait(TableMaker& row, const LongWait& wait) {
    const Timing timing = wait.row.timing;
    // The labels of an estimated stack are those of another wait.
    const std::string waker = timing == Timing::killed  ? result::waits::kNotWoken
                              : wait.is_stack_estimated ? ""
                                                        : wait.cause.waker;
    const bool has_wakeup = timing == Timing::exact && wait.row.runnable_microseconds != 0;
    row.occasion(wait.at, wait.row.length);
    row.doubts(wait.is_stack_estimated || wait.is_polled, timing != Timing::cut);
    row.cell({"runnable_seconds"},
             has_wakeup ? Value(to_seconds(wait.row.runnable_microseconds * kMicrosecond)) : Value());
    row.cell({"thread", "Thread"}, wait.at.name.name);
    row.cell({"kind"}, wait.cause.kind);
    row.cell({"syscall"}, text_or_null(wait.cause.call));
    row.cell({"target"}, text_or_null(wait.cause.target));
    row.cell({"", "For"}, what_was_awaited(wait.cause));
    row.cell({"function"}, text_or_null(wait.stack.function));
    row.stack("stack", wait.stack);
    row.cell({"site", "Where"}, wait.stack.site);
    row.cell({"holder"}, wait.holder ? Value(wait.holder->name) : Value());
    row.cell({"holder_tid"}, wait.holder ? Value(uint64_t{wait.holder->tid}) : Value());
    row.cell({"holder_from"}, wait.holder ? Value(std::string(name_of_basis(wait.holder_basis))) : Value());
    row.stack("holder_stack", wait.holder_stack);
    row.cell({"waker"}, waker == result::waits::kUnknown ? Value() : text_or_null(waker));
    row.stack("waker_stack", wait.waker_stack);
}

struct Behind {
    const LongWait* wait = nullptr;
    bool is_wakeup = false;
};

void add_behind(TableMaker& row, const Behind& behind) {
    const LongWait& wait = *behind.wait;
    const NamedStack& stack = behind.is_wakeup ? wait.waker_stack : wait.holder_stack;
    const ThreadName& holder = *wait.holder;
    row.occasion({.time = wait.at.time, .name = holder}, wait.row.length);
    row.doubts(wait.holder_basis == HolderBasis::timing);
    row.cell({"thread", "Thread"}, holder.name);
    row.cell({"", "Did"}, std::string(behind.is_wakeup     ? "woke it in"
                                      : wait.cause.is_lock ? "held it in"
                                                           : "was in"));
    row.cell({"function"}, text_or_null(stack.function));
    row.stack("stack", stack);
    row.cell({"site", "Where", Style::text, "[no samples]"}, stack.site);
}

void add_site(TableMaker& row, Site& site) {
    row.cell({"function"}, site.stack.function);
    row.cell({"waits", "Waits", Style::count, "-"}, site.is_counted ? Value(site.lengths.count()) : Value());
    row.cell({"total_seconds", "Total", Style::seconds}, to_seconds(site.total));
    row.time("p50_seconds", "p50 ms", time_if(site.is_counted, site.lengths.percentile(50)));
    row.time("p99_seconds", "p99 ms", time_if(site.is_counted, site.lengths.percentile(99)));
    row.time("max_seconds", "Max ms",
             time_if(site.longest != 0, site.is_counted ? site.lengths.percentile(100) : site.longest));
    row.doubts(site.is_estimated);
    row.cell({"idle"}, site.is_idle);
    row.cell({"kind"}, site.kind);
    row.cell({"syscall"}, text_or_null(site.call));
    row.stack("stack", site.stack);
    row.cell({"site", "Where"}, site.stack.short_site);
}

}  // namespace

void add_longest(const Findings& findings, const Request& request, Report& report) {
    report.sections.push_back(
        TableMaker::of("longest", "Longest waits", findings.longest, UINT64_MAX, add_wait));
    std::vector<Behind> behind;
    const uint64_t most = request.limit ? UINT64_MAX : kHoldersInText;
    uint64_t waits = 0;
    for (const LongWait& wait : findings.longest) {
        if (!wait.holder || waits++ >= most) continue;
        behind.push_back({&wait});
        const bool is_holders = wait.row.owner == 0 || wait.row.owner == wait.row.waker;
        if (is_holders && !wait.waker_stack.names.empty() &&
            wait.waker_stack.names != wait.holder_stack.names)
            behind.push_back({&wait, true});
    }
    if (request.format == Format::text && !behind.empty())
        report.sections.push_back(
            TableMaker::of("holders", "Who kept them waiting", behind, UINT64_MAX, add_behind));
}

void add_stalls(const Findings& findings, Report& report) {
    report.sections.push_back(TableMaker::of(
        "stalls", "Stalls: the longest stretches between two waits", findings.stalls, UINT64_MAX,
        [](TableMaker& row, const Stall& stall) {
            row.occasion(stall.at, stall.row.microseconds * kMicrosecond);
            row.time("running_seconds", "On CPU", stall.row.running_microseconds * kMicrosecond);
            row.doubts(stall.row.timing == Timing::polled || stall.is_from_samples,
                       stall.row.timing != Timing::cut);
            row.cell({"thread", "Thread"}, stall.at.name.name);
            row.cell({"function"}, text_or_null(stall.stack.function));
            row.stack("stack", stall.stack);
            row.cell({"stack_percent"}, value_or_null(stall.stack_percent));
            row.cell({"site"}, text_or_null(stall.stack.site));
            const bool stood_in_line = stall.row.running_microseconds < stall.row.microseconds / 2;
            row.cell({"", "Mostly in", Style::text, "[no samples]"},
                     stall.stack.site.empty() && stood_in_line ? result::waits::kInLine : stall.stack.site);
        }));
}

void add_sites(Findings& findings, const Request& request, Report& report) {
    std::vector<Site>& sites = findings.sites;
    // Other formats have them last.
    const auto first_idle =
        request.format == Format::text ? std::ranges::find(sites, true, &Site::is_idle) : sites.end();
    report.sections.push_back(TableMaker::of(kMainTable, "Waits by call site",
                                             std::span(sites.begin(), first_idle),
                                             request.row_limit(kTextRows), add_site));
    if (first_idle == sites.end()) return;
    report.sections.push_back(
        TableMaker::of("idle", "Idle: parked until there was work, or until another had ended",
                       std::span(first_idle, sites.end()), request.row_limit(kIdleTextRows), add_site));
}

void add_targets(const Findings& findings, const Request& request, Report& report) {
    std::vector<std::pair<std::string, TargetUse>> targets(findings.targets.begin(), findings.targets.end());
    std::ranges::stable_sort(targets, std::greater{}, [](const auto& entry) { return entry.second.time(); });
    const bool has_bytes =
        std::ranges::any_of(targets, [](const auto& entry) { return entry.second.transfers.has_value(); });
    Section section = TableMaker::of(
        "io", has_bytes ? "I/O by file and socket" : "I/O by file and socket: the calls that blocked",
        targets, request.row_limit(kTextRows), [has_bytes](TableMaker& row, const auto& entry) {
            const TargetUse& use = entry.second;
            const result::Transfers sums = use.transfers.value_or(result::Transfers());
            const auto bytes = [&use](uint64_t count) { return use.transfers ? Value(count) : Value(); };
            row.cell({"calls", "Calls", Style::count}, use.transfers ? sums.calls : use.waits);
            row.cell({"seconds", "Time", Style::seconds}, to_seconds(use.time()));
            row.cell({"waits", has_bytes ? "Waits" : "", Style::count}, use.waits);
            row.cell({"wait_seconds"}, to_seconds(use.waiting));
            row.cell({"bytes"}, bytes(sums.read_bytes + sums.written_bytes));
            row.cell({"read_bytes", has_bytes ? "Read" : "", Style::bytes, "-"}, bytes(sums.read_bytes));
            row.cell({"written_bytes", has_bytes ? "Written" : "", Style::bytes, "-"},
                     bytes(sums.written_bytes));
            row.doubts(use.is_estimated);
            row.cell({"target", "Target", Style::path}, entry.first);
        });
    if (findings.lost_transfers != 0) {
        section.notes.push_back(
            warning(fmt::format("{} came faster than they could be recorded, and are missing from the calls "
                                "and bytes of I/O. Raise "
                                "SEPIA_BPF_RING_KIB, or give the collector a CPU.",
                                counted(findings.lost_transfers, "call"))));
    }
    report.sections.push_back(std::move(section));
}

void add_tasks(Findings& findings, const Request& request, Report& report) {
    using Name = std::pair<result::SpanKind, std::string>;
    std::vector<std::pair<Name, TaskKind>> kinds(std::make_move_iterator(findings.tasks.begin()),
                                                 std::make_move_iterator(findings.tasks.end()));
    std::ranges::stable_sort(kinds, std::greater{}, [](const auto& entry) { return entry.second.total; });
    const uint64_t limit = request.row_limit(kTextRows);
    report.sections.push_back(
        TableMaker::of("tasks", "Tasks and frames", kinds, limit, [](TableMaker& row, auto& entry) {
            Lengths& lengths = entry.second.lengths;
            row.cell({"count", "Count", Style::count}, lengths.count());
            row.cell({"total_seconds", "Total", Style::seconds}, to_seconds(entry.second.total));
            row.time("p50_seconds", "p50 ms", lengths.percentile(50));
            row.time("p99_seconds", "p99 ms", lengths.percentile(99));
            row.time("max_seconds", "Max ms", lengths.percentile(100));
            row.cell({"slowest"}, entry.second.slowest);
            row.cell({"kind", "Kind"}, std::string(span_kind_name(entry.first.first)));
            row.cell({"name", "Name"}, entry.first.second);
        }));
    std::vector<std::pair<Name, Excess>> excesses;
    for (size_t index = 0; index < std::min<uint64_t>(kinds.size(), limit); ++index) {
        for (const Excess& excess : kinds[index].second.excesses)
            excesses.emplace_back(kinds[index].first, excess);
    }
    report.sections.push_back(TableMaker::of(
        "slowest_tasks", "What the slowest 1% did that the median ones did not", excesses, UINT64_MAX,
        [](TableMaker& row, const auto& entry) {
            constexpr const char* kStates[] = {"running", "runnable", "blocked"};
            const Excess& excess = entry.second;
            row.time("extra_seconds", "More ms", excess.time);
            row.cell({"kind"}, std::string(span_kind_name(entry.first.first)));
            row.cell({"name", "Name"}, entry.first.second);
            row.cell({"state", "State"}, std::string(kStates[static_cast<size_t>(excess.state)]));
            row.cell({"function"}, excess.stack.function);
            row.stack("stack", excess.stack);
            row.cell({"site", "Where"}, excess.stack.site);
        }));
}

}  // namespace sepia::analyzer::latency
