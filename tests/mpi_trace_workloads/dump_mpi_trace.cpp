// Prints the stored MPI trace of the parts that it is given, as one JSON object a line.
#include <iostream>
#include <nlohmann/json.hpp>

#include "features/mpi/trace/trace.h"

using namespace sepia;
using namespace sepia::features::mpi;
using nlohmann::json;

namespace {

constexpr const char* kStepNames[] = {
    "send",      "send_done", "post",        "receive",        "collective",       "collective_done",
    "cancelled", "probed",    "awaits_send", "awaits_receive", "awaits_collective"};

void print(const json& row) {
    std::cout << row << '\n';
}

void dump(const result::Part& part) {
    const Trace trace = read_trace(part);
    const auto name_of = [&](uint32_t site) { return part.labels[trace.sites[site].function].value; };
    for (const Rank& rank : trace.ranks)
        print({{"kind", "rank"}, {"rank", rank.rank}, {"library", part.labels[rank.library].value}});
    for (const Gap& gap : trace.gaps) print({{"kind", "gap"}, {"rank", gap.rank}});
    for (const SiteTotal& total : trace.site_totals) {
        print({{"kind", "total"},
               {"rank", total.rank},
               {"call", name_of(total.site)},
               {"count", total.calls},
               {"bytes", total.bytes}});
    }
    for (const PeerTotal& total : trace.peer_totals) {
        print({{"kind", "sent"},
               {"rank", total.rank},
               {"peer", total.peer},
               {"count", total.messages},
               {"bytes", total.bytes}});
    }
    for (const ThreadCalls& thread : trace.threads) {
        CallReader reader = trace.reader_of(thread);
        for (Call call; reader.next(call);) {
            json messages = json::array();
            for (const Message& message : call.messages) {
                const Communicator& communicator = trace.communicators[message.communicator];
                messages.push_back({{"step", kStepNames[static_cast<size_t>(message.step)]},
                                    {"communicator", communicator.identity},
                                    {"members", ranks_of(trace.groups[communicator.group])},
                                    {"peer", message.peer},
                                    {"tag", message.tag},
                                    {"bytes", message.bytes},
                                    {"received", message.received_bytes},
                                    {"request", message.request},
                                    {"origin", name_of(message.site)}});
            }
            const result::Location& location = part.locations[trace.sites[call.site].location];
            print({{"kind", "call"},
                   {"rank", thread.rank},
                   {"thread", thread.thread},
                   {"call", name_of(call.site)},
                   {"caller", part.functions[location.function].name},
                   {"module", part.modules[location.module].path},
                   {"enter", part.run.start_monotonic + call.enter},
                   {"leave", part.run.start_monotonic + call.leave},
                   {"count", call.count},
                   {"bytes", call.bytes},
                   {"is_idle", call.is_idle},
                   {"is_unfinished", call.is_unfinished},
                   {"messages", messages}});
        }
    }
}

}  // namespace

int main(int count, char** words) try {
    for (int index = 1; index < count; ++index) dump(result::read_part(words[index]));
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
