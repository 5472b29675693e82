// SPDX-License-Identifier: GPL-2.0
/* A ring's memory, its reader's side, and the rare paths of its writer. */
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "ring.h"

/* irq_work: an interrupt, or a thread on a real-time kernel. */
static void wake_readers(struct irq_work *work)
{
	struct sepia_ring *ring = container_of(work, struct sepia_ring, wake);

	if (sepia_ring_poll(ring))
		wake_up_interruptible(ring->readers);
}

/* Process context. */
int sepia_ring_init(struct sepia_ring *ring, u32 size, wait_queue_head_t *readers)
{
	ring->page = vmalloc_user(SEPIA_RING_PAGE + size);
	if (!ring->page)
		return -ENOMEM;
	ring->data = (void *)ring->page + SEPIA_RING_PAGE;
	ring->size = size;
	ring->wake_at = size / 4;
	ring->readers = readers;
	init_irq_work(&ring->wake, wake_readers);
	return 0;
}

/* Process context, once there is no writer. */
void sepia_ring_free(struct sepia_ring *ring)
{
	if (!ring->page)
		return;
	irq_work_sync(&ring->wake);
	vfree(ring->page);
}

/* Process context. */
int sepia_ring_map(struct sepia_ring *ring, struct vm_area_struct *vma)
{
	if (vma->vm_end - vma->vm_start != SEPIA_RING_PAGE + ring->size ||
	    !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	return remap_vmalloc_range(vma, ring->page, 0);
}

/* Any context. */
__poll_t sepia_ring_poll(const struct sepia_ring *ring)
{
	/* The tail first: the head cannot fall behind a tail that was right. */
	u64 tail = smp_load_acquire(&ring->page->tail);
	u64 used = READ_ONCE(ring->head) - tail;

	if (used > ring->size && tail == READ_ONCE(ring->page->tail))
		return EPOLLERR;
	return used >= ring->size / 4 ? EPOLLIN | EPOLLRDNORM : 0;
}

/* The writer. */
void sepia_ring_lose(struct sepia_ring *ring, u8 type, u64 count)
{
	if (type == SEPIA_RECORD_SAMPLE) {
		ring->lost_samples += count;
		ring->page->lost_samples += count;
	} else {
		ring->lost_records += count;
		ring->page->lost_records += count;
	}
	if (!ring->has_lost)
		irq_work_queue(&ring->wake);
	ring->has_lost = true;
}

/* The writer. Pads to the end of the ring if the record would wrap, and reports losses first. */
void *sepia_ring_reserve_slowly(struct sepia_ring *ring, u32 size, u8 type, u64 time)
{
	u64 used = ring->head - smp_load_acquire(&ring->page->tail);
	u32 offset = ring->head & (ring->size - 1);
	u32 needed = size + (ring->has_lost ? sizeof(struct sepia_lost) : 0);
	u32 padding = offset + needed > ring->size ? ring->size - offset : 0;

	if (used > ring->size || used + padding + needed > sepia_ring_limit(ring, type)) {
		sepia_ring_lose(ring, type, 1);
		return NULL;
	}
	if (padding) {
		struct sepia_record pad = { .type = SEPIA_RECORD_PAD, .size = padding };

		memcpy(ring->data + offset, &pad, offsetof(struct sepia_record, time));
		sepia_ring_commit(ring, padding);
		offset = 0;
	}
	if (ring->has_lost) {
		struct sepia_lost *lost = ring->data + offset;

		*lost = (struct sepia_lost){
			.record = { .type = SEPIA_RECORD_LOST,
				    .size = sizeof(*lost),
				    .time = time },
			.samples = ring->lost_samples,
			.records = ring->lost_records,
		};
		ring->has_lost = false;
		ring->lost_samples = 0;
		ring->lost_records = 0;
		sepia_ring_commit(ring, sizeof(*lost));
		offset += sizeof(*lost);
	}
	return ring->data + offset;
}
