// Maps the parts of a channel that this process uses. System V can attach a segment only whole, so the rest
// is unmapped at once: it would count against RLIMIT_MEMLOCK in an mlockall.
#include "runtime/transport/segment.h"

#include <fcntl.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include "runtime/transport/system.h"

static uint64_t take_decimal(const char** text) {
    uint64_t value = 0;
    for (; **text >= '0' && **text <= '9'; ++*text) value = value * 10 + (uint64_t)(**text - '0');
    return value;
}

// Once the collector has gone, or in another IPC namespace, the segment's id may mean another program's.
static struct SepiaChannelHeader* attach_whole(const struct SepiaChannel* channel) {
    const long address = SYSTEM(shmat, channel->segment, 0, 0);
    if (address < 0) return NULL;
    struct SepiaChannelHeader* header = (struct SepiaChannelHeader*)address;
    if (header->cookie == channel->cookie && header->version == SEPIA_CHANNEL_VERSION) return header;
    SYSTEM(shmdt, address);
    return NULL;
}

// A wrong shape would have us unmap, or write to, the program's own memory.
static bool describes(const struct SepiaChannelShape* shape, uint64_t segment_bytes) {
    const uint64_t least_header =
        sizeof(struct SepiaChannelHeader) + shape->ring_count * sizeof(struct SepiaRing);
    return shape->ring_count != 0 && shape->ring_count <= SEPIA_MOST_RINGS &&
           shape->header_bytes >= least_header && shape->urgent_bytes < shape->ring_bytes &&
           (shape->ring_bytes & (shape->ring_bytes - 1)) == 0 &&
           sepia_ring_offset(shape, shape->ring_count) == segment_bytes;
}

// Of a view of the segment from its start, unmaps all from `from` to `to` but one ring.
static void keep_ring(struct SepiaChannel* channel, char* view, uint64_t from, uint64_t to, uint32_t index) {
    const uint64_t start = sepia_ring_offset(&channel->shape, index);
    const uint64_t end = start + channel->shape.ring_bytes;
    if (from < start) SYSTEM(munmap, view + from, start - from);
    if (end < to) SYSTEM(munmap, view + end, to - end);
    __atomic_store_n(&channel->mapped[index], view + start, __ATOMIC_RELEASE);
    __atomic_add_fetch(&channel->mapped_count, 1, __ATOMIC_RELAXED);
}

// It keeps one ring, so that a process which can map nothing later still has somewhere to write.
bool sepia_open_channel(struct SepiaChannel* channel, const char* address) {
    if (address == NULL) return false;
    channel->segment = (int)take_decimal(&address);
    if (*address++ != ':') return false;
    channel->cookie = take_decimal(&address);

    struct shmid_ds status;
    status.shm_segsz = 0;
    if (SYSTEM(shmctl, channel->segment, IPC_STAT, &status) != 0) return false;
    struct SepiaChannelHeader* header = attach_whole(channel);
    if (header == NULL) return false;
    channel->shape = header->shape;
    if (!describes(&channel->shape, status.shm_segsz)) {
        SYSTEM(shmdt, header);
        return false;
    }
    const uint32_t first =
        __atomic_fetch_add(&header->next_ring, 1, __ATOMIC_RELAXED) % channel->shape.ring_count;
    keep_ring(channel, (char*)header, channel->shape.header_bytes, status.shm_segsz, first);
    channel->header = header;
    return true;
}

void sepia_close_channel(struct SepiaChannel* channel) {
    for (uint32_t index = 0; index < channel->shape.ring_count; ++index) {
        if (channel->mapped[index] != NULL) SYSTEM(munmap, channel->mapped[index], channel->shape.ring_bytes);
        channel->mapped[index] = NULL;
        channel->residents[index] = 0;
    }
    SYSTEM(munmap, channel->header, channel->shape.header_bytes);
    channel->mapped_count = 0;
    channel->header = NULL;
}

// With an old size of 0, mremap makes a second view of shared memory, of any length. Unlike shmat it still
// works after a change of user or of IPC namespace. valgrind refuses it.
bool sepia_map_ring(struct SepiaChannel* channel, uint32_t index) {
    uint64_t bytes = sepia_ring_offset(&channel->shape, index + 1);
    SYSTEM(munlock, channel->header, channel->shape.header_bytes);  // The view would inherit a lock.
    long view = SYSTEM(mremap, channel->header, 0, bytes, MREMAP_MAYMOVE);
    if (view < 0) {
        view = (long)attach_whole(channel);
        bytes = sepia_ring_offset(&channel->shape, channel->shape.ring_count);
    }
    if (view == 0) return false;
    keep_ring(channel, (char*)view, 0, bytes, index);
    return true;
}

enum SepiaPidNamespace sepia_pid_namespace(const struct SepiaChannel* channel) {
    struct stat status;
    status.st_ino = 0;
    if (SYSTEM(newfstatat, AT_FDCWD, "/proc/self/ns/pid", &status, 0) != 0) return SEPIA_UNKNOWN_NAMESPACE;
    return status.st_ino == channel->header->pid_namespace ? SEPIA_COLLECTORS_NAMESPACE
                                                           : SEPIA_OTHER_NAMESPACE;
}

uint32_t sepia_id_in_proc(const struct SepiaChannel* channel, const char* link) {
    struct stat status;
    status.st_dev = 0;
    if (SYSTEM(newfstatat, AT_FDCWD, link, &status, 0) != 0 || status.st_dev != channel->header->proc_device)
        return 0;
    char target[32] = {0};
    const long length = SYSTEM(readlinkat, AT_FDCWD, link, target, sizeof target);
    uint32_t id = 0;
    for (long index = 0; index < length; ++index) {
        const uint32_t digit = (uint32_t)(target[index] - '0');
        id = digit <= 9 ? id * 10 + digit : 0;
    }
    return id;
}
