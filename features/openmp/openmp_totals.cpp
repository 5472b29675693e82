#include "features/openmp/openmp_totals.h"

#include <algorithm>
#include <set>

#include "analyzer/query/spin.h"
#include "common/result/feature_table.h"

namespace sepia::analyzer::openmp {
namespace {

using result::OpenMpKind;
using result::OpenMpTime;

Query by_process_alone(Query query) {
    std::erase_if(query.filters, [](const Filter& filter) {
        return filter.key != Key::rank && filter.key != Key::process && filter.key != Key::cgroup;
    });
    return query;
}

class TotalsFold {
public:
    TotalsFold(const Parts& parts, const Query& query)
        : parts_(parts), query_(query), of_processes_(by_process_alone(query)) {}

    void add(const result::Part& part) {
        totals_.has_runtime |= std::ranges::any_of(part.modules, is_openmp_runtime);
        for (const Note& note : part.notes) {
            if (note.text.starts_with(result::kOpenMpNote) && notes_.insert(note.text).second)
                totals_.notes.push_back(note);
        }
        if (!has_openmp(part)) return;
        RowChoice choice(parts_, part, query_);
        RowChoice process_choice(parts_, part, of_processes_);
        regions_of_part_.clear();
        waits_of_part_.clear();
        for (const OpenMpTime& row : result::read_rows<OpenMpTime>(part)) {
            const double share = choice.share_of(row);
            if (share == 0) continue;
            if (process_choice.passes_filters(row)) add_to_process(part, row, share);
            if (row.kind <= OpenMpKind::atomic && choice.passes_filters(row)) add_construct(part, row, share);
        }
    }

    Totals finish() {
        for (auto& [place, region] : regions_) totals_.regions.push_back(std::move(region));
        for (auto& [key, wait] : waits_) totals_.waits.push_back(std::move(wait));
        // Under a filter on threads, a worker's part has no region.
        std::erase_if(totals_.regions, [](const RegionTotal& region) { return region.elapsed == 0; });
        std::ranges::stable_sort(totals_.regions, std::greater{}, &RegionTotal::elapsed);
        std::ranges::stable_sort(totals_.waits, std::greater{}, &WaitTotal::seconds);
        for (const auto& [key, process] : processes_) {
            const std::optional<uint32_t> rank = std::get<0>(key);
            if (totals_.ranks.empty() || totals_.ranks.back().rank != rank) totals_.ranks.push_back({rank});
            RankTotal& sum = totals_.ranks.back();
            // Several threads may each start regions at once.
            const double parallel = std::min(process.life, process.sum.parallel);
            sum.threads = std::max(sum.threads, process.sum.threads);
            sum.serial += process.life - parallel;
            sum.parallel += parallel;
            sum.gain += std::min(process.sum.gain, parallel);
        }
        return std::move(totals_);
    }

private:
    struct ProcessTotal {
        double life = 0;
        RankTotal sum;
    };

    void add_to_process(const result::Part& part, const OpenMpTime& row, double share) {
        ProcessTotal& process =
            processes_[{part.run.rank, part.run.host, part.processes[part.threads[row.thread].process].pid}];
        if (row.kind == OpenMpKind::process) process.life += share * to_seconds(row.time);
        if (row.kind == OpenMpKind::region) process.sum.parallel += share * to_seconds(row.time);
        if (row.kind == OpenMpKind::region || row.kind == OpenMpKind::barrier)
            process.sum.gain += share * to_seconds(row.gain);
        process.sum.threads = std::max(process.sum.threads, row.team);
    }

    RegionTotal& region_at(const result::Part& part, uint32_t site) {
        RegionTotal*& region = regions_of_part_[site];
        if (region != nullptr) return *region;
        const Place place = place_of(part, site);
        return *(region = &regions_.try_emplace(place, RegionTotal{place}).first->second);
    }

    WaitTotal& wait_at(const result::Part& part, const OpenMpTime& row) {
        const OpenMpKind kind = row.is_region() ? OpenMpKind::region : row.kind;
        WaitTotal*& wait = waits_of_part_[{kind, row.site, row.region}];
        if (wait != nullptr) return *wait;
        const WaitTotal empty{kind, place_of(part, row), place_of(part, row.region)};
        return *(wait = &waits_.try_emplace({kind, empty.place, empty.region}, empty).first->second);
    }

    void add_construct(const result::Part& part, const OpenMpTime& row, double share) {
        const double time = share * to_seconds(row.time);
        const double gain = share * to_seconds(row.gain);
        const double count = share * static_cast<double>(row.count);
        if (row.is_wait() || (row.is_region() && row.team > 1)) {
            WaitTotal& wait = wait_at(part, row);
            wait.calls += row.is_wait() ? count : count * row.team;
            wait.seconds += row.is_wait() ? time : gain * row.team;
        }
        if (row.region == 0 && row.is_wait()) return;
        RegionTotal& region = region_at(part, row.region);
        region.threads = std::max(region.threads, row.team);
        region.gain += gain;
        if (row.is_region()) {
            region.is_nested |= row.kind == OpenMpKind::nested_region;
            region.is_unfinished |= row.form == result::OpenMpForm::unfinished;
            region.instances += count;
            region.elapsed += time;
            region.team_time += share * to_seconds(row.team_time);
            region.at_barriers += gain * row.team;
        } else {
            (row.kind == OpenMpKind::work      ? region.work
             : row.kind < OpenMpKind::critical ? region.at_barriers
                                               : region.at_locks) += time;
        }
    }

    const Parts& parts_;
    const Query& query_;
    const Query of_processes_;
    Totals totals_;
    std::set<std::string> notes_;
    std::map<Place, RegionTotal> regions_;
    std::map<std::tuple<OpenMpKind, Place, Place>, WaitTotal> waits_;
    std::map<std::tuple<std::optional<uint32_t>, std::string, uint32_t>, ProcessTotal> processes_;
    std::map<uint32_t, RegionTotal*> regions_of_part_;
    std::map<std::tuple<OpenMpKind, uint32_t, uint32_t>, WaitTotal*> waits_of_part_;
};

}  // namespace

RankTotal Totals::all_ranks() const {
    RankTotal all;
    for (const RankTotal& rank : ranks) {
        all.threads = std::max(all.threads, rank.threads);
        all.serial += rank.serial;
        all.parallel += rank.parallel;
        all.gain += rank.gain;
    }
    return all;
}

Totals read_totals(const Parts& parts, const Query& query) {
    TotalsFold fold(parts, query);
    parts.for_each([&fold](const result::Part& part) { fold.add(part); });
    return fold.finish();
}

}  // namespace sepia::analyzer::openmp
