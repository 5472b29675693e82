// Where each rank was when a job died or hung, and the ring of ranks that wait for each other.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analyzer/query/rank_roll.h"
#include "analyzer/render/numbers.h"
#include "common/text/split.h"
#include "features/mpi/report/sections.h"
#include "features/mpi/report/verdict.h"

namespace sepia::analyzer::mpi {
namespace {

constexpr uint64_t kLastCallsInText = 16;
constexpr size_t kMostLacksNamed = 3;
constexpr size_t kMostOfRingNamed = 6;

// Ranks are last seen at different moments, so calls that were about to end can look like a ring.
constexpr Time kStuckAfter = 200 * kMillisecond;

std::string describe_lack(const Lack& lack) {
    const std::string ranks = lack.ranks.empty() ? "any rank" : ranks_text(lack.ranks);
    if (lack.step == Step::awaits_collective) return ranks + " to join";
    return fmt::format("{} to {} {}", ranks, lack.step == Step::awaits_send ? "receive" : "send",
                       lack.tag == kAny ? "any tag" : fmt::format("tag {}", lack.tag));
}

std::string describe_lacks(const LastCall& call) {
    std::vector<std::string> words;
    for (const Lack& lack : std::span(call.lacks).first(std::min(call.lacks.size(), kMostLacksNamed)))
        words.push_back(describe_lack(lack));
    if (call.lacks.size() > words.size())
        words.push_back(fmt::format("{} more", call.lacks.size() - words.size()));
    return text::join(words, "; ");
}

// Those that cannot go on before each rank that they lack does, by number. A thread that is outside MPI
// could still free its rank, and a poll can give up.
std::map<uint32_t, const LastCall*> stuck_ranks(const Survey& survey) {
    const Job& job = survey.job;
    std::map<uint32_t, const LastCall*> stuck;
    std::vector<bool> is_inside(job.threads.size());
    for (const LastCall& call : survey.replayed.last_calls) is_inside[call.act.thread] = call.is_inside;
    for (const LastCall& call : survey.replayed.last_calls) {
        const JobRank& rank = job.ranks[job.threads[call.act.thread].rank];
        const JobSite& site = job.sites[call.act.site];
        const bool needs_all =
            call.lacks.size() == 1 || !(site.call.ends_with("any") || site.call.ends_with("some"));
        const bool is_alone =
            std::ranges::all_of(rank.threads, [&](uint32_t thread) { return is_inside[thread]; });
        if (call.is_inside && site.blocks && needs_all && is_alone && call.act.time.length() >= kStuckAfter)
            stuck.emplace(rank.number, &call);
    }
    return stuck;
}

// Depth first, without recursion. Empty where there is none.
std::vector<uint32_t> find_ring(const std::map<uint32_t, const LastCall*>& stuck) {
    std::map<uint32_t, std::vector<uint32_t>> untried;
    for (const auto& [number, call] : stuck) {
        std::vector<uint32_t>& lacked = untried[number];
        for (const Lack& lack : call->lacks)
            lacked.insert(lacked.end(), lack.ranks.begin(), lack.ranks.end());
    }
    while (!untried.empty()) {
        std::vector<uint32_t> path = {untried.begin()->first};
        while (!path.empty()) {
            std::vector<uint32_t>& lacked = untried[path.back()];
            if (lacked.empty()) {
                untried.erase(path.back());
                path.pop_back();
                continue;
            }
            const uint32_t next = lacked.back();
            lacked.pop_back();
            if (!untried.contains(next)) continue;
            if (const auto start = std::ranges::find(path, next); start != path.end())
                return {start, path.end()};
            path.push_back(next);
        }
    }
    return {};
}

}  // namespace

std::string describe_deadlock(const Survey& survey) {
    const std::map<uint32_t, const LastCall*> stuck = stuck_ranks(survey);
    const std::vector<uint32_t> ring = find_ring(stuck);
    if (ring.empty()) return "";
    std::string text = fmt::format("rank {}", ring.front());
    for (size_t index = 0; index < std::min(ring.size(), kMostOfRingNamed); ++index) {
        text += fmt::format("{} waits in {} for rank {}", index == 0 ? "" : ", which",
                            survey.job.sites[stuck.at(ring[index])->act.site].call,
                            ring[(index + 1) % ring.size()]);
    }
    if (ring.size() > kMostOfRingNamed)
        text += fmt::format(", and so on around {} ranks", format_count(ring.size()));
    return text;
}

Section last_call_section(const Survey& survey, const Request& request) {
    const Job& job = survey.job;
    std::vector<const LastCall*> calls;
    for (const LastCall& call : survey.replayed.last_calls) {
        if (job.threads[call.act.thread].is_selected) calls.push_back(&call);
    }
    // Among many, the ranks that the others wait for are most likely those outside MPI.
    std::stable_partition(calls.begin(), calls.end(), [](const LastCall* call) { return !call->is_inside; });
    const std::string ring = describe_deadlock(survey);
    Section section{calls.empty() ? "" : "Unfinished: where each rank was last seen",
                    {{"deadlock", text_or_null(ring), ring.empty() ? "" : "Deadlock", ring}}};
    calls.resize(rows_shown(calls.size(), kLastCallsInText, request, section));
    Table& table = section.table.emplace(Table{"unfinished"});
    table.columns = {{"rank", "Rank", Style::count},
                     {"tid"},
                     {"start_seconds"},
                     {"seconds", "For", Style::seconds},
                     {"in_call"},
                     {"call"},
                     {"", "Call"},
                     {"function"},
                     {"source_line"},
                     {"", "Called from", Style::symbol},
                     {"waits_for", "Waits for"}};
    for (const LastCall* call : calls) {
        const JobThread& thread = job.threads[call->act.thread];
        const JobRank& rank = job.ranks[thread.rank];
        const JobSite& site = job.sites[call->act.site];
        const Period time =
            call->is_inside ? call->act.time : Period{call->act.time.to, job.corrected(rank, rank.run.to)};
        table.rows.push_back(
            {{uint64_t{rank.number}, uint64_t{thread.owner.tid}, seconds_of(time.from),
              seconds_of(time.length()), call->is_inside, site.call,
              (call->is_inside ? "" : "after ") + site.call, site.function, text_or_null(site.source_line),
              place_of(site), text_or_null(describe_lacks(*call))}});
    }
    return section;
}

}  // namespace sepia::analyzer::mpi
