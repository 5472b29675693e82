#include "features/mpi/replay/replay.h"

#include <algorithm>
#include <queue>

#include "features/mpi/replay/collectives.h"

namespace sepia::analyzer::mpi {
namespace {

// A rank goes on for this many calls at a time. That keeps its data in the cache, and bounds what is in
// flight.
constexpr int kCallsInTurn = 48;

// Polls further apart than this are not one loop.
constexpr Time kLongestPause = 100 * kMicrosecond;

struct Lane {
    CallStream stream;
    Act last;
    Time polling_since = kNever;
    Time last_collective = -kNever;
    bool is_inside = false;
    std::vector<Lack> awaited;
};

struct RankLanes {
    std::vector<Lane*> open;
    bool has_finalized = false;
};

class Replay {
public:
    Replay(const Job& job, Listener& listener, Depth depth)
        : job_(job),
          listener_(listener),
          depth_(depth),
          finds_waits_(depth == Depth::waits),
          stays_(listener),
          matching_(job, listener, stays_, finds_waits_),
          collectives_(job, listener, stays_),
          ranks_(job.ranks.size()) {
        for (const JobRank& rank : job.ranks) clocks_.push_back(rank.clock);
        lanes_.reserve(job.threads.size());
        for (uint32_t thread = 0; thread < job.threads.size(); ++thread) {
            Lane& lane = lanes_.emplace_back(Lane{CallStream(job, thread)});
            if (lane.stream.next()) ranks_[lane.stream.rank()].open.push_back(&lane);
        }
    }

    Replayed run() {
        using Turn = std::pair<Time, uint32_t>;
        std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
        for (uint32_t rank = 0; rank < ranks_.size(); ++rank) turns.emplace(-kNever, rank);
        const auto play_turn = [&](uint32_t rank) {
            const Time next = take_turn(ranks_[rank]);
            if (next != kNever) turns.emplace(next, rank);
            return next;
        };
        // The earliest rank sets how far a round goes. The others follow in order of rank, so that the
        // messages of neighbours are still in the cache.
        for (std::vector<uint32_t> round; !turns.empty(); round.clear()) {
            const uint32_t earliest = turns.top().second;
            turns.pop();
            const Time horizon = play_turn(earliest);
            for (; !turns.empty() && turns.top().first < horizon; turns.pop())
                round.push_back(turns.top().second);
            std::ranges::sort(round);
            for (const uint32_t rank : round) play_turn(rank);
        }
        Replayed replayed{.last_calls = last_calls()};
        replayed.messages = matching_.finish();
        collectives_.finish();
        for (const Lane& lane : lanes_) {
            if (const std::optional<Note>& damage = lane.stream.damage()) replayed.damage.push_back(*damage);
        }
        return replayed;
    }

private:
    // Returns when the rank's next call begins.
    Time take_turn(RankLanes& rank) {
        for (int calls = 0; !rank.open.empty(); ++calls) {
            const auto first = std::ranges::min_element(
                rank.open, {}, [](const Lane* lane) { return lane->stream.time().from; });
            if (calls == kCallsInTurn) return std::min((*first)->stream.time().from, kNever - 1);
            play(**first, rank);
            if (!(*first)->stream.next()) rank.open.erase(first);
        }
        return kNever;
    }

    // From when the call was waiting, if it can wait. A loop of polls counts as part of the call that ends
    // it.
    static Time waiting_since(Lane& lane, const JobSite& site) {
        const Period time = lane.stream.time();
        const Time polled = time.from - lane.last.time.to < kLongestPause ? lane.polling_since : kNever;
        if (lane.stream.call().is_idle) {
            lane.polling_since = is_busy_waiting(lane.stream.call()) ? std::min(polled, time.from) : kNever;
            return kNever;
        }
        if (site.role == Role::other) return kNever;
        lane.polling_since = kNever;
        if (site.role == Role::test || site.role == Role::probe) return std::min(polled, time.from);
        return site.blocks ? time.from : kNever;
    }

    void play(Lane& lane, RankLanes& rank) {
        const CallStream& stream = lane.stream;
        const Call& call = stream.call();
        const JobSite& site = job_.sites[stream.site()];
        if (depth_ == Depth::messages_between_hosts) return play_between_hosts(lane, site);
        listener_.on_call(stream);
        const Time since = waiting_since(lane, site);
        const bool is_finalize = site.role == Role::finalize;
        const bool can_wait = finds_waits_ && since != kNever && (is_finalize || !call.messages.empty());
        const uint32_t stay = can_wait
                                  ? stays_.open({{since, stream.time().to}, stream.thread(), stream.site()},
                                                lane.last_collective)
                                  : kNone;
        lane.awaited.clear();
        for (const Message& message : call.messages) play_message(lane, message, site, stay);
        if (is_finalize && !std::exchange(rank.has_finalized, true) && call.messages.empty()) {
            collectives_.finalize(stream, stay);
            if (call.is_unfinished) lane.awaited.push_back({Step::awaits_collective});
        }
        stays_.release(stay);
        lane.last = act_of(stream);
        lane.last.time.from = std::min(lane.last.time.from, lane.polling_since);
        lane.is_inside = call.is_unfinished || call.is_idle;
    }

    void play_between_hosts(Lane& lane, const JobSite& site) {
        const CallStream& stream = lane.stream;
        for (const Message& message : stream.call().messages) {
            const uint32_t peer = job_.rank_of(message.peer);
            if (message.step >= Step::collective || peer == kNone ||
                clocks_[peer] != clocks_[stream.rank()]) {
                play_message(lane, message, site, kNone);
            } else if (message.step == Step::receive && message.request != 0) {
                matching_.cancel(stream, message);  // It may have been posted with a wildcard.
            }
        }
        lane.awaited.clear();
    }

    void play_message(Lane& lane, const Message& message, const JobSite& site, uint32_t stay) {
        const CallStream& stream = lane.stream;
        const auto await = [&](Step step) {
            Lack lack{
                step, {}, step == Step::awaits_collective ? 0 : message.tag, stream.communicator_of(message)};
            if (step != Step::awaits_collective && message.peer >= 0) lack.ranks.push_back(message.peer);
            if (lane.awaited.empty() || lane.awaited.back() != lack) lane.awaited.push_back(std::move(lack));
        };
        switch (message.step) {
            case Step::send:
                if (stream.call().is_unfinished) await(Step::awaits_send);
                return matching_.send(stream, message, stay);
            case Step::send_done:
                return matching_.send_done(stream, message, stay);
            case Step::post:
                return matching_.post(stream, message, site.role == Role::probe ? stay : kNone);
            case Step::receive:
                return matching_.receive(stream, message, stay);
            case Step::probed:
                return matching_.probe(stream, message, stay);
            case Step::cancelled:
                return matching_.cancel(stream, message);
            case Step::collective:
                if (stream.call().is_unfinished) await(Step::awaits_collective);
                if (message.request == 0 && (site.role == Role::barrier || site.role == Role::all_to_all))
                    lane.last_collective = stream.time().to;
                return collectives_.begin(stream, message, stay);
            case Step::collective_done:
                return collectives_.done(stream, message, stay);
            case Step::awaits_send:
            case Step::awaits_receive:
            case Step::awaits_collective:
                return await(message.step);
        }
    }

    // A call that waits for several requests names them all, also those that were ready.
    std::vector<Lack> lacks_of(const Lane& lane) const {
        const uint32_t rank = lane.stream.rank();
        const auto number = static_cast<int32_t>(job_.ranks[rank].number);
        std::vector<Lack> lacks;
        for (Lack lack : lane.awaited) {
            const int32_t peer = lack.ranks.empty() ? kAny : static_cast<int32_t>(lack.ranks.front());
            const uint32_t other = job_.rank_of(peer);
            if (lack.step == Step::awaits_collective) {
                lack.ranks = collectives_.absent(rank, lack.communicator);
                if (lack.ranks.empty()) continue;
            } else if (other != kNone &&
                       !(lack.step == Step::awaits_send
                             ? matching_.lacks_receive(other, {lack.communicator, number, lack.tag})
                             : matching_.lacks_send(rank, {lack.communicator, peer, lack.tag}))) {
                continue;
            }
            lacks.push_back(std::move(lack));
        }
        // A send may have been buffered, so it is to blame only where nothing else is.
        const auto is_send = [](const Lack& lack) { return lack.step == Step::awaits_send; };
        if (!std::ranges::all_of(lacks, is_send)) std::erase_if(lacks, is_send);
        return lacks;
    }

    std::vector<LastCall> last_calls() const {
        std::vector<LastCall> calls;
        for (uint32_t rank = 0; rank < ranks_.size(); ++rank) {
            const JobRank& row = job_.ranks[rank];
            const bool has_finalized = ranks_[rank].has_finalized || row.finalize_after_cutoff != 0;
            const size_t before = calls.size();
            const Lane* latest = nullptr;
            for (const uint32_t thread : row.threads) {
                const Lane& lane = lanes_[thread];
                if (lane.last.thread == kNone || lane.stream.damage()) continue;
                if (latest == nullptr || lane.last.time.to > latest->last.time.to) latest = &lane;
                const bool is_stuck = lane.stream.call().is_unfinished || (!has_finalized && !row.cutoff);
                if (lane.is_inside && is_stuck) calls.push_back({lane.last, true, lacks_of(lane)});
            }
            if (calls.size() == before && latest != nullptr && !has_finalized && !row.cutoff)
                calls.push_back({latest->last});
        }
        return calls;
    }

    const Job& job_;
    Listener& listener_;
    const Depth depth_;
    const bool finds_waits_;
    Stays stays_;
    Matching matching_;
    Collectives collectives_;
    std::vector<Lane> lanes_;  // By thread.
    std::vector<RankLanes> ranks_;
    std::vector<uint32_t> clocks_;  // By rank.
};

}  // namespace

Replayed replay(const Job& job, Listener& listener, Depth depth) {
    return Replay(job, listener, depth).run();
}

}  // namespace sepia::analyzer::mpi
