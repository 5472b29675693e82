// Reads the parts of a result into a Job.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "analyzer/query/rank_roll.h"
#include "analyzer/query/sample_walk.h"
#include "analyzer/query/selection.h"
#include "features/mpi/job/job.h"

namespace sepia::analyzer::mpi {
namespace {

using features::mpi::Trace;

// The two clocks of a host are read one after the other, so their difference varies a little.
constexpr Time kSameBoot = kMillisecond;

Time bounded(uint64_t nanoseconds) {
    return static_cast<Time>(std::min<uint64_t>(nanoseconds, kNever / 8));
}

Time difference(uint64_t one, uint64_t other) {
    return one >= other ? bounded(one - other) : -bounded(other - one);
}

Period range_of(const Parts& parts, const TimeRange& time) {
    const auto from_microseconds = [](uint64_t count) {
        return count >= kNever / kMicrosecond ? kNever : static_cast<Time>(count * kMicrosecond);
    };
    Period range{time.from == 0 && parts.range().since == 0 ? -kNever : from_microseconds(time.from),
                 from_microseconds(time.to)};
    if (parts.range().until != UINT64_MAX)
        range.to = std::min(range.to, difference(parts.range().until, parts.origin()));
    return range;
}

JobSite describe_site(const result::Part& part, const features::mpi::Site& site) {
    const result::Location& location = part.locations[site.location];
    const result::SourceFrame& frame = part.source_frames[location.source];
    const bool has_source = location.source != result::kNoSourceFrame;
    const bool has_line = has_source && frame.file != result::kNoFile && frame.line != 0;
    return {part.labels[site.function].value,
            part.functions[has_source ? frame.function : location.function].name,
            has_line ? fmt::format("{}:{}", part.files[frame.file].path, frame.line) : "", site.role,
            site.blocks};
}

class JobLoader {
public:
    JobLoader(const Parts& parts, const Query& query, Job& job) : parts_(parts), job_(job) {
        for (const Filter& filter : query.filters) {
            if (!applies_to_calls(filter)) {
                throw Error(fmt::format(
                    "--filter {} has no meaning for MPI calls. Filter by rank, process or thread, "
                    "or by the caller's function, module, source-file or source-line.",
                    filter_text(filter)));
            }
            (filter.key == Key::rank   ? of_ranks_
             : is_code_key(filter.key) ? of_code_
                                       : of_threads_)
                .filters.push_back(filter);
        }
    }

    void begin(const result::Part& part) {
        job_.is_of_mpi_trace |= part.run.analysis == "mpi-trace";
        traced_.assign(part.threads.size(), kNone);
        if (!features::mpi::has_trace(part)) return tell_why_not(part);
        std::optional<Trace> trace;
        try {
            trace = features::mpi::read_trace(part);
        } catch (const Error& error) {
            job_.notes.push_back(warning(fmt::format("A trace is left out, since {}", error.what())));
            return;
        }
        add_ids(part, *trace);
        for (const features::mpi::Rank& rank : trace->ranks) add_rank(part, *trace, rank);
    }

    void add(const WalkedSample& sample) {
        const uint32_t thread = traced_[sample.row.thread];
        if (thread == kNone) return;
        samples_[thread].push_back({bounded(sample.row.microseconds * kMicrosecond), sample.node,
                                    static_cast<uint32_t>(std::min<uint64_t>(sample.weight, UINT32_MAX))});
    }

    void end() {
        for (auto& [thread, samples] : samples_) {
            if (!std::ranges::is_sorted(samples, {}, &TimedSample::time))
                std::ranges::sort(samples, {}, &TimedSample::time);
            job_.threads[thread].samples = store_samples(samples, job_.spill);
        }
        samples_.clear();
    }

    void finish() {
        std::ranges::sort(job_.ranks, {}, &JobRank::number);
        if (!job_.ranks.empty()) job_.by_number.assign(job_.ranks.back().number + 1, kNone);
        for (uint32_t index = 0; index < job_.ranks.size(); ++index) {
            job_.by_number[job_.ranks[index].number] = index;
            for (const uint32_t thread : job_.ranks[index].threads) job_.threads[thread].rank = index;
        }
        if (repeated_.empty()) return;
        job_.notes.push_back(
            warning(fmt::format("The result has several processes as {}, so it holds more than one job. Only "
                                "the first of each is "
                                "read. Give each job a result of its own.",
                                ranks_text({repeated_.begin(), repeated_.end()}))));
    }

private:
    struct HostClock {
        uint32_t id = 0;
        Nanoseconds monotonic = 0;  // The start of the host's first part,
        Time start = 0;             // and the same from the origin.
    };

    void tell_why_not(const result::Part& part) {
        for (const Note& note : part.notes) {
            if (note.text.find("MPI") != std::string::npos && reasons_.size() < 3 &&
                reasons_.insert(note.text).second)
                job_.notes.push_back(note);
        }
    }

    uint32_t add_group(const std::vector<Members>& group) {
        std::vector<int64_t> key;
        for (const Members& run : group) key.insert(key.end(), {run.first, run.stride, run.count});
        const auto [entry, is_new] = groups_.try_emplace(std::move(key), job_.groups.size());
        if (is_new) job_.groups.push_back(group);
        return entry->second;
    }

    void add_ids(const result::Part& part, const Trace& trace) {
        PartIds& ids = job_.parts.emplace_back(PartIds{part.path});
        for (const features::mpi::Site& row : trace.sites) {
            JobSite site = describe_site(part, row);
            const auto [entry, is_new] = sites_.try_emplace(
                site.call + '\0' + site.function + '\0' + site.source_line, job_.sites.size());
            if (is_new) job_.sites.push_back(std::move(site));
            ids.sites.push_back(entry->second);
        }
        for (const features::mpi::Communicator& row : trace.communicators) {
            const auto [entry, is_new] = communicators_.try_emplace(row.identity, job_.communicators.size());
            if (is_new) {
                job_.communicators.push_back(
                    {part.labels[row.name].value, add_group(trace.groups[row.group]),
                     row.remote_group == 0 ? kNone : add_group(trace.groups[row.remote_group - 1])});
            }
            ids.communicators.push_back(entry->second);
        }
    }

    // Parts of one host are placed by its monotonic clock, which is exact. Containers can share a host's name
    // and not its clock.
    void place_in_time(const result::Run& run, JobRank& rank) {
        const Time start = difference(run.start_realtime, parts_.origin());
        const auto start_by = [&run](const HostClock& clock) {
            return clock.start + difference(run.start_monotonic, clock.monotonic);
        };
        std::vector<HostClock>& clocks = clocks_[run.host];
        auto clock = std::ranges::find_if(
            clocks, [&](const HostClock& known) { return std::abs(start_by(known) - start) < kSameBoot; });
        if (clock == clocks.end()) {
            clock =
                clocks.insert(clock, {static_cast<uint32_t>(job_.clocks.size()), run.start_monotonic, start});
            job_.clocks.emplace_back();
        }
        rank.clock = clock->id;
        rank.run = {start_by(*clock), start_by(*clock) + bounded(run.elapsed)};
    }

    std::vector<bool> selected_sites(const result::Part& part, const Trace& trace) const {
        std::vector<bool> selected;
        if (of_code_.filters.empty() || part.threads.empty()) return selected;
        Selection selection(part, of_code_);
        for (const features::mpi::Site& site : trace.sites)
            selected.push_back(selection.accepts({.leaf = site.location}));
        return selected;
    }

    void add_threads(const result::Part& part, const Trace& trace, const std::vector<bool>& sites,
                     JobRank& rank) {
        std::optional<Selection> selection;
        if (!of_threads_.filters.empty() && !trace.sites.empty()) selection.emplace(part, of_threads_);
        for (const features::mpi::ThreadCalls& calls : trace.threads) {
            if (calls.rank != rank.number) continue;
            rank.threads.push_back(traced_[calls.thread] = job_.threads.size());
            JobThread& thread = job_.threads.emplace_back();
            thread.owner = owner_of(part, calls.thread);
            thread.is_selected =
                rank.is_selected && (!selection || selection->accepts({.thread = calls.thread}));
            thread.selected_sites = sites;
            for (const result::Chunk* chunk : calls.chunks)
                thread.chunks.push_back({chunk->rows, job_.spill.put(chunk->bytes)});
        }
        const auto is_selected = [this](uint32_t thread) { return job_.threads[thread].is_selected; };
        if (selection) rank.is_selected = std::ranges::any_of(rank.threads, is_selected);
    }

    void add_totals(const Trace& trace, const std::vector<bool>& sites, JobRank& rank) const {
        const auto earliest = [&rank](const auto& rows) {
            std::optional<Time> time;
            for (const auto& row : rows) {
                if (row.rank == rank.number)
                    time = std::min(time.value_or(kNever), rank.run.from + bounded(row.time));
            }
            return time;
        };
        rank.cutoff = earliest(trace.cutoffs);
        rank.first_gap = earliest(trace.gaps);
        for (features::mpi::SiteTotal total : trace.site_totals) {
            if (total.rank != rank.number) continue;
            const Role role = trace.sites[total.site].role;
            Time& sum = role == Role::finalize ? rank.finalize_after_cutoff : rank.mpi_after_cutoff;
            if (role != Role::init) sum = bounded(sum + bounded(total.time));
            if (!sites.empty() && !sites[total.site]) continue;
            total.site = job_.parts.back().sites[total.site];
            rank.site_totals.push_back(total);
        }
        for (const features::mpi::PeerTotal& total : trace.peer_totals) {
            if (total.rank == rank.number && sites.empty()) rank.peer_totals.push_back(total);
        }
    }

    void add_rank(const result::Part& part, const Trace& trace, const features::mpi::Rank& row) {
        if (!numbers_.insert(row.rank).second) {
            repeated_.insert(row.rank);
            return;
        }
        job_.world_size = std::max(job_.world_size, row.world_size);
        if (job_.library.empty()) job_.library = part.labels[row.library].value;
        JobRank rank{.number = row.rank,
                     .part = static_cast<uint32_t>(job_.parts.size() - 1),
                     .host = part.run.host,
                     .is_selected = selects_rank(of_ranks_, row.rank)};
        place_in_time(part.run, rank);
        const std::vector<bool> sites = selected_sites(part, trace);
        add_threads(part, trace, sites, rank);
        add_totals(trace, sites, rank);
        job_.ranks.push_back(std::move(rank));
    }

    const Parts& parts_;
    Job& job_;
    Query of_ranks_, of_threads_, of_code_;
    std::unordered_map<std::string, uint32_t> sites_;
    std::unordered_map<uint64_t, uint32_t> communicators_;
    std::map<std::vector<int64_t>, uint32_t> groups_;
    std::map<std::string, std::vector<HostClock>> clocks_;
    std::set<uint32_t> numbers_, repeated_;
    std::set<std::string> reasons_;
    // Of the current part.
    std::vector<uint32_t> traced_;
    std::map<uint32_t, std::vector<TimedSample>> samples_;
};

}  // namespace

Job load_job(const Parts& parts, const Query& query, Samples samples) {
    Job job;
    job.range = range_of(parts, query.time);
    JobLoader loader(parts, query, job);
    const auto begin = [&loader](const result::Part& part) { loader.begin(part); };
    if (samples == Samples::read) {
        // With no filter: the rank that made a selected one wait need not be selected.
        job.profile = walk_samples(parts, {.keys = {Key::function}, .inlined = query.inlined},
                                   {begin, [&loader](const WalkedSample& sample) { loader.add(sample); },
                                    [&loader](const result::Part&) { loader.end(); }});
        append(job.notes, job.profile.warnings);
    } else {
        RankRoll roll;
        parts.for_each([&](const result::Part& part) {
            roll.add(part.run);
            begin(part);
        });
        append(job.notes, roll.warnings(parts));
    }
    loader.finish();
    return job;
}

}  // namespace sepia::analyzer::mpi
