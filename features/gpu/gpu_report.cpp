#include "features/gpu/gpu_report.h"

#include <fmt/format.h>

#include "analyzer/render/numbers.h"
#include "analyzer/render/source_columns.h"
#include "analyzer/render/weight_words.h"
#include "common/os/files.h"
#include "features/gpu/gpu_survey.h"
#include "features/gpu/gpu_words.h"

namespace sepia::analyzer::gpu {
namespace {

using result::OffloadKind;

constexpr uint64_t kCommandsInText = 12;
constexpr uint64_t kOtherRowsInText = 6;

Value seconds_if(bool is_known, Nanoseconds time) {
    return is_known ? Value(to_seconds(time)) : Value();
}

// Null where no call has its time.
Value device_seconds(const CallSum& sum) {
    return seconds_if(sum.timed_calls != 0 || sum.calls == 0, sum.device_time);
}

Value time_cell(bool is_known, Nanoseconds time) {
    return is_known ? Value(brief_time(time)) : Value();
}

// Keeps the first rows, and says how many it left out.
Section table_section(std::string title, Table table, uint64_t most) {
    Section section{std::move(title)};
    if (table.rows.size() > most) {
        section.notes.push_back(
            fmt::format("Left out: {}. --limit 0 shows all.", counted(table.rows.size() - most, "more row")));
        table.rows.resize(most);
    }
    section.table = std::move(table);
    return section;
}

Section gpu_overview(const Parts& parts, const Query& query, const GpuSurvey& survey) {
    Section section{
        "GPU offload",
        {{"result", parts.name(), "Result"},
         {"elapsed_seconds", to_seconds(survey.elapsed), "Elapsed", format_duration(survey.elapsed)}}};
    if (const std::string terms = selection_terms(query); !terms.empty())
        section.facts.push_back({.label = "Filter", .text = terms});
    return section;
}

void add_device_facts(const GpuSurvey& survey, std::vector<Fact>& facts) {
    const DeviceUse use = survey.all_devices();
    if (!survey.devices.empty()) {
        facts.push_back({.label = "Device",
                         .text = survey.devices.size() == 1
                                     ? survey.devices.begin()->first.name
                                     : fmt::format("{}, added up", survey.devices.size())});
    }
    const auto with_share = [&use](Nanoseconds time) {
        return fmt::format("{} ({})", brief_time(time), format_percent(percent_of(time, use.total())));
    };
    const auto label = [&use](const char* text) { return use.is_whole ? text : ""; };
    facts.insert(facts.end(),
                 {{"device_busy_seconds", seconds_if(use.is_whole, use.busy), label("Busy"),
                   with_share(use.busy) + ", from its first command to its last"},
                  {"device_idle_seconds", seconds_if(use.is_whole, use.idle()), label("Idle"),
                   fmt::format("{}: {} with nothing queued, {} in delays", with_share(use.idle()),
                               brief_time(use.unfed), brief_time(use.delayed))},
                  {"nothing_queued_seconds", seconds_if(use.is_whole, use.unfed)}});
}

Section totals_section(const GpuSurvey& survey) {
    const CallSum kernels = survey.sum_of(OffloadKind::kernel);
    const CallSum transfers = survey.sum_of(OffloadKind::to_device, OffloadKind::shared);
    const CallSum builds = survey.sum_of(OffloadKind::build);
    const CallSum all = survey.sum_of(OffloadKind::kernel, OffloadKind::wait);
    const uint64_t to_device = survey.sum_of(OffloadKind::to_device).amount;
    const uint64_t to_host = survey.sum_of(OffloadKind::to_host).amount;
    const auto label = [](const CallSum& sum, const char* text) { return sum.calls != 0 ? text : ""; };
    const auto time_in = [](const CallSum& sum, const char* noun) {
        return fmt::format("{} in {}", sum.timed_calls != 0 ? brief_time(sum.device_time) : "an unknown time",
                           counted(sum.calls, noun));
    };
    const std::string moved =
        to_device + to_host == 0
            ? ""
            : fmt::format("; {} to the device, {} back", brief_bytes(to_device), brief_bytes(to_host));
    Section section{"Device and host"};
    add_device_facts(survey, section.facts);
    section.facts.insert(
        section.facts.end(),
        {{"kernel_seconds", device_seconds(kernels), label(kernels, "Kernels"), time_in(kernels, "run")},
         {"transfer_seconds", device_seconds(transfers), label(transfers, "Transfers"),
          time_in(transfers, "call") + moved},
         {"bytes_to_device", to_device},
         {"bytes_to_host", to_host},
         {"host_wait_seconds", to_seconds(all.wait_time), label(all, "Host"),
          fmt::format("waited {} for the device, and took {} to queue work", brief_time(all.wait_time),
                      brief_time(all.host_time - all.wait_time))},
         {"host_queueing_seconds", to_seconds(all.host_time - all.wait_time)},
         {"build_seconds", to_seconds(builds.host_time), label(builds, "Building"),
          fmt::format("{} in {}", brief_time(builds.host_time), counted(builds.calls, "call"))}});
    if (survey.sites.empty()) section.notes.emplace_back("No OpenCL kernel or transfer was seen.");
    return section;
}

Table commands_table(const GpuSurvey& survey) {
    Table table{.columns = {{"", "Time", Style::seconds, "unknown"},
                            {"", "Calls", Style::count},
                            {"", "Mean", Style::seconds},
                            {"", "Bytes", Style::bytes},
                            {"", "Rate", Style::bytes},
                            {"name", "Kernel or transfer", Style::symbol},
                            {"kind"},
                            {"calls", "", Style::count},
                            {"device_seconds", "", Style::seconds},
                            {"bytes", "", Style::bytes},
                            {"direction"},
                            {"mean_seconds", "", Style::seconds},
                            {"max_seconds", "", Style::seconds},
                            {"work_items", "", Style::count},
                            {"timed_calls", "", Style::count},
                            {"function", "", Style::symbol}}};
    for (const auto& [name, kind, sum, site, stack] : survey.commands) {
        const bool is_kernel = kind == OffloadKind::kernel;
        const bool is_timed = sum.timed_calls != 0;
        const Nanoseconds mean = is_timed ? sum.whole_device_time / sum.timed_calls : 0;
        const Value bytes = is_kernel ? Value() : Value(sum.amount);
        table.rows.push_back(
            {{time_cell(is_timed, sum.device_time), sum.calls, time_cell(is_timed, mean), bytes,
              text_or_null(moves_bytes(kind) ? brief_rate(sum.timed_amount, sum.whole_device_time) : ""),
              name, kind_word(kind), sum.calls, device_seconds(sum), bytes,
              text_or_null(direction_words(kind)), seconds_if(is_timed, mean),
              seconds_if(sum.longest != 0, sum.longest), is_kernel ? Value(sum.amount) : Value(),
              sum.timed_calls, site.function}});
    }
    return table;
}

Table sites_table(const GpuSurvey& survey) {
    Table table{"call_sites",
                {{"", "Device", Style::seconds},
                 {"", "Host", Style::seconds},
                 {"calls", "Calls", Style::count},
                 {"name", "What", Style::symbol},
                 {"function", "Called from", Style::symbol},
                 {"", "Line", Style::path},
                 {"source_line", "", Style::path},
                 {"kind"},
                 {"device_seconds", "", Style::seconds},
                 {"host_seconds", "", Style::seconds},
                 {"wait_seconds", "", Style::seconds},
                 {"stack"}}};
    for (const auto& [name, kind, sum, site, stack] : survey.sites) {
        table.rows.push_back(
            {{time_cell(sum.timed_calls != 0, sum.device_time), brief_time(sum.host_time), sum.calls, name,
              site.function, os::base_name(site.source_line), text_or_null(site.source_line), kind_word(kind),
              device_seconds(sum), to_seconds(sum.host_time), to_seconds(sum.wait_time), stack}});
    }
    return table;
}

Table idle_work_table(const GpuSurvey& survey) {
    Table table{"idle_work",
                {{"cpu_seconds", "CPU time", Style::seconds}, {"function", "Function", Style::symbol}}};
    if (!survey.all_devices().is_whole) return table;
    for (const IdleWork& work : survey.idle_work)
        table.rows.push_back({{to_seconds(work.time), work.function}});
    return table;
}

Table devices_table(const GpuSurvey& survey, bool has_ranks) {
    Table table{"devices",
                {{"busy_seconds", "Busy", Style::seconds, "unknown"},
                 {"idle_seconds", "Idle", Style::seconds, "unknown"},
                 {"nothing_queued_seconds", "", Style::seconds},
                 {"rank", has_ranks ? "Rank" : ""},
                 {"pid", "PID"},
                 {"name", "Device"}}};
    for (const auto& [key, use] : survey.devices) {
        table.rows.push_back(
            {{seconds_if(use.is_whole, use.busy), seconds_if(use.is_whole, use.idle()),
              seconds_if(use.is_whole, use.unfed), key.rank ? Value(uint64_t{*key.rank}) : Value(),
              uint64_t{key.pid}, key.name}});
    }
    return table;
}

}  // namespace

Report gpu_report(const Parts& parts, const Request& request) {
    if (!request.query.keys.empty()) {
        throw Error(
            "'report gpu' has its own tables, and takes no --group-by. For other groupings, run: "
            "sepia report hotspots --event device-time --group-by KEY");
    }
    const GpuSurvey survey = survey_calls(parts, request.query);
    if (survey.analysis != kAnalysis && !survey.analysis.empty())
        throw Error(
            fmt::format("{} has no trace of OpenCL. Run: collect gpu-offload -- COMMAND", parts.name()));

    Report report{"gpu", {gpu_overview(parts, request.query, survey), totals_section(survey)}};
    // After a collection the summary, which has the result's notes, takes the place of the first section.
    report.sections[0].notes = survey.notes;
    append(report.sections[1].notes, survey.caveats);
    const auto add = [&](const char* title, Table table, uint64_t rows_in_text, size_t least_in_text = 1) {
        if (request.format != Format::text || table.rows.size() >= least_in_text)
            report.sections.push_back(
                table_section(title, std::move(table), request.row_limit(rows_in_text)));
    };
    add("On the device", commands_table(survey), kCommandsInText);
    add("By call site", sites_table(survey), kOtherRowsInText);
    add("What the host ran while nothing was queued", idle_work_table(survey), kOtherRowsInText / 2);
    add("By device and process", devices_table(survey, parts.has_ranks()), kCommandsInText, 2);
    return with_source_files(std::move(report));
}

}  // namespace sepia::analyzer::gpu
