#include "collector/transport/channel.h"

#include <linux/futex.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>
#include <queue>
#include <random>
#include <thread>
#include <utility>

#include "common/os/error.h"

namespace sepia::collector::transport {
namespace {

constexpr size_t kLargestRecordsInARing = 3;
constexpr uint32_t kLeastRingsPerProcess = 4;
constexpr Nanoseconds kUnknownWriterGivenUpAfter = 2 * kSecond;
constexpr int kMostBellsAtOnce = 1024;

SepiaChannelShape shape_for(const Channel::Capacity& capacity) {
    const auto page = static_cast<size_t>(::sysconf(_SC_PAGESIZE));
    const size_t largest = sepia_record_stride(sizeof(SepiaRecord) + capacity.largest_payload);
    const size_t ring_bytes =
        std::bit_ceil(std::max({page, capacity.least_ring_bytes, kLargestRecordsInARing * largest}));
    const size_t count = std::clamp<size_t>(capacity.total_bytes / ring_bytes, 1, SEPIA_MOST_RINGS);
    const size_t header_bytes =
        sizeof(SepiaChannelHeader) + count * sizeof(SepiaRing) + capacity.settings_bytes;
    return {.header_bytes = static_cast<uint32_t>((header_bytes + page - 1) / page * page),
            .ring_count = static_cast<uint32_t>(count),
            .ring_bytes = static_cast<uint32_t>(ring_bytes),
            .urgent_bytes = static_cast<uint32_t>(capacity.keeps_room_for_urgent ? ring_bytes / 8 : 0),
            .rings_per_process = std::max(std::thread::hardware_concurrency(), kLeastRingsPerProcess)};
}

struct stat status_of(const char* path) {
    struct stat status {};
    ::stat(path, &status);
    return status;
}

os::Descriptor open_doorbell(uint64_t cookie) {
    os::Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    sockaddr_un address{.sun_family = AF_UNIX};
    const std::string name = SEPIA_DOORBELL + std::to_string(cookie);
    name.copy(address.sun_path + 1, name.size());
    const socklen_t size = offsetof(sockaddr_un, sun_path) + 1 + name.size();
    if (::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size) != 0) socket.close();
    return socket;
}

bool has_died(uint32_t writer, Nanoseconds silent_for) {
    if (writer > INT32_MAX) return silent_for > kUnknownWriterGivenUpAfter;
    return ::kill(static_cast<pid_t>(writer), 0) != 0 && errno == ESRCH;
}

}  // namespace

Channel::Channel(const Capacity& capacity) : shape_(shape_for(capacity)), rings_(shape_.ring_count) {
    const size_t size = sepia_ring_offset(&shape_, shape_.ring_count);
    const int segment = ::shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600);
    if (segment < 0) throw_errno("there is no System V shared memory");
    void* memory = ::shmat(segment, nullptr, 0);
    const int error = errno;
    ::shmctl(segment, IPC_RMID, nullptr);  // Linux lets others attach until the last user has gone.
    if (reinterpret_cast<intptr_t>(memory) == -1)
        throw Error("System V shared memory cannot be attached: " + errno_text(error));

    std::random_device random;
    const uint64_t cookie = uint64_t{random()} << 32 | random();
    if (capacity.has_doorbell) doorbell_ = open_doorbell(cookie);
    shape_.has_doorbell = doorbell_ ? 1 : 0;
    header_ = static_cast<SepiaChannelHeader*>(memory);
    *header_ = {.cookie = cookie,
                .version = SEPIA_CHANNEL_VERSION,
                .shape = shape_,
                .pid_namespace = status_of("/proc/self/ns/pid").st_ino,
                .proc_device = status_of("/proc/self").st_dev};
    address_ = std::to_string(segment) + ":" + std::to_string(cookie);
}

Channel::~Channel() {
    std::atomic_ref(header_->has_ended).store(1);
    ::shmdt(header_);
}

void Channel::read(Nanoseconds horizon, const Receiver& receive) {
    char ignored = 0;
    for (int bell = 0; doorbell_ && bell < kMostBellsAtOnce && ::recv(doorbell(), &ignored, 1, 0) >= 0;
         ++bell)
        may_be_awaited_ = true;

    using Front = std::pair<Nanoseconds, uint32_t>;  // A ring, by the time of its next record.
    std::priority_queue<Front, std::vector<Front>, std::greater<>> fronts;
    for (uint32_t index = 0; index < shape_.ring_count; ++index) {
        look_at(index, horizon);
        if (find_next(index, horizon)) fronts.emplace(rings_[index].next.time, index);
    }
    may_be_awaited_ |= !fronts.empty();
    while (!fronts.empty()) {
        const uint32_t index = fronts.top().second;
        fronts.pop();
        Ring& ring = rings_[index];
        bool has_more = true;
        while (has_more && (fronts.empty() || ring.next.time <= fronts.top().first)) {
            receive(ring.next, {bytes_at_tail(index) + sizeof ring.next, ring.next.bytes - sizeof ring.next});
            ring.tail += sepia_record_stride(ring.next.bytes);
            has_more = find_next(index, horizon);
        }
        if (has_more) fronts.emplace(ring.next.time, index);
    }
    std::atomic_ref(header_->readings).fetch_add(1);
    dropped_ = std::max(dropped_, std::atomic_ref(header_->lost).load());
}

// Also frees a ring whose writer was killed half way through a record, which is then never seen.
void Channel::look_at(uint32_t index, Nanoseconds horizon) {
    SepiaRing& shared = *sepia_ring(header_, index);
    Ring& ring = rings_[index];
    const uint64_t head = sepia_record_stride(std::atomic_ref(shared.head).load());
    uint32_t writer = std::atomic_ref(shared.writer).load();
    if (writer != ring.writer || head != ring.head) {
        ring.writer_since = horizon;
    } else if (writer != 0 && has_died(writer, horizon - ring.writer_since)) {
        std::atomic_ref(shared.writer).compare_exchange_strong(writer, 0);
    }
    ring.writer = writer;
    ring.head = head;
}

bool Channel::find_next(uint32_t index, Nanoseconds horizon) {
    Ring& ring = rings_[index];
    while (ring.tail != ring.head) {
        const uint64_t unread = ring.head - ring.tail;
        const uint64_t to_end = shape_.ring_bytes - (ring.tail & (shape_.ring_bytes - 1));
        ring.next.bytes = 0;
        if (to_end >= sizeof ring.next) std::memcpy(&ring.next, bytes_at_tail(index), sizeof ring.next);
        if (unread <= shape_.ring_bytes && ring.next.bytes == 0 && to_end < unread) {
            ring.tail += to_end;
        } else if (unread > shape_.ring_bytes || ring.next.bytes < sizeof ring.next ||
                   ring.next.bytes > std::min(unread, to_end)) {
            ++damaged_;  // Only the head is known to lie between two records.
            ring.tail = ring.head;
        } else {
            if (ring.next.time > horizon && ring.next.time <= os::now()) break;
            ring.next.time = std::min(ring.next.time, horizon);  // From another time namespace, if later.
            return true;
        }
    }
    const std::atomic_ref tail(sepia_ring(header_, index)->tail);
    if (tail.load(std::memory_order_relaxed) != ring.tail) tail.store(ring.tail, std::memory_order_release);
    return false;
}

const char* Channel::bytes_at_tail(uint32_t index) const {
    return reinterpret_cast<const char*>(header_) + sepia_ring_offset(&shape_, index) +
           (rings_[index].tail & (shape_.ring_bytes - 1));
}

// A writer whose record lay beyond the horizon is woken too, and rings again.
void Channel::acknowledge() {
    if (!std::exchange(may_be_awaited_, false)) return;
    for (uint32_t index = 0; index < shape_.ring_count; ++index) {
        const std::atomic_ref acknowledged(sepia_ring(header_, index)->acknowledged);
        if (acknowledged.load() != rings_[index].tail) acknowledged.store(rings_[index].tail);
    }
    std::atomic_ref(header_->acknowledgements).fetch_add(1);
    ::syscall(SYS_futex, &header_->acknowledgements, FUTEX_WAKE, INT_MAX);
}

}  // namespace sepia::collector::transport
