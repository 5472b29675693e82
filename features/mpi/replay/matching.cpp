#include "features/mpi/replay/matching.h"

#include <algorithm>

namespace sepia::analyzer::mpi {
namespace {

bool is_wildcard(const Envelope& envelope) {
    return envelope.source == kAny || envelope.tag == kAny;
}

bool fits(const Envelope& wanted, const Envelope& message) {
    return wanted.communicator == message.communicator &&
           (wanted.source == kAny || wanted.source == message.source) &&
           (wanted.tag == kAny || wanted.tag == message.tag);
}

Envelope envelope_of(const CallStream& stream, const Message& message) {
    return {stream.communicator_of(message), message.peer, message.tag};
}

}  // namespace

Matching::Matching(const Job& job, Listener& listener, Stays& stays, bool finds_waits)
    : job_(job), listener_(listener), stays_(stays), finds_waits_(finds_waits) {
    boxes_.reserve(job.ranks.size());
    for (const JobRank& rank : job.ranks)
        boxes_.push_back({job.whole_until(rank), static_cast<int32_t>(rank.number)});
}

void Matching::send(const CallStream& stream, const Message& message, uint32_t stay) {
    Mailbox& own = boxes_[stream.rank()];
    const uint32_t receiver = job_.rank_of(message.peer);
    if (receiver == kNone || stream.time().from >= std::min(own.whole_until, boxes_[receiver].whole_until)) {
        ++counts_.unchecked_sends;
        return;
    }
    const bool can_wait = job_.sites[stream.site_of(message)].role != Role::buffered_send;
    const uint32_t id = sends_.add({.act = act_of(stream),
                                    .bytes = message.bytes,
                                    .stay = can_wait && message.request == 0 ? stays_.hold(stay) : kNone,
                                    .is_open = message.request != 0});
    if (message.request != 0) {
        if (own.requests.size() >= own.most_requests) forget_freed_sends(own);
        own.requests[message.request] = {id, true};
    }
    Mailbox& box = boxes_[receiver];
    const Envelope envelope{stream.communicator_of(message), own.number, message.tag};
    Channel& channel = box.channels[envelope];
    (channel.sends.first == kNone ? channel.sends.first : sends_[channel.sends.last].next) = id;
    channel.sends.last = id;
    pair_up(box, envelope, channel);
}

void Matching::end_send(uint32_t id, uint32_t stay) {
    Send& send = sends_[id];
    send.is_open = false;
    send.stay = stays_.hold(stay);
    if (send.is_in_channel) return;
    stays_.settle(send.stay, WaitKind::late_receiver, send.post, send.last_met);
    sends_.remove(id);
}

void Matching::send_done(const CallStream& stream, const Message& message, uint32_t stay) {
    Mailbox& own = boxes_[stream.rank()];
    const Request* request = own.requests.find(message.request);
    if (request == nullptr || !request->is_send) return;
    end_send(request->id, job_.sites[stream.site_of(message)].role == Role::buffered_send ? kNone : stay);
    own.requests.erase(message.request);
}

// After MPI_Request_free a send never ends. Those that were delivered long ago are of no more use.
void Matching::forget_freed_sends(Mailbox& box) {
    for (const uint64_t key : box.requests.keys()) {
        const Request request = *box.requests.find(key);
        if (!request.is_send || sends_[request.id].is_in_channel) continue;
        end_send(request.id, kNone);
        box.requests.erase(key);
    }
    box.most_requests = std::max(box.most_requests, 2 * box.requests.size());
}

void Matching::enqueue(Mailbox& box, uint32_t receive) {
    Receive& row = receives_[receive];
    Queue& queue = box.channels[row.envelope].receives;
    uint32_t* link = &queue.first;
    if (queue.first != kNone && receives_[queue.last].order < row.order) link = &receives_[queue.last].next;
    while (*link != kNone && receives_[*link].order < row.order) link = &receives_[*link].next;
    row.next = std::exchange(*link, receive);
    if (row.next == kNone) queue.last = receive;
}

void Matching::post(const CallStream& stream, const Message& message, uint32_t stay) {
    Mailbox& box = boxes_[stream.rank()];
    const Envelope envelope = envelope_of(stream, message);
    const uint32_t sender = job_.rank_of(message.peer);
    if (message.peer != kAny && (sender == kNone || stream.time().from >= boxes_[sender].whole_until)) return;
    if (stream.time().from >= box.whole_until) return;
    const uint32_t id = receives_.add({.post = act_of(stream),
                                       .order = box.posts++,
                                       .envelope = envelope,
                                       .probe_stay = stays_.hold(stay)});
    box.requests[message.request] = {id, false};
    if (is_wildcard(envelope)) {
        box.wildcards.emplace_hint(box.wildcards.end(), receives_[id].order, Wildcard{envelope});
    } else {
        enqueue(box, id);
    }
}

void Matching::close_wildcard(Mailbox& box, uint64_t order) {
    const auto wildcard = box.wildcards.extract(order);
    if (!wildcard) return;
    for (const Envelope& envelope : wildcard.mapped().held) {
        Channel* channel = box.channels.find(envelope);
        if (channel == nullptr) continue;
        channel->is_held = false;
        pair_up(box, envelope, *channel);
    }
}

void Matching::receive(const CallStream& stream, const Message& message, uint32_t stay) {
    Mailbox& box = boxes_[stream.rank()];
    const Envelope envelope = envelope_of(stream, message);
    const uint32_t sender = job_.rank_of(message.peer);
    const Request* request = message.request == 0 ? nullptr : box.requests.find(message.request);
    // One that was posted for another message than it got has no place in the order.
    if (request != nullptr && (request->is_send || !fits(receives_[request->id].envelope, envelope))) {
        cancel(stream, message);
        request = nullptr;
    }
    const Time posted = request == nullptr ? stream.time().from : receives_[request->id].post.time.from;
    if (sender == kNone || is_wildcard(envelope) ||
        posted >= std::min(box.whole_until, boxes_[sender].whole_until))
        return cancel(stream, message);

    const uint32_t id =
        request != nullptr
            ? request->id
            : receives_.add({.post = act_of(stream), .order = box.posts++, .envelope = envelope});
    Receive& row = receives_[id];
    const bool was_wildcard = is_wildcard(row.envelope);
    const uint64_t order = row.order;
    row.envelope = envelope;
    row.end = act_of(stream);
    row.stay = stays_.hold(stay);
    if (const uint32_t* probe = box.probes.size() == 0 ? nullptr : box.probes.find(envelope)) {
        stays_.release(std::exchange(row.probe_stay, *probe));
        box.probes.erase(envelope);
    }
    if (request == nullptr || was_wildcard) enqueue(box, id);
    if (request != nullptr) box.requests.erase(message.request);
    if (was_wildcard) close_wildcard(box, order);
    if (Channel* channel = box.channels.find(envelope)) pair_up(box, envelope, *channel);
}

void Matching::probe(const CallStream& stream, const Message& message, uint32_t stay) {
    Mailbox& box = boxes_[stream.rank()];
    const Envelope envelope = envelope_of(stream, message);
    if (stay != kNone && box.probes.find(envelope) == nullptr) box.probes[envelope] = stays_.hold(stay);
}

void Matching::cancel(const CallStream& stream, const Message& message) {
    Mailbox& box = boxes_[stream.rank()];
    const Request* found = box.requests.find(message.request);
    if (found == nullptr) return;
    const Request request = *found;
    box.requests.erase(message.request);
    if (request.is_send) {
        sends_[request.id].is_cancelled = true;
        return end_send(request.id, kNone);
    }
    Receive& row = receives_[request.id];
    row.is_cancelled = true;
    const Envelope envelope = row.envelope;
    if (!is_wildcard(envelope)) return pair_up(box, envelope, box.channels[envelope]);
    stays_.release(row.probe_stay);
    close_wildcard(box, row.order);
    receives_.remove(request.id);
}

bool Matching::is_held(Mailbox& box, const Envelope& envelope, Channel& channel) {
    for (auto& [order, wildcard] : box.wildcards) {
        if (order > receives_[channel.receives.first].order) break;
        if (!fits(wildcard.envelope, envelope)) continue;
        if (!std::exchange(channel.is_held, true)) wildcard.held.push_back(envelope);
        return true;
    }
    return false;
}

void Matching::drop_first_send(Channel& channel) {
    const uint32_t id = channel.sends.first;
    Send& send = sends_[id];
    channel.sends.first = send.next;
    send.is_in_channel = false;
    if (send.is_open) return;
    stays_.settle(send.stay, WaitKind::late_receiver, send.post, send.last_met);
    sends_.remove(id);
}

void Matching::drop_first_receive(Channel& channel) {
    const uint32_t id = channel.receives.first;
    stays_.release(receives_[id].stay);
    stays_.release(receives_[id].probe_stay);
    channel.receives.first = receives_[id].next;
    receives_.remove(id);
}

void Matching::deliver(const Mailbox& box, Send& send, const Receive& receive) {
    ++counts_.matched;
    counts_.received_early += receive.end.time.to < send.act.time.from ? 1 : 0;
    listener_.on_delivery({send.act, receive.end, send.bytes, receive.envelope.tag});
    if (!finds_waits_) return;
    const auto [low, high] = std::minmax(box.number, receive.envelope.source);
    Meetings& meetings = meetings_.find_or_make(pair_key(low, high), [] { return Meetings(); });
    const auto last_before = [&meetings](Time limit) {
        Time last = -kNever;
        for (const auto& [sent, received] : meetings) last = received <= limit ? std::max(last, sent) : last;
        return last;
    };
    send.post = receive.post;
    send.last_met = last_before(receive.post.time.from);
    for (const uint32_t stay : {receive.stay, receive.probe_stay}) {
        if (stay != kNone)
            stays_.settle(stays_.hold(stay), WaitKind::late_sender, send.act,
                          last_before(send.act.time.from));
    }
    auto meeting = std::ranges::find(meetings, receive.end.time.to, &Meeting::received);
    if (meeting == meetings.end()) meeting = std::ranges::min_element(meetings, {}, &Meeting::received);
    *meeting = {std::max(meeting->sent, send.act.time.from), receive.end.time.to};
}

void Matching::pair_up(Mailbox& box, const Envelope& envelope, Channel& channel) {
    while (channel.receives.first != kNone) {
        const Receive& receive = receives_[channel.receives.first];
        if (receive.is_cancelled) {
            drop_first_receive(channel);
            continue;
        }
        while (channel.sends.first != kNone && sends_[channel.sends.first].is_cancelled)
            drop_first_send(channel);
        if (receive.end.thread == kNone || channel.sends.first == kNone || is_held(box, envelope, channel))
            return;
        deliver(box, sends_[channel.sends.first], receive);
        drop_first_send(channel);
        drop_first_receive(channel);
    }
    if (channel.sends.first == kNone) box.channels.erase(envelope);
}

bool Matching::lacks_send(uint32_t receiver, const Envelope& envelope) const {
    const Channel* channel = boxes_[receiver].channels.find(envelope);
    return channel == nullptr || channel->sends.first == kNone;
}

bool Matching::lacks_receive(uint32_t receiver, const Envelope& envelope) const {
    const Channel* channel = boxes_[receiver].channels.find(envelope);
    const Time until =
        std::min(boxes_[receiver].whole_until, boxes_[job_.rank_of(envelope.source)].whole_until);
    return until != kNever ||
           (channel != nullptr && channel->sends.first != kNone && channel->receives.first == kNone);
}

// A receive that never ended has still taken its message, so the later ones can be paired.
void Matching::flush(Mailbox& box, const Envelope& envelope) {
    const bool is_whole =
        std::min(box.whole_until, boxes_[job_.rank_of(envelope.source)].whole_until) == kNever;
    while (Channel* channel = box.channels.find(envelope)) {
        if (channel->sends.first != kNone) {
            if (!sends_[channel->sends.first].is_cancelled)
                ++(is_whole ? counts_.unmatched_sends : counts_.unchecked_sends);
            drop_first_send(*channel);
        } else if (channel->receives.first != kNone && is_whole) {
            counts_.unmatched_receives += receives_[channel->receives.first].end.thread != kNone ? 1 : 0;
        }
        if (channel->receives.first != kNone) drop_first_receive(*channel);
        pair_up(box, envelope, *channel);
    }
}

MessageCounts Matching::finish() {
    for (Mailbox& box : boxes_) {
        while (!box.wildcards.empty()) close_wildcard(box, box.wildcards.begin()->first);
        for (const Envelope& envelope : box.channels.keys()) flush(box, envelope);
    }
    return counts_;
}

}  // namespace sepia::analyzer::mpi
