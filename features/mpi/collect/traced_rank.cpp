#include "features/mpi/collect/traced_rank.h"

#include <algorithm>

namespace sepia::collector::mpi {
namespace {

// Such as "Open MPI v4.1.4" or "MPICH Version: 4.0.2", without how it was built.
std::string library_name(const SepiaMpiRank& rank) {
    std::string name;
    for (const char letter : rank.library) {
        if (letter == '\0' || letter == '\n' || letter == ',') break;
        const bool is_visible = letter > ' ' && letter <= '~';
        if (is_visible || !name.ends_with(' ')) name += is_visible ? letter : ' ';
    }
    return name;
}

}  // namespace

TracedRank::TracedRank(TraceStore& store, const TickClock& clock, TaskId task, const SepiaMpiRank& rank)
    : store_(store),
      clock_(clock),
      pid_(task.pid),
      rank_(rank.rank),
      part_start_(store.context().timeline().part_start()),
      messages_(store, rank) {
    LedgerContext& context = store.context();
    context.rows().append(
        features::mpi::Rank{.rank = rank.rank,
                            .world_size = rank.world_size,
                            .process = context.process_row_of(task),
                            .library = context.timeline().label("mpi_library", library_name(rank))});
}

inline TracedRank::CallingThread& TracedRank::thread_of(uint32_t tid) {
    if (last_thread_.first != tid || last_thread_.second == nullptr) [[unlikely]]
        turn_to_thread(tid);
    return *last_thread_.second;
}

[[gnu::noinline]] void TracedRank::turn_to_thread(uint32_t tid) {
    const auto [thread, is_new] = threads_.try_emplace(tid);
    if (is_new) thread->second.row = store_.context().row_of({pid_, tid});
    last_thread_ = {tid, &thread->second};
}

inline TracedRank::BegunCall TracedRank::begin_call(uint32_t tid, const CallingThread& thread,
                                                    const RawCall& raw) {
    if (thread.unfinished && thread.unfinished->tick == raw.enter) [[unlikely]]
        return *thread.unfinished;
    const uint32_t* known = sites_.find(raw.site);
    return {raw.enter, known != nullptr ? *known : learn_site(tid, raw),
            std::max(in_part(clock_.time_of(raw.enter)), thread.last_leave)};
}

[[gnu::noinline]] uint32_t TracedRank::learn_site(uint32_t tid, const RawCall& raw) {
    return sites_.find_or_make(raw.site, [&] {
        return store_.site_of({pid_, tid}, raw.function(), raw.return_address());
    });
}

void TracedRank::add(uint32_t tid, const RawCall& raw, Nanoseconds leave) {
    if (is_over_) return;
    CallingThread& thread = thread_of(tid);
    const BegunCall begun = begin_call(tid, thread, raw);
    thread.unfinished.reset();
    thread.last_leave = in_part(leave);
    features::mpi::Call call{
        .site = begun.site, .enter = std::min(begun.enter, thread.last_leave), .leave = thread.last_leave};
    if (raw.has(SEPIA_MPI_IDLE)) {
        call.is_idle = true;
        call.count = raw.polls;
        call.inside = std::min(clock_.length_of(raw.inside), call.leave - call.enter);
    }
    messages_.describe_ended(raw, call);
    if (!cutoff_ && store_.is_full()) [[unlikely]]
        cut_off(call.enter);
    if (cutoff_) {
        totals_.add_messages(call);
        if (!thread.is_unfinished_stored) return totals_.add_call(call);
        call.messages = {};
    }
    thread.is_unfinished_stored = false;
    thread.calls.add(call);
    if (thread.calls.is_full()) write(thread);
}

[[gnu::noinline]] void TracedRank::cut_off(Nanoseconds time) {
    cutoff_ = time;
    store_.context().rows().append(features::mpi::Cutoff{rank_, time});
}

void TracedRank::see_unfinished(uint32_t tid, const RawCall& raw) {
    CallingThread& thread = thread_of(tid);
    thread.unfinished = begin_call(tid, thread, raw);
}

void TracedRank::add_unfinished(uint32_t tid, const RawCall& raw, Nanoseconds now) {
    CallingThread& thread = thread_of(tid);
    if (is_over_ || !thread.unfinished) return;
    const BegunCall begun = begin_call(tid, thread, raw);
    features::mpi::Call call{.site = begun.site, .is_unfinished = true, .enter = begun.enter};
    call.leave = std::max(call.enter, in_part(thread.ended.value_or(now)));
    messages_.describe_unfinished(raw, call);
    thread.calls.add(call);
    thread.is_unfinished_stored = true;
}

[[gnu::noinline]] void TracedRank::write(CallingThread& thread) {
    if (!thread.calls.empty()) store_.add_calls(thread.calls.take({rank_, thread.row}));
}

void TracedRank::write() {
    for (auto& [tid, thread] : threads_) write(thread);
    std::erase_if(threads_, [](const auto& entry) { return entry.second.ended && !entry.second.unfinished; });
    last_thread_ = {0, nullptr};
    totals_.write(rank_, store_.context().rows());
}

void TracedRank::end(std::optional<uint32_t> tid, Nanoseconds time) {
    for (auto& [own_tid, thread] : threads_) {
        if (tid.value_or(own_tid) == own_tid && !thread.ended) thread.ended = time;
    }
}

void TracedRank::add_gap(Nanoseconds time, bool is_final) {
    store_.context().rows().append(features::mpi::Gap{rank_, in_part(time)});
    is_over_ |= is_final;
    if (!is_final) return;
    // The call that was last seen did not hang.
    for (auto& [tid, thread] : threads_) {
        if (!thread.is_unfinished_stored || !thread.unfinished) continue;
        thread.calls.add({.site = thread.unfinished->site, .enter = thread.unfinished->enter});
        thread.is_unfinished_stored = false;
    }
}

}  // namespace sepia::collector::mpi
