// SPDX-License-Identifier: GPL-2.0 OR MIT
// Sends the running thread's registers and what has changed of its stack. It unwinds nothing.
#pragma once

#include "arch/sampled_registers.h"
#include "collector/backends/bpf/programs/lanes.h"

enum {
    BLOCKS_IN_PAGE = SEPIA_BPF_PAGE / SEPIA_BPF_BLOCK,
    MOST_PAGES = SEPIA_BPF_LARGEST_STACK / SEPIA_BPF_PAGE + 1,
    // Nothing else is mapped this close below the first thread's stack.
    FIRST_STACK_REACH = 64 << 20,
    // The dynamic loader, run as a program, drops its own arguments and so moves the stack pointer up.
    ABOVE_FIRST_FRAME = 128,
    // Putting a stack together again costs the collector this many times less, a byte, than a record does.
    WORK_DISCOUNT = 4,
};

static __always_inline int blocks_differ(const __u64* one, const __u64* other) {
    __u64 difference = 0;
#pragma unroll
    for (int word = 0; word < SEPIA_BPF_BLOCK / 8; ++word) {
        difference |= one[word] ^ other[word];
        OPAQUE(difference);  // Or every word is loaded first, and spilled.
    }
    return difference != 0;
}

// Returns 1 once the copy is over. A page at a time, since one that is absent fails a whole read. It is read
// straight into the ring, and what has not changed is simply not kept there. Changes lie at the inner end.
__noinline int send_next_page(__u32 index) {
    struct sepia_bpf_lane* lane = bpf_map_lookup_elem(&lanes, &index);
    char* shadow = bpf_map_lookup_elem(&shadows, &index);
    if (!lane || !shadow) return 1;
    const __u64 from = lane->copy_next;
    __u64 to = (from | (SEPIA_BPF_PAGE - 1)) + 1;
    if (to > lane->copy_end) to = lane->copy_end;
    __u64 size = to - from;
    OPAQUE(size);
    if (size > SEPIA_BPF_PAGE || size == 0) return 1;
    if (!has_room(lane, sizeof(struct sepia_bpf_part) + size, settings.room_for_stacks)) {
        lane->has_overflowed = 1;
        return 1;
    }

    const __u32 offset = from - lane->copy_start;
    char* bytes = next_part(lane);
    lane->copy_next = to;
    if (bpf_probe_read_user(bytes, size, (const void*)from) != 0) {
        end_part(lane, SEPIA_BPF_ABSENT, 0, offset);
        return to > lane->copy_floor;
    }
    lane->copy_read = to;

    shadow += (from + lane->copy_shift) & (settings.shadow_bytes - 1) & ~7ULL;
#pragma nounroll
    for (int left = BLOCKS_IN_PAGE; left > 0 && size != 0; --left) {
        const __u64 last = (size - SEPIA_BPF_BLOCK) & (SEPIA_BPF_PAGE - SEPIA_BPF_BLOCK);
        if (blocks_differ((const __u64*)(bytes + last), (const __u64*)(shadow + last))) break;
        size = last;
    }
    OPAQUE(size);
    if (size == 0 || size > SEPIA_BPF_PAGE) return 0;
    // From the ring, and not from the stack again, which another thread may be writing to.
    bpf_probe_read_kernel(shadow, size, bytes);
    end_part(lane, SEPIA_BPF_CHANGED, size, offset);
    return 0;
}

static long on_each_page(__u64 count, __u32* index) {
    (void)count;
    return send_next_page(*index) != 0;
}

// Mappings cannot be searched here, but three addresses are known to lie just above a stack. 0 for none.
static __always_inline __u64 top_of_stack(struct task_struct* task, __u64 pointer) {
    const __u64 first_top = task->mm->start_stack + ABOVE_FIRST_FRAME;
    if (first_top - pointer <= FIRST_STACK_REACH) return first_top;
    if (pointer - task->sas_ss_sp < task->sas_ss_size) return task->sas_ss_sp + task->sas_ss_size;

    // glibc and musl put a thread's control block there, and it starts with its own address. But fibers may
    // lie below the first thread's, and Go keeps something else in that register.
    const __u64 block = task->thread.SEPIA_THREAD_POINTER;
    if (block - pointer <= settings.unknown_stack_bytes) return block;
    __u64 first_word;
    if (block - pointer > SEPIA_BPF_LARGEST_STACK || task->pid == task->tgid) return 0;
    bpf_probe_read_user(&first_word, sizeof first_word, (const void*)block);
    return first_word == block ? block : 0;
}

// Null for a thread with no user side.
static __always_inline const __u64* send_registers(struct sepia_bpf_lane* lane, struct task_struct* task) {
    if (!task->mm || (task->flags & TASK_IS_KERNELS) != 0) return NULL;
    __u64* saved = next_part(lane);
    bpf_probe_read_kernel(saved, SEPIA_SAVED_WORDS * 8, (const void*)bpf_task_pt_regs(task));
    if (saved[SEPIA_SAVED_INSTRUCTION_POINTER] == 0) return NULL;  // The kernel's worker within a process.
    end_part(lane, SEPIA_BPF_REGISTERS, SEPIA_SAVED_WORDS * 8, 0);
    return saved;
}

static __always_inline void send_stack(struct writer* writer, struct task_struct* task, const __u64* saved,
                                       __u64 most) {
    struct sepia_bpf_lane* lane = writer->lane;
    __u64 pointer = saved[SEPIA_SAVED_STACK_POINTER];
    if (SEPIA_SAVED_IN_32_BITS(saved[SEPIA_SAVED_CODE_SEGMENT])) pointer = (__u32)pointer;
    if (pointer < SEPIA_BPF_PAGE || (__s64)pointer < 0) return;
    const __u64 start = (pointer - SEPIA_RED_ZONE) & ~7ULL;
    const __u64 top = top_of_stack(task, pointer);
    if (top == 0 && most > settings.unknown_stack_bytes) most = settings.unknown_stack_bytes;
    const __u64 end = top != 0 && top - start <= most ? top : start + most;

    struct sepia_bpf_stack* stack = next_part(lane);
    end_part(lane, SEPIA_BPF_STACK, sizeof *stack, 0);
    // Threads that take turns on a CPU should not use the same part of its shadow.
    stack->shift = lane->copy_shift = (task->pid * 0x9e3779b1U >> 24) * SEPIA_BPF_PAGE;
    lane->copy_start = lane->copy_next = start & -(__u64)SEPIA_BPF_BLOCK;
    lane->copy_end = (end + SEPIA_BPF_BLOCK - 1) & -(__u64)SEPIA_BPF_BLOCK;
    lane->copy_read = start;
    // A large local array leaves pages that were never touched, and the frames above them still count.
    lane->copy_floor = top != 0 ? ~0ULL : pointer;
    __u32 index = writer->index;
    bpf_loop(MOST_PAGES, on_each_page, &index, 0);

    const __u64 read = lane->copy_read < end ? lane->copy_read : end;
    stack->start = start;
    stack->size = read - start;
    stack->was_cut = end != top && (top != 0 || read == end);
    lane->work += (read - start) / WORK_DISCOUNT;
}
