/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The buffer that one CPU fills for one collection.
 *
 * It has one writer at a time and needs no lock: every writer runs on that CPU, either with
 * interrupts off or in an NMI that found them on (see sample.c). User space can write to all of
 * it, so nothing but the tail is ever read back, and that is checked each time.
 */
#ifndef SEPIA_RING_H
#define SEPIA_RING_H

#include <linux/irq_work.h>
#include <linux/mm_types.h>
#include <linux/poll.h>

#include "sepia_abi.h"

struct sepia_ring {
	struct sepia_ring_page *page;
	void *data;
	u64 head;
	u64 wake_at;
	u64 latest; /* the time of the last record */
	u32 size;
	bool has_lost; /* a LOST record is due */
	u64 lost_samples, lost_records; /* for that record */
	struct irq_work wake;
	wait_queue_head_t *readers;
};

int sepia_ring_init(struct sepia_ring *ring, u32 size, wait_queue_head_t *readers);
void sepia_ring_free(struct sepia_ring *ring);
int sepia_ring_map(struct sepia_ring *ring, struct vm_area_struct *vma);
__poll_t sepia_ring_poll(const struct sepia_ring *ring);
void *sepia_ring_reserve_slowly(struct sepia_ring *ring, u32 size, u8 type, u64 time);
void sepia_ring_lose(struct sepia_ring *ring, u8 type, u64 count);

/*
 * How full the ring may get with this type of record. A lost mapping misnames every later sample
 * in it, so the last eighth is closed to the records that come in floods.
 */
static __always_inline u32 sepia_ring_limit(const struct sepia_ring *ring, u8 type)
{
	return type <= SEPIA_RECORD_WAKEUP ? ring->size - ring->size / 8 : ring->size;
}

/* The writer. The clock that an NMI may read can step back a little while it is being adjusted. */
static __always_inline u64 sepia_ring_time(struct sepia_ring *ring, u64 now)
{
	ring->latest = max(ring->latest, now);
	return ring->latest;
}

/* The writer. Returns room for @size bytes in one piece, or counts the record as lost. */
static __always_inline void *sepia_ring_reserve(struct sepia_ring *ring, u32 size, u8 type,
						u64 time)
{
	u64 used = ring->head - smp_load_acquire(&ring->page->tail);
	u32 offset = ring->head & (ring->size - 1);

	if (likely(used <= sepia_ring_limit(ring, type) - size && offset + size <= ring->size &&
		   !ring->has_lost))
		return ring->data + offset;
	return sepia_ring_reserve_slowly(ring, size, type, time);
}

/* The writer. Publishes the first @size bytes of the room that was reserved. */
static __always_inline void sepia_ring_commit(struct sepia_ring *ring, u32 size)
{
	ring->head += size;
	smp_store_release(&ring->page->head, ring->head);
	if (unlikely(ring->head >= ring->wake_at)) {
		ring->wake_at = ring->head + ring->size / 8;
		irq_work_queue(&ring->wake);
	}
}

#endif
