#include "collector/instrumentation/inbox.h"

#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <atomic>
#include <climits>
#include <cstring>
#include <random>

#include "common/os/error.h"
#include "common/os/installed.h"
#include "runtime/itt/messages.h"

namespace sepia::collector {
namespace {

constexpr std::string_view kLibraryName = "libsepia-itt.so";
constexpr uint64_t kTaken = uint64_t{1} << 63;  // In the stamp of each cell that was read.
constexpr Nanoseconds kWriterGivenUpAfter = 2 * kSecond;
constexpr int kMostRingsAtOnce = 1024;

static_assert(static_cast<int>(AnnotationRecord::Kind::inherited_code) == SEPIA_INHERITED_CODE);

// Without one, clients do not wait, and the ring is read ten times a second.
os::Descriptor open_doorbell(uint64_t cookie) {
    os::Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    sockaddr_un address{.sun_family = AF_UNIX};
    const std::string name = SEPIA_DOORBELL + std::to_string(cookie);
    name.copy(address.sun_path + 1, name.size());
    const socklen_t size = offsetof(sockaddr_un, sun_path) + 1 + name.size();
    if (::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size) != 0) socket.close();
    return socket;
}

}  // namespace

Inbox::Inbox(bool has_command, const std::vector<PlannedEvent>& events, bool backend_is_paused)
    : pauses_wait_(std::ranges::any_of(events, [](const PlannedEvent& planned) {
          return !planned.is_sampled() && planned.state == result::ThreadState::running;
      })) {
    if (!has_command) return;
    try {
        open(backend_is_paused);
    } catch (const Error& error) {
        notes_.push_back(
            fmt::format("Calls of the ITT API or of sepia.h, if any, had no effect: {}.", error.what()));
    }
}

Inbox::~Inbox() {
    if (shared_ == nullptr) return;
    std::atomic_ref(shared_->has_ended).store(1);
    ::shmdt(shared_);
}

// Its pages cost nothing until a client writes to them.
void Inbox::open(bool backend_is_paused) {
    const std::string library = os::installed_library(kLibraryName);
    const int segment = ::shmget(IPC_PRIVATE, sizeof(SepiaInbox), IPC_CREAT | SHM_NORESERVE | 0600);
    if (segment < 0) throw_errno("there is no System V shared memory for them");
    void* address = ::shmat(segment, nullptr, 0);
    const int error = errno;
    ::shmctl(segment, IPC_RMID, nullptr);  // It then goes with its last user, however we end.
    if (reinterpret_cast<intptr_t>(address) == -1)
        throw Error("their shared memory cannot be attached: " + errno_text(error));

    struct stat pid_namespace {};
    ::stat("/proc/self/ns/pid", &pid_namespace);
    std::random_device random;
    shared_ = static_cast<SepiaInbox*>(address);
    shared_->cookie = uint64_t{random()} << 32 | random();
    shared_->pid_namespace = pid_namespace.st_ino;
    shared_->version = SEPIA_INBOX_VERSION;
    shared_->pauses_wait = pauses_wait_;
    set_backend_paused(backend_is_paused);
    doorbell_ = open_doorbell(shared_->cookie);

    environment_ = {fmt::format(SEPIA_INBOX_VARIABLE "={}:{}", segment, shared_->cookie),
                    "SEPIA_LIBRARY=" + library};
    offer("INTEL_LIBITTNOTIFY64", library);
    offer("INTEL_JIT_PROFILER64", library);
}

void Inbox::offer(const char* variable, const std::string& library) {
    const char* own = std::getenv(variable);
    if (own == nullptr || *own == '\0' || std::string_view(own).ends_with(kLibraryName)) {
        environment_.push_back(fmt::format("{}={}", variable, library));
    } else {
        notes_.push_back(
            fmt::format("{} was left as it was set, so those ITT calls went to {}. Unset it to have them in "
                        "this profile.",
                        variable, own));
    }
}

void Inbox::set_backend_paused(bool paused) {
    if (shared_ != nullptr) std::atomic_ref(shared_->backend_is_paused).store(paused ? 1 : 0);
}

void Inbox::acknowledge() {
    if (shared_ == nullptr || std::atomic_ref(shared_->acknowledged).exchange(tail_) == tail_) return;
    ::syscall(SYS_futex, &shared_->acknowledged, FUTEX_WAKE, INT_MAX);
}

Inbox::News Inbox::drain(RecordBatch& batch, bool is_last) {
    News news;
    if (shared_ != nullptr) read_ring(news);
    const auto later = std::stable_partition(pending_.begin(), pending_.end(), [&](const TaskRecord& record) {
        return record.time <= batch.horizon;
    });
    std::move(pending_.begin(), later, std::back_inserter(batch.tasks));
    pending_.erase(pending_.begin(), later);

    if (const uint64_t lost = is_last && shared_ != nullptr ? std::atomic_ref(shared_->lost).load() : 0) {
        notes_.push_back(
            fmt::format("{} of the target's annotations were lost to a full buffer, so tasks and frames are "
                        "undercounted, and "
                        "some samples may have the wrong task. Annotate larger pieces of work.",
                        lost));
    }
    std::ranges::move(std::exchange(notes_, {}), std::back_inserter(batch.notes));
    return news;
}

// A writer may be preempted, or killed, half way through a message. Those behind it are read all the same,
// and its cells are freed once it has finished or been given up.
void Inbox::read_ring(News& news) {
    char ignored = 0;
    for (int ring = 0; ring < kMostRingsAtOnce && ::recv(doorbell_.get(), &ignored, 1, 0) >= 0;) ++ring;

    head_ = std::clamp<uint64_t>(std::atomic_ref(shared_->head).load(), tail_, tail_ + SEPIA_INBOX_CELLS);
    const Nanoseconds now = os::now();
    uint64_t given_up = 0;
    for (; !heads_.empty() && heads_.front().first + kWriterGivenUpAfter < now; heads_.pop_front())
        given_up = heads_.front().second;

    for (uint64_t position = tail_; position < head_;) {
        const uint64_t stamp = std::atomic_ref(shared_->cells[position % SEPIA_INBOX_CELLS].stamp).load();
        const bool is_done = (stamp & ~kTaken) == position + 1 || position < given_up;
        const uint32_t cells = stamp == position + 1 ? read_message(position, news) : 1;
        if (is_done && tail_ == position) tail_ += cells;
        position += cells;
    }
    if (tail_ < head_) heads_.emplace_back(now, head_);
    std::atomic_ref(shared_->tail).store(tail_);
}

// Returns its length in cells.
uint32_t Inbox::read_message(uint64_t position, News& news) {
    SepiaMessage message{};
    std::memcpy(&message, shared_->cells[position % SEPIA_INBOX_CELLS].bytes, sizeof message);
    const uint32_t name_bytes = std::min<uint32_t>(message.name_bytes, SEPIA_LONGEST_NAME);
    const uint32_t cells = sepia_cells_for(name_bytes);
    char bytes[sizeof message + SEPIA_LONGEST_NAME + SEPIA_CELL_BYTES];
    for (uint32_t index = 0; index < cells; ++index) {
        SepiaCell& cell = shared_->cells[(position + index) % SEPIA_INBOX_CELLS];
        std::memcpy(bytes + size_t{index} * SEPIA_CELL_BYTES, cell.bytes, SEPIA_CELL_BYTES);
        std::atomic_ref(cell.stamp).store((position + index + 1) | kTaken, std::memory_order_relaxed);
    }
    if (!has_detached_) take(message, std::string(bytes + sizeof message, name_bytes), news);
    return cells;
}

void Inbox::take(const SepiaMessage& message, std::string name, News& news) {
    has_client_ = true;
    // One from another time namespace must not wait in `pending_` for ever.
    TaskRecord record{.time = std::min(message.time, os::now()), .pid = message.pid, .tid = message.tid};
    if (message.kind == SEPIA_PAUSE || message.kind == SEPIA_RESUME || message.kind == SEPIA_DETACH) {
        news.paused = message.kind != SEPIA_RESUME;
        news.detached = has_detached_ = message.kind == SEPIA_DETACH;
        record.change = PauseRecord{*news.paused};
    } else if (message.kind == SEPIA_MARK) {
        record.change = MarkRecord{std::move(name)};
    } else if (message.kind > SEPIA_INHERITED_CODE) {
        return;
    } else if (message.pid != 0) {
        record.change = AnnotationRecord{static_cast<AnnotationRecord::Kind>(message.kind), message.size,
                                         message.id, std::move(name)};
    } else {
        if (!std::exchange(has_foreign_client_, true)) {
            notes_.emplace_back(
                "The tasks, frames and names that were announced in another pid namespace are left out. "
                "Run the collector inside it.");
        }
        return;
    }
    pending_.push_back(std::move(record));
}

}  // namespace sepia::collector
