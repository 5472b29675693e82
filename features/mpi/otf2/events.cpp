// One thread's calls as OTF2 events. Peers are ranks of their communicator there, and not of the world.
#include <algorithm>
#include <map>

#include "common/text/split.h"
#include "features/mpi/job/call_stream.h"
#include "features/mpi/otf2/archive.h"

namespace sepia::analyzer::mpi {
namespace {

// Nothing for what OTF2 has no operation for, as the neighbourhood collectives.
std::optional<OTF2_CollectiveOp> operation_of(const JobSite& site) {
    constexpr std::pair<std::string_view, OTF2_CollectiveOp> kOperations[] = {
        {"barrier", OTF2_COLLECTIVE_OP_BARRIER},
        {"bcast", OTF2_COLLECTIVE_OP_BCAST},
        {"gather", OTF2_COLLECTIVE_OP_GATHER},
        {"gatherv", OTF2_COLLECTIVE_OP_GATHERV},
        {"scatter", OTF2_COLLECTIVE_OP_SCATTER},
        {"scatterv", OTF2_COLLECTIVE_OP_SCATTERV},
        {"allgather", OTF2_COLLECTIVE_OP_ALLGATHER},
        {"allgatherv", OTF2_COLLECTIVE_OP_ALLGATHERV},
        {"alltoall", OTF2_COLLECTIVE_OP_ALLTOALL},
        {"alltoallv", OTF2_COLLECTIVE_OP_ALLTOALLV},
        {"alltoallw", OTF2_COLLECTIVE_OP_ALLTOALLW},
        {"allreduce", OTF2_COLLECTIVE_OP_ALLREDUCE},
        {"reduce", OTF2_COLLECTIVE_OP_REDUCE},
        {"reduce_scatter", OTF2_COLLECTIVE_OP_REDUCE_SCATTER},
        {"reduce_scatter_block", OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK},
        {"scan", OTF2_COLLECTIVE_OP_SCAN},
        {"exscan", OTF2_COLLECTIVE_OP_EXSCAN}};
    if (site.role == Role::communicator) return OTF2_COLLECTIVE_OP_CREATE_HANDLE;
    const std::string lower = text::lower_case(site.call);
    std::string_view name = lower;
    for (const std::string_view start : {"mpi_", "i"})
        name.remove_prefix(name.starts_with(start) ? start.size() : 0);
    for (const std::string_view end : {"_c", "_init"})
        name.remove_suffix(name.ends_with(end) ? end.size() : 0);
    for (const auto& [known, operation] : kOperations) {
        if (name == known) return operation;
    }
    return site.role == Role::barrier ? std::optional<OTF2_CollectiveOp>(OTF2_COLLECTIVE_OP_BARRIER)
                                      : std::nullopt;
}

class EventWriter {
public:
    EventWriter(const Job& job, const ArchiveLayout& layout, uint32_t thread, OTF2_EvtWriter* writer)
        : stream(job, thread), job_(job), layout_(layout), writer_(writer) {}

    void write_call() {
        const OTF2_RegionRef region = layout_.regions_of_sites[stream.site()];
        const OTF2_TimeStamp enter = stream.time().from - layout_.origin;
        const OTF2_TimeStamp leave = stream.time().to - layout_.origin;
        check(OTF2(EvtWriter_Enter)(writer_, nullptr, enter, region));
        for (const Message& message : stream.call().messages) write_start(message, enter);
        for (const Message& message : stream.call().messages) write_end(message, leave);
        check(OTF2(EvtWriter_Leave)(writer_, nullptr, leave, region));
    }

    CallStream stream;

private:
    // The archive has an intercommunicator as one group: its first, and then its second.
    std::optional<uint32_t> peer_of(const Message& message) const {
        if (message.peer < 0) return std::nullopt;
        const JobCommunicator& communicator = job_.communicators[stream.communicator_of(message)];
        const std::vector<Members>& first = job_.groups[communicator.group];
        const std::optional<uint32_t> position = position_in(first, message.peer);
        if (position || communicator.remote_group == kNone) return position;
        const std::optional<uint32_t> remote =
            position_in(job_.groups[communicator.remote_group], message.peer);
        return remote ? std::optional<uint32_t>(features::mpi::size_of(first) + *remote) : std::nullopt;
    }

    uint32_t root_of(const Message& message) const {
        return peer_of(message).value_or(OTF2_COLLECTIVE_ROOT_NONE);
    }

    std::optional<OTF2_CollectiveOp> operation(const Message& message) {
        const auto [entry, is_new] = operations_.try_emplace(stream.site_of(message));
        if (is_new) entry->second = operation_of(job_.sites[entry->first]);
        return entry->second;
    }

    void write_start(const Message& message, OTF2_TimeStamp time) {
        const OTF2_CommRef communicator = stream.communicator_of(message);
        if (message.step == Step::send) {
            const std::optional<uint32_t> peer = peer_of(message);
            if (!peer) return;
            check(message.request == 0
                      ? OTF2(EvtWriter_MpiSend)(writer_, nullptr, time, *peer, communicator, message.tag,
                                                message.bytes)
                      : OTF2(EvtWriter_MpiIsend)(writer_, nullptr, time, *peer, communicator, message.tag,
                                                 message.bytes, message.request));
        } else if (message.step == Step::post) {
            check(OTF2(EvtWriter_MpiIrecvRequest)(writer_, nullptr, time, message.request));
        } else if (message.step == Step::collective && operation(message) && !stream.call().is_unfinished) {
            check(message.request == 0 ? OTF2(EvtWriter_MpiCollectiveBegin)(writer_, nullptr, time)
                                       : OTF2(EvtWriter_NonBlockingCollectiveRequest)(writer_, nullptr, time,
                                                                                      message.request));
        }
    }

    void write_collective_end(const Message& message, OTF2_TimeStamp time) {
        const std::optional<OTF2_CollectiveOp> known = operation(message);
        if (!known || stream.call().is_unfinished) return;
        const OTF2_CommRef communicator = stream.communicator_of(message);
        check(message.request == 0
                  ? OTF2(EvtWriter_MpiCollectiveEnd)(writer_, nullptr, time, *known, communicator,
                                                     root_of(message), message.bytes, message.received_bytes)
                  : OTF2(EvtWriter_NonBlockingCollectiveComplete)(
                        writer_, nullptr, time, *known, communicator, root_of(message), message.bytes,
                        message.received_bytes, message.request));
    }

    void write_end(const Message& message, OTF2_TimeStamp time) {
        if (message.step == Step::receive) {
            const std::optional<uint32_t> peer = peer_of(message);
            if (!peer) return;
            const OTF2_CommRef communicator = stream.communicator_of(message);
            check(message.request == 0
                      ? OTF2(EvtWriter_MpiRecv)(writer_, nullptr, time, *peer, communicator, message.tag,
                                                message.bytes)
                      : OTF2(EvtWriter_MpiIrecv)(writer_, nullptr, time, *peer, communicator, message.tag,
                                                 message.bytes, message.request));
        } else if (message.step == Step::send_done && peer_of(message)) {
            check(OTF2(EvtWriter_MpiIsendComplete)(writer_, nullptr, time, message.request));
        } else if (message.step == Step::cancelled) {
            check(OTF2(EvtWriter_MpiRequestCancelled)(writer_, nullptr, time, message.request));
        } else if (message.step == (message.request == 0 ? Step::collective : Step::collective_done)) {
            write_collective_end(message, time);
        }
    }

    const Job& job_;
    const ArchiveLayout& layout_;
    OTF2_EvtWriter* writer_;
    std::map<uint32_t, std::optional<OTF2_CollectiveOp>> operations_;  // By site.
};

}  // namespace

void write_events(const Job& job, size_t location, OTF2_EvtWriter* writer, ArchiveLayout& layout,
                  Notes& notes) {
    const uint32_t thread = layout.locations[location].thread;
    if (thread == kNone) return;
    EventWriter events(job, layout, thread, writer);
    Period written{kNever, -kNever};
    while (events.stream.next()) {
        const Period time = events.stream.time();
        if (time.from >= job.range.to) break;
        if (time.from < job.range.from || !job.threads[thread].selects(events.stream.call().site)) continue;
        // Tools show the time between calls as this region's.
        if (written.from == kNever)
            check(OTF2(EvtWriter_Enter)(writer, nullptr, time.from - layout.origin, layout.program_region()));
        written = {std::min(written.from, time.from), time.to};
        events.write_call();
    }
    if (written.from != kNever)
        check(OTF2(EvtWriter_Leave)(writer, nullptr, written.to - layout.origin, layout.program_region()));
    check(OTF2(EvtWriter_GetNumberOfEvents)(writer, &layout.locations[location].events));
    layout.written = {std::min(layout.written.from, written.from), std::max(layout.written.to, written.to)};
    if (const std::optional<Note>& damage = events.stream.damage()) notes.push_back(*damage);
}

}  // namespace sepia::analyzer::mpi
