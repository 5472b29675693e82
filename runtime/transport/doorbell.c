// Wakes the collector, and waits for it.
#include <errno.h>
#include <linux/futex.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "runtime/transport/channel.h"
#include "runtime/transport/system.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

enum { LONGEST_WAIT_SECONDS = 3 };

// Returns the address's length.
static uint64_t name_doorbell(struct sockaddr_un* address, uint64_t cookie) {
    static const char prefix[] = "\0" SEPIA_DOORBELL;
    address->sun_family = AF_UNIX;
    copy_bytes(address->sun_path, prefix, sizeof prefix);
    uint64_t length = sizeof prefix;
    for (uint64_t rest = cookie; rest >= 10; rest /= 10) ++length;
    for (uint64_t at = length; at >= sizeof prefix; --at, cookie /= 10)
        address->sun_path[at - 1] = (char)('0' + cookie % 10);
    return offsetof(struct sockaddr_un, sun_path) + length;
}

bool sepia_ring_doorbell(const struct SepiaChannel* channel) {
    if (!channel->shape.has_doorbell) return false;
    const long sender = SYSTEM(socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (sender < 0) return false;
    struct sockaddr_un address;
    const uint64_t length = name_doorbell(&address, channel->cookie);
    const long sent = SYSTEM(sendto, sender, "", 1, MSG_NOSIGNAL, &address, length);
    SYSTEM(close, sender);
    return sent == 1 || sent == -EAGAIN;
}

void sepia_wait_for_collector(struct SepiaChannel* channel, const struct SepiaDraft* committed) {
    struct SepiaChannelHeader* header = channel->header;
    const struct SepiaRing* ring = sepia_ring(header, committed->ring);
    const uint64_t deadline =
        read_clock(CLOCK_MONOTONIC) + (uint64_t)LONGEST_WAIT_SECONDS * NANOSECONDS_PER_SECOND;
    while (true) {
        const uint32_t acknowledgements = LOAD(header->acknowledgements);
        if (LOAD(ring->acknowledged) > committed->position || LOAD(header->has_ended)) return;
        if (!sepia_ring_doorbell(channel) || LOAD(channel->has_waited_in_vain)) return;
        if (read_clock(CLOCK_MONOTONIC) > deadline)
            __atomic_store_n(&channel->has_waited_in_vain, true, __ATOMIC_RELEASE);
        const struct timespec patience = {.tv_nsec = 10000000};
        SYSTEM(futex, &header->acknowledgements, FUTEX_WAIT, acknowledgements, &patience);
    }
}
