#include "features/mpi/collect/rank_totals.h"

#include <bit>
#include <utility>

namespace sepia::collector::mpi {

features::mpi::SiteTotal& RankTotals::of_site(uint32_t site) {
    if (site >= sites_.size()) sites_.resize(site + 1);
    return sites_[site];
}

void RankTotals::add_call(const features::mpi::Call& call) {
    features::mpi::SiteTotal& total = of_site(call.site);
    total.calls += call.count;
    total.bytes += call.bytes;
    total.time += call.is_idle ? call.inside : call.leave - call.enter;
}

[[gnu::noinline]] void RankTotals::add_messages(const features::mpi::Call& call) {
    for (const features::mpi::Message& message : call.messages) {
        if (message.step == features::mpi::Step::receive && message.request != 0)
            of_site(message.site).bytes += message.bytes;
        if (message.step != features::mpi::Step::send) continue;
        features::mpi::PeerTotal& total = peers_[{message.peer, std::bit_width(message.bytes)}];
        ++total.messages;
        total.bytes += message.bytes;
    }
}

void RankTotals::write(uint32_t rank, PendingRows& rows) {
    for (uint32_t site = 0; site < sites_.size(); ++site) {
        const features::mpi::SiteTotal total = std::exchange(sites_[site], {});
        if (total.calls != 0 || total.bytes != 0)
            rows.append(features::mpi::SiteTotal{rank, site, total.calls, total.bytes, total.time});
    }
    for (const auto& [key, total] : std::exchange(peers_, {}))
        rows.append(features::mpi::PeerTotal{rank, key.first, key.second, total.messages, total.bytes});
}

}  // namespace sepia::collector::mpi
