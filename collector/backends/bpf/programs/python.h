// SPDX-License-Identifier: GPL-2.0 OR MIT
// Runs the walker of CPython's frames on the running thread, and sends its items.
#pragma once

#include "collector/backends/bpf/programs/lanes.h"
#include "runtime/python/walker.h"

enum { KNOWN_IMAGES = 2048, MARKS_OF_LANE = 2048, HINTS_OF_LANE = 512, AUXILIARY_PHDR = 3 };

// Marks are a lane's own, so a description is always in the ring before the frames that rely on it.
struct python_lane {
    struct SepiaPythonWalk walk;
    __u64 thread_pointer;
    __u64 tid;
    __u64 auxiliary_vector;  // A kernel address, so the collector never maps this.
    __u64 marks[MARKS_OF_LANE];
    __u64 hints[HINTS_OF_LANE];
};

// The collector sets its size.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct python_lane));
} python_walks SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, KNOWN_IMAGES);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(union SepiaPythonProcess));
} python_images SEC(".maps");

static __always_inline struct python_lane* own_part_of(struct SepiaPythonWalk* walk) {
    return (struct python_lane*)walk;
}

static __always_inline struct sepia_bpf_lane* lane_of(const struct SepiaPythonWalk* walk) {
    const __u32 index = walk->host;
    return bpf_map_lookup_elem(&lanes, &index);
}

PYTHON_INLINE int python_read(struct SepiaPythonWalk* walk, void* to, __u64 address, __u64 bytes) {
    (void)walk;
    return bpf_probe_read_user(to, bytes, (const void*)address) == 0;
}

PYTHON_INLINE __u64 python_program_headers(struct SepiaPythonWalk* walk) {
    bpf_probe_read_kernel(walk->words, sizeof walk->words, (const void*)own_part_of(walk)->auxiliary_vector);
    for (int index = 0; index < PYTHON_WORDS; index += 2) {
        if (walk->words[index] == AUXILIARY_PHDR) return walk->words[index + 1];
    }
    return 0;
}

PYTHON_INLINE int python_is_sampled_thread(struct SepiaPythonWalk* walk, __u64 pthread) {
    return pthread == own_part_of(walk)->thread_pointer;
}

PYTHON_INLINE union SepiaPythonProcess* python_place_of_image(struct SepiaPythonWalk* walk) {
    const __u32 index = walk->image % KNOWN_IMAGES;
    return bpf_map_lookup_elem(&python_images, &index);
}

PYTHON_INLINE __u64* python_place_of_id(struct SepiaPythonWalk* walk) {
    return &own_part_of(walk)->marks[walk->id % MARKS_OF_LANE];
}

PYTHON_INLINE __u64* python_place_of_thread(struct SepiaPythonWalk* walk) {
    return &own_part_of(walk)->hints[own_part_of(walk)->tid % HINTS_OF_LANE];
}

PYTHON_INLINE struct SepiaPythonItem* python_next_item(struct SepiaPythonWalk* walk, __u64 bytes) {
    struct sepia_bpf_lane* lane = lane_of(walk);
    if (!lane) return NULL;
    // What is left must do for the parts that follow.
    return has_room(lane, bytes + ROOM_BEFORE_STACK, settings.room_for_stacks) ? next_part(lane) : NULL;
}

PYTHON_INLINE void python_keep_item(struct SepiaPythonWalk* walk, __u64 bytes) {
    struct sepia_bpf_lane* lane = lane_of(walk);
    if (lane) end_part(lane, SEPIA_BPF_PYTHON, bytes, 0);
}

// Returns 1 once the walk is over.
__noinline int take_python_step(__u32 index) {
    if (!settings.follows_python) return 1;  // This spares the verifier the rest.
    struct python_lane* own = bpf_map_lookup_elem(&python_walks, &index);
    if (!own) return 1;
    own->walk.step = python_next_step(&own->walk);
    return own->walk.step == PYTHON_DONE;
}

static long on_each_python_step(__u64 count, __u32* index) {
    (void)count;
    return take_python_step(*index) != 0;
}

static __always_inline void send_python(struct writer* writer, struct task_struct* task, const __u64* saved) {
    if (!settings.follows_python || SEPIA_SAVED_IN_32_BITS(saved[SEPIA_SAVED_CODE_SEGMENT])) return;
    __u32 index = writer->index;
    struct python_lane* own = bpf_map_lookup_elem(&python_walks, &index);
    if (!own) return;
    struct mm_struct* memory = task->mm;
    own->thread_pointer = task->thread.SEPIA_THREAD_POINTER;
    own->tid = task->pid;
    own->auxiliary_vector = (__u64)memory + bpf_core_field_offset(memory->saved_auxv);
    own->walk.host = index;
    // A fork keeps all three, and so finds what its parent found, though its own pages are not mapped yet.
    own->walk.image =
        python_mix(python_mix(python_mix(1, memory->start_code), memory->end_data), memory->start_stack);
    own->walk.now = writer->record->time;
    own->walk.room = SEPIA_PYTHON_MOST_BYTES;
    own->walk.step = PYTHON_RECALL;
    bpf_loop(PYTHON_MOST_STEPS, on_each_python_step, &index, 0);
}
