#include "features/mpi/replay/stays.h"

namespace sepia::analyzer::mpi {
namespace {

// A late rank posts its receives moments after its sends. That is one wait, and not two.
constexpr Time kSameLateness = 20 * kMicrosecond;

}  // namespace

void Stays::close(uint32_t id) {
    const Stay& stay = stays_[id];
    Time from = stay.act.time.from;
    const auto tell = [&](const Cause& cause) {
        listener_.on_wait({cause.kind, stay.act.thread, stay.act.site, cause.thread, cause.site,
                           Period{from, cause.time},
                           std::min(stay.act.time.from, std::max(cause.last_met, stay.last_collective))});
        from = cause.time;
    };
    if (stay.sender.thread != kNone) tell(stay.sender);
    if (stay.receiver.thread != kNone && stay.receiver.time > stay.sender.time + kSameLateness)
        tell(stay.receiver);
    stays_.remove(id);
}

}  // namespace sepia::analyzer::mpi
