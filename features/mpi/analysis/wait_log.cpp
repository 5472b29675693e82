#include "features/mpi/analysis/wait_log.h"

#include <algorithm>

namespace sepia::analyzer::mpi {
namespace {

constexpr size_t kWaitsInBlock = 1024;

}  // namespace

void WaitLog::add(const Wait& wait, bool is_selected) {
    Thread& thread = threads_[wait.thread];
    thread.recent.push_back({wait.time.to, static_cast<float>(wait.time.length()),
                             static_cast<float>(wait.time.to - wait.last_met), wait.cause, is_selected});
    if (thread.recent.size() == kWaitsInBlock) store(thread);
}

void WaitLog::store(Thread& thread) {
    std::vector<LoggedWait>& waits = thread.recent;
    if (waits.empty()) return;
    if (!std::ranges::is_sorted(waits, {}, &LoggedWait::to)) std::ranges::sort(waits, {}, &LoggedWait::to);
    thread.blocks.push_back(
        {{waits.front().from(), waits.back().to()},
         spill_.put({reinterpret_cast<const char*>(waits.data()), waits.size() * sizeof(LoggedWait)})});
    waits.clear();
}

void WaitLog::finish() {
    for (Thread& thread : threads_) {
        store(thread);
        thread.recent = std::vector<LoggedWait>();
        std::ranges::sort(thread.blocks, {}, [](const Block& block) { return block.span.to; });
    }
}

WaitsBackwards::WaitsBackwards(const WaitLog& log) : log_(log) {
    for (const WaitLog::Thread& thread : log.threads_) threads_.push_back({thread.blocks.size()});
}

void WaitsBackwards::forget_from(uint32_t thread, Time time) {
    std::vector<LoggedWait>& loaded = threads_[thread].loaded;
    while (!loaded.empty() && loaded.back().from() >= time) loaded.pop_back();
    threads_[thread].forgotten = std::min(threads_[thread].forgotten, time);
}

std::optional<LoggedWait> WaitsBackwards::last_before(uint32_t thread, Time time) {
    auto& [blocks_left, forgotten, loaded] = threads_[thread];
    const std::vector<WaitLog::Block>& blocks = log_.threads_[thread].blocks;
    for (;;) {
        const auto after = !loaded.empty() && loaded.back().from() < time
                               ? loaded.end()
                               : std::ranges::lower_bound(loaded, time, {}, &LoggedWait::from);
        const auto found = after == loaded.begin() ? std::nullopt : std::optional(after[-1]);
        if (blocks_left == 0 || (found && blocks[blocks_left - 1].span.to <= found->to())) return found;
        const WaitLog::Block& block = blocks[--blocks_left];
        if (block.span.from >= forgotten) continue;
        const auto count = static_cast<ptrdiff_t>(block.ticket.size / sizeof(LoggedWait));
        loaded.insert(loaded.begin(), count, {});
        log_.spill_.get(block.ticket, loaded.data());
        const auto older = loaded.begin() + count;
        if (older != loaded.end() && older->to() < block.span.to)
            std::ranges::inplace_merge(loaded, older, {}, &LoggedWait::to);
        forget_from(thread, forgotten);
    }
}

}  // namespace sepia::analyzer::mpi
