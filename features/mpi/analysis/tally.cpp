#include "features/mpi/analysis/tally.h"

#include <algorithm>
#include <bit>

#include "features/mpi/replay/replay.h"

namespace sepia::analyzer::mpi {

Tally::Tally(const Job& job)
    : job_(job), senders_(job.ranks.size()), lives_(job.ranks.size()), in_mpi_(job.threads.size()) {
    sums_.sites.resize(job.sites.size());
    sums_.ranks.resize(job.ranks.size());
}

void Tally::add_sent(uint32_t rank, int32_t peer, uint32_t size_class, uint64_t count, uint64_t bytes) {
    sums_.sizes[size_class].count += count;
    sums_.sizes[size_class].bytes += bytes;
    if (peer < 0) return;
    Sender& sender = senders_[rank];
    const uint32_t place = sender.places.find_or_make(peer, [&] {
        sender.traffic.push_back({job_.ranks[rank].number, static_cast<uint32_t>(peer)});
        return static_cast<uint32_t>(sender.traffic.size() - 1);
    });
    sender.traffic[place].count += count;
    sender.traffic[place].bytes += bytes;
}

void Tally::add(const CallStream& stream) {
    const Call& call = stream.call();
    const Period time = stream.time();
    const Role role = job_.sites[stream.site()].role;
    Life& life = lives_[stream.rank()];
    life.calls = {std::min(life.calls.from, time.from), std::max(life.calls.to, time.to)};

    const Time within = time.cut_to(job_.range).length();
    auto inside = static_cast<Time>(call.inside);
    if (within != time.length()) {
        inside = static_cast<Time>(static_cast<double>(inside) * static_cast<double>(within) /
                                   static_cast<double>(time.length()));
    }
    if (role == Role::init) {
        life.initialized = std::min(life.initialized, time.to);
    } else if (role == Role::finalize) {
        life.finalizing = time.from;
    } else {
        in_mpi_[stream.thread()] += is_busy_waiting(call) ? within : inside;
    }

    const JobThread& thread = job_.threads[stream.thread()];
    const bool is_selected = thread.selects(call.site);
    SiteSum& sum = sums_.sites[stream.site()];
    if (is_selected) sum.time += inside;
    if (!job_.range.holds(time.from)) return;
    if (is_selected) {
        sum.calls += call.count;
        sum.bytes += call.bytes;
        sums_.ranks[stream.rank()].calls += call.count;
    }
    for (const Message& message : call.messages) {
        if (message.step == Step::send && is_selected) {
            add_sent(stream.rank(), message.peer, std::bit_width(message.bytes), 1, message.bytes);
        } else if (message.step == Step::receive && message.request != 0 && thread.selects(message.site)) {
            sums_.sites[stream.site_of(message)].bytes += message.bytes;
        }
    }
}

void Tally::finish_rank(uint32_t rank) {
    const JobRank& row = job_.ranks[rank];
    const Life& life = lives_[rank];
    RankSum& sum = sums_.ranks[rank];
    const Time end = job_.corrected(row, row.run.to);
    Period active{life.initialized != kNever ? life.initialized : std::min(life.calls.from, end),
                  life.finalizing != kNever ? life.finalizing
                                            : std::max(life.calls.to, end - row.finalize_after_cutoff)};
    for (const uint32_t thread : row.threads) sum.in_mpi = std::max(sum.in_mpi, in_mpi_[thread]);

    const Period untraced{row.cutoff ? job_.corrected(row, *row.cutoff) : kNever, end};
    if (row.cutoff && job_.range.from <= untraced.from && job_.range.to >= end) {
        sum.in_mpi += row.mpi_after_cutoff;
        for (const features::mpi::SiteTotal& total : row.site_totals) {
            if (!row.is_selected) break;
            SiteSum& site = sums_.sites[total.site];
            site = {site.calls + total.calls, site.bytes + total.bytes, site.time + total.time};
            sum.calls += total.calls;
        }
        for (const features::mpi::PeerTotal& total : row.peer_totals) {
            if (row.is_selected) add_sent(rank, total.peer, total.size_class, total.messages, total.bytes);
        }
    } else if (untraced.cut_to(job_.range).length() != 0) {
        sums_.lacks_totals |= row.is_selected;
        active.to = std::min(active.to, untraced.from);
    }
    sum.active = active.cut_to(job_.range);
    sum.in_mpi = std::min(sum.in_mpi, sum.active.length());
}

Sums Tally::finish() {
    for (uint32_t rank = 0; rank < job_.ranks.size(); ++rank) {
        finish_rank(rank);
        Sender sender = std::move(senders_[rank]);
        std::ranges::sort(sender.traffic, {}, &Traffic::to);
        sums_.traffic.insert(sums_.traffic.end(), sender.traffic.begin(), sender.traffic.end());
    }
    return std::move(sums_);
}

}  // namespace sepia::analyzer::mpi
