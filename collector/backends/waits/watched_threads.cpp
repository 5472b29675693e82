#include "collector/backends/waits/watched_threads.h"

#include "collector/backends/waits/wait_kind.h"
#include "collector/target/scope.h"
#include "common/os/processes.h"

namespace sepia::collector::waits {
namespace {

using Kind = SwitchRecord::Kind;

// A thread switches a few more times after its exit record.
constexpr Nanoseconds kKeptAfterExit = kSecond;
constexpr size_t kMostThreadsWithOpenFiles = 200;
constexpr size_t kFewestLeftBehind = 32;
// The scheduler's clock and the records' differ a little at each switch, which must not add up without end.
constexpr int64_t kLargestDrift = 10 * kMillisecond;

bool is_blocked(Kind kind) {
    return kind == Kind::blocks || kind == Kind::found_blocked;
}

bool is_earlier(const SwitchRecord& one, const SwitchRecord& other) {
    return one.time < other.time;
}

}  // namespace

std::vector<ThreadId> WatchedThreads::threads_in_scope() const {
    std::vector<ThreadId> ids;
    if (threads_.empty() || settings_.target.scope == Scope::cgroup) {
        const bool is_all = settings_.target.scope == Scope::system;
        for (const uint32_t pid : is_all ? os::all_processes() : running_processes(settings_.target)) {
            for (const uint32_t tid : os::threads_of(pid)) {
                if (!threads_.contains(tid)) ids.push_back({pid, tid});
            }
        }
    }
    for (const auto& [tid, thread] : threads_) {
        if (!thread.is_ignored) ids.push_back(thread.files.id());
    }
    return ids;
}

// The time is read first: a switch after it then has the last word, whichever state was seen.
void WatchedThreads::read_all_states() {
    if (settings_.is_polled) return;
    for (const ThreadId id : threads_in_scope()) {
        const Nanoseconds time = os::now();
        const ThreadState state = read_state(id);
        if (state.is_kernels || id.pid == static_cast<uint32_t>(::getpid())) continue;
        const Kind kind = state.has_ended()     ? Kind::gone
                          : state.letter == 'R' ? Kind::found_running
                                                : Kind::found_blocked;
        found_.push_back({time, id.pid, id.tid, kind});
    }
}

void WatchedThreads::rest(Thread& thread) const {
    if (thread.is_ignored || threads_.size() > kMostThreadsWithOpenFiles + exits_.size())
        thread.files.close();
}

WatchedThreads::Thread& WatchedThreads::add(const SwitchRecord& record) {
    Thread& thread =
        threads_.insert_or_assign(record.tid, Thread{ThreadFiles({record.pid, record.tid})}).first->second;
    if (record.kind != Kind::born && !settings_.has_wakeups) {
        thread.in_line = static_cast<int64_t>(thread.files.clock().value_or(ThreadClock()).in_line);
        rest(thread);
    }
    return thread;
}

// Takes on a thread that has moved into the scope, or started while the collector attached.
WatchedThreads::Thread* WatchedThreads::find(const SwitchRecord& record) {
    if (const auto known = threads_.find(record.tid); known != threads_.end()) return &known->second;
    const bool is_stray = settings_.target.scope == Scope::launched && !threads_.contains(record.pid);
    if (record.kind >= Kind::woken || is_stray) return nullptr;
    Thread& thread = add(record);
    const ThreadState state = read_state(thread.files.id());
    thread.is_ignored =
        state.has_ended() || state.is_kernels || record.pid == static_cast<uint32_t>(::getpid());
    if (!thread.is_ignored) kept_.push_back({record.time, record.pid, record.tid, Kind::found_running});
    return &thread;
}

void WatchedThreads::make_due(Thread& thread) {
    if (std::exchange(thread.is_due, true)) return;
    thread.unwatched_since = last_round_;
    due_.push_back(thread.files.id().tid);
}

// Nothing is asked of /proc: the wait may be long over, and its process gone.
class WatchedThreads::RecordedClues final : public WaitClues {
public:
    RecordedClues(const WatchedThreads& all, const Thread& thread, const BlockedAt& place)
        : all_(all), thread_(thread), place_(place) {}

    FileKind file(int /*descriptor*/) override { return place_.file; }
    FirstWords words(uint64_t /*address*/) override { return place_.words; }
    int64_t restarted_call() override { return thread_.last_call; }
    bool is_stopped() override { return place_.is_stopped; }

    bool is_sibling(uint32_t tid) override {
        const auto other = all_.threads_.find(tid);
        return other != all_.threads_.end() && &other->second != &thread_ &&
               other->second.files.id().pid == thread_.files.id().pid;
    }

private:
    const WatchedThreads& all_;
    const Thread& thread_;
    const BlockedAt& place_;
};

void WatchedThreads::name_wait(Thread& thread, BlockedAt& place) const {
    BlockedCall call{.number = place.call};
    const auto passed_in = arch::system_call_arguments(place.user.is_32_bit);
    for (size_t index = 0; index < passed_in.size(); ++index)
        call.arguments[index] = place.user.registers[passed_in[index]];
    RecordedClues clues(*this, thread, place);
    const WaitKind kind = kind_of_wait(call, place.user.is_32_bit, clues);
    if (place.call >= 0) thread.last_call = kind.call < 0 ? arch::kUnknownCall : kind.call;
    place.kind = kind.name;
    place.lock = kind.lock;
    place.owner = kind.owner;
    place.call = kind.call;
    if (!kind.has_file) place.target = kNoTarget;
}

void WatchedThreads::follow(const SwitchRecord& record) {
    Thread* thread = record.kind <= Kind::found_blocked ? &add(record) : find(record);
    if (thread == nullptr || thread->is_ignored) return;
    kept_.push_back(record);
    if (record.kind > Kind::gone) return;  // Its state stays.
    if (record.kind == Kind::runs && !settings_.has_wakeups && !is_flooded_) {
        const Nanoseconds length = record.time - std::min(thread->since, record.time);
        if (!is_blocked(thread->last)) {
            thread->in_line += static_cast<int64_t>(length);
        } else {
            if (thread->ended_waits.empty()) woken_.push_back(record.tid);
            thread->ended_waits.emplace_back(length, record.time);
        }
    }
    thread->last = record.kind;
    thread->since = record.time;
    if (record.kind == Kind::blocks && record.place != nullptr) {
        name_wait(*thread, *record.place);
    } else if ((is_blocked(record.kind) || is_flooded_) && record.time > thread->looked_at) {
        make_due(*thread);
    }
    if (record.kind != Kind::gone) return;
    thread->is_ignored = true;
    exits_.emplace_back(record.time, record.tid);
    if (thread->ended_waits.empty()) rest(*thread);
}

void WatchedThreads::follow(const TaskRecord& record) {
    const auto note = [&](Kind kind, uint32_t tid) {
        follow(SwitchRecord{record.time, record.pid, tid, kind});
    };
    if (const auto* fork = std::get_if<ForkRecord>(&record.change)) {
        const Thread* parent = find({record.time, fork->parent_pid, fork->parent_tid});
        const bool is_launch =
            fork->parent_pid == static_cast<uint32_t>(::getpid()) && record.pid != fork->parent_pid;
        if (parent == nullptr || !parent->is_ignored || is_launch) note(Kind::born, record.tid);
    } else if (std::holds_alternative<ExitRecord>(record.change)) {
        note(Kind::gone, record.tid);
    } else if (std::holds_alternative<ExecRecord>(record.change)) {
        const auto known = threads_.find(record.tid);
        if (known != threads_.end() && !known->second.is_ignored) return;
        // A thread that is not the first takes over the first one's id, and its own never exits.
        for (const auto& [tid, thread] : threads_) {
            if (thread.files.id().pid == record.pid) note(Kind::gone, tid);
        }
        note(Kind::found_running, record.tid);
    }
}

// The kernel adds up a thread's time in line. What preemptions do not explain of that was spent after
// wake-ups, and is shared evenly among the waits that have just ended, as far as each has room for it.
void WatchedThreads::infer_wakeups(Thread& thread) {
    const auto total = static_cast<int64_t>(thread.files.clock().value_or(ThreadClock()).in_line);
    rest(thread);
    if (total != 0) thread.in_line = std::min(thread.in_line, total + kLargestDrift);
    std::sort(thread.ended_waits.begin(), thread.ended_waits.end());
    auto left = static_cast<int64_t>(thread.ended_waits.size());
    for (const auto& [length, end] : thread.ended_waits) {
        const int64_t share = std::min((total - thread.in_line) / left--, static_cast<int64_t>(length) - 1);
        if (share <= 0) continue;
        thread.in_line += share;
        kept_.push_back({.time = end - share, .tid = thread.files.id().tid, .kind = Kind::woken});
    }
    thread.ended_waits.clear();
}

void WatchedThreads::follow(RecordBatch& batch) {
    std::vector<SwitchRecord>& switches = batch.waits.switches;
    switches.insert(switches.end(), found_.begin(), found_.end());
    found_.clear();
    batch.sort_by_time();
    for (const TaskRecord& record : batch.tasks) snapshots_.follow(record);
    kept_.clear();
    auto task = settings_.is_polled ? batch.tasks.end() : batch.tasks.begin();
    for (const SwitchRecord& record : switches) {
        for (; task != batch.tasks.end() && task->time <= record.time; ++task) follow(*task);
        follow(record);
    }
    for (; task != batch.tasks.end(); ++task) follow(*task);

    const auto recorded = static_cast<ptrdiff_t>(kept_.size());
    for (const uint32_t tid : std::exchange(woken_, {})) infer_wakeups(threads_.at(tid));
    std::sort(kept_.begin() + recorded, kept_.end(), is_earlier);
    switches.clear();
    std::merge(kept_.begin(), kept_.begin() + recorded, kept_.begin() + recorded, kept_.end(),
               std::back_inserter(switches), is_earlier);

    for (; !exits_.empty() && exits_.front().first + kKeptAfterExit < batch.horizon; exits_.pop_front()) {
        const auto thread = threads_.find(exits_.front().second);
        if (thread != threads_.end() && thread->second.is_ignored) threads_.erase(thread);
    }
}

// A thread that was running at the last drain is tried too. Passing it over would favour the longer waits.
void WatchedThreads::take_snapshots(Nanoseconds time_limit, std::vector<WaitSnapshot>& into) {
    const Nanoseconds start = os::now();
    const Nanoseconds since_last_round = start - std::exchange(last_round_, start);
    const size_t due = due_.size();
    const bool knows_each_wait = !settings_.is_polled && !is_flooded_;
    size_t left = due;
    for (; left > 0 && os::now() - start < time_limit; --left) {
        // In the order of their blocking, each would be met equally long after it, and so always at one
        // place.
        if (knows_each_wait) std::swap(due_.front(), due_[random_() % left]);
        const auto found = threads_.find(due_.front());
        due_.pop_front();
        if (found == threads_.end() || !std::exchange(found->second.is_due, false) ||
            found->second.is_ignored)
            continue;
        Thread& thread = found->second;
        bool is_denied = false;
        auto snapshot = snapshots_.take(thread.files, is_denied);
        was_denied_ |= is_denied && !read_state(thread.files.id()).has_ended();
        rest(thread);
        if (snapshot) snapshot->unwatched = start - thread.unwatched_since;
        if (snapshot && snapshot->is_whole && knows_each_wait) {
            thread.looked_at = snapshot->time;
        } else if (is_blocked(thread.last) && !is_denied && !(snapshot && snapshot->is_whole)) {
            make_due(thread);
        }
        if (snapshot) into.push_back(std::move(*snapshot));
    }
    // A round that was merely preempted leaves few behind.
    const bool is_behind = knows_each_wait && left >= kFewestLeftBehind;
    backlog_ = is_behind ? since_last_round * due / std::max<size_t>(due - left, 1) : 0;
}

}  // namespace sepia::collector::waits
