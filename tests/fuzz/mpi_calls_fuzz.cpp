// The input is a count of calls, the size of the first stream, and the two streams of a chunk of MPI calls.
#include "features/mpi/trace/calls.h"
#include "tests/fuzz/compressed.h"
#include "tests/fuzz/fuzzing.h"

using namespace sepia;
using namespace sepia::features::mpi;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    if (size < 2) return 0;
    const std::string_view streams = fuzz::as_text(data + 2, size - 2).substr(0, 254);
    const size_t shapes = std::min<size_t>(data[1] & 0x7f, streams.size());
    const std::string head{0, 0, static_cast<char>(shapes), static_cast<char>(streams.size() - shapes)};
    const result::Chunk chunk{
        data[0] & 0x7fU, (data[0] & 0x80) != 0 ? std::string(streams) : head + fuzz::compressed(streams)};
    constexpr CallReader::Limits kLimits{.sites = 100, .communicators = 100};
    CallReader reader({&chunk}, kLimits);
    try {
        Nanoseconds now = 0;
        for (Call call; reader.next(call); now = call.leave) {
            fuzz::require(now <= call.enter && call.enter + call.inside <= call.leave, "calls are in order");
            fuzz::require(call.site < kLimits.sites, "a call's site exists");
            for (const Message& message : call.messages) {
                fuzz::require(message.site < kLimits.sites && message.communicator < kLimits.communicators &&
                                  message.peer >= kNoRank && message.peer < int32_t{kMostRanks},
                              "a message's ids exist");
            }
        }
    } catch (const Error&) {
        return 0;
    }
    return 0;
}
