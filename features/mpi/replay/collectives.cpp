#include "features/mpi/replay/collectives.h"

#include <algorithm>

#include "features/mpi/replay/matching.h"

namespace sepia::analyzer::mpi {
namespace {

// Each rank's result depends on every rank's data. In the variants with a `v`, some may give none.
bool needs_everybody(const JobSite& site) {
    constexpr std::string_view kEndings[] = {"llreduce", "llgather", "lltoall"};
    return std::ranges::any_of(kEndings, [&site](std::string_view end) { return site.call.ends_with(end); });
}

}  // namespace

Collectives::Collectives(const Job& job, Listener& listener, Stays& stays)
    : job_(job), listener_(listener), stays_(stays), members_(job.ranks.size()) {
    for (const JobSite& site : job.sites) site_meets_all_.push_back(needs_everybody(site));
}

void Collectives::for_each_member(uint32_t communicator, const auto& visit) const {
    if (communicator == kNone) {
        for (uint32_t rank = 0; rank < job_.ranks.size(); ++rank) visit(rank);
        return;
    }
    const JobCommunicator& row = job_.communicators[communicator];
    for (const uint32_t group : {row.group, row.remote_group}) {
        if (group == kNone) continue;
        for (const int32_t number : features::mpi::ranks_of(job_.groups[group])) {
            if (const uint32_t rank = job_.rank_of(number); rank != kNone) visit(rank);
        }
    }
}

const Collectives::Party& Collectives::party_of(uint32_t communicator) {
    const JobCommunicator* row = communicator == kNone ? nullptr : &job_.communicators[communicator];
    return parties_.find_or_make(
        row == nullptr ? pair_key(kNone, 0) : pair_key(row->group, row->remote_group), [&] {
            Party party;
            for_each_member(communicator, [&](uint32_t rank) {
                ++party.size;
                party.whole_until = std::min(party.whole_until, job_.whole_until(job_.ranks[rank]));
            });
            return party;
        });
}

void Collectives::arrive(const CallStream& stream, uint32_t communicator, const Message& message,
                         uint32_t site, uint32_t stay) {
    const Party party = party_of(communicator);
    if (party.size < 2 || stream.time().from >= party.whole_until) return;
    Member& member = members_[stream.rank()];
    const uint64_t key = pair_key(communicator, member.begun.find_or_make(communicator, [] { return 0U; })++);
    Instance& instance = instances_[key];
    if (instance.arrivals.empty()) {
        instance.communicator = communicator;
        instance.role = job_.sites[site].role;
        instance.is_meeting =
            communicator != kNone && job_.communicators[communicator].remote_group == kNone &&
            (instance.role == Role::barrier || (site_meets_all_[site] && message.bytes != 0));
    }
    const Pending pending{key, static_cast<uint32_t>(instance.arrivals.size())};
    instance.arrivals.push_back({.act = act_of(stream), .root = message.peer});
    if (message.request != 0) {
        member.requests[message.request] = pending;
    } else {
        instance.is_meeting &= !stream.call().is_unfinished;
        end_arrival(pending, stream, stay);
    }
}

void Collectives::end_arrival(const Pending& pending, const CallStream& stream, uint32_t stay) {
    const auto found = instances_.find(pending.instance);
    if (found == instances_.end() || pending.arrival >= found->second.arrivals.size()) return;
    Instance& instance = found->second;
    instance.arrivals[pending.arrival].done = stream.time().to;
    instance.arrivals[pending.arrival].stay = stays_.hold(stay);
    if (++instance.done < party_of(instance.communicator).size) return;
    resolve(instance);
    instances_.erase(found);
}

void Collectives::begin(const CallStream& stream, const Message& message, uint32_t stay) {
    arrive(stream, stream.communicator_of(message), message, stream.site_of(message), stay);
}

void Collectives::finalize(const CallStream& stream, uint32_t stay) {
    arrive(stream, kNone, {}, stream.site(), stay);
}

void Collectives::done(const CallStream& stream, const Message& message, uint32_t stay) {
    auto& requests = members_[stream.rank()].requests;
    const Pending* pending = requests.find(message.request);
    if (pending == nullptr) return;
    end_arrival(*pending, stream, stay);
    requests.erase(message.request);
}

// Each waits for the last of those before it in the communicator.
void Collectives::resolve_scan(Instance& instance) {
    const std::vector<Members>& group = job_.groups[job_.communicators[instance.communicator].group];
    std::vector<std::pair<uint32_t, const Arrival*>> in_order;
    for (const Arrival& arrival : instance.arrivals) {
        const auto number = static_cast<int32_t>(job_.number_of_thread(arrival.act.thread));
        in_order.emplace_back(position_in(group, number).value_or(0), &arrival);
    }
    std::ranges::sort(in_order);
    Act last;
    for (const auto& [position, arrival] : in_order) {
        stays_.settle(arrival->stay, WaitKind::collective, last, -kNever);
        if (arrival->act.time.from > last.time.from) last = arrival->act;
    }
}

void Collectives::resolve(Instance& instance) {
    if (instance.is_meeting) listener_.on_meeting(instance.arrivals);
    if (instance.role == Role::scan && instance.communicator != kNone) return resolve_scan(instance);
    const auto is_root = [this](const Arrival& arrival) {
        return arrival.root == static_cast<int32_t>(job_.number_of_thread(arrival.act.thread));
    };
    Act cause;
    for (const Arrival& arrival : instance.arrivals) {
        if (instance.role == Role::one_to_all ? is_root(arrival) : arrival.act.time.from > cause.time.from)
            cause = arrival.act;
    }
    for (const Arrival& arrival : instance.arrivals) {
        // Who a rank's neighbours are is not stored.
        const bool waits =
            instance.role == Role::all_to_one ? is_root(arrival) : instance.role != Role::neighbours;
        stays_.settle(arrival.stay, WaitKind::collective, waits ? cause : Act(), -kNever);
    }
}

std::vector<uint32_t> Collectives::absent(uint32_t rank, uint32_t communicator) const {
    const auto begun = [&](uint32_t member) {
        const uint32_t* count = members_[member].begun.find(communicator);
        return count == nullptr ? 0 : *count;
    };
    std::vector<uint32_t> numbers;
    bool is_known = true;
    for_each_member(communicator, [&](uint32_t member) {
        is_known &= job_.whole_until(job_.ranks[member]) == kNever;
        if (begun(member) < begun(rank)) numbers.push_back(job_.ranks[member].number);
    });
    std::ranges::sort(numbers);
    return is_known ? numbers : std::vector<uint32_t>();
}

// With a member missing, the last that came is not the one that the others waited for.
void Collectives::finish() {
    for (const auto& [key, instance] : instances_) {
        for (const Arrival& arrival : instance.arrivals) stays_.release(arrival.stay);
    }
    instances_.clear();
}

}  // namespace sepia::analyzer::mpi
