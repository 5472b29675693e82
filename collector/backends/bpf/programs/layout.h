// SPDX-License-Identifier: GPL-2.0 OR MIT
// What the BPF programs and the collector share. Both come from one build, so none of it is an ABI.
#pragma once

#include <linux/types.h>

enum {
    SEPIA_BPF_PAGE = 4096,
    SEPIA_BPF_BLOCK = 256,  // A stack is compared and sent in whole blocks.
    SEPIA_BPF_LARGEST_STACK = 1 << 20,
    SEPIA_BPF_LONGEST_CHAIN = 127,
    // Nothing wraps around a ring's end: what starts before it runs on into so many spare bytes.
    SEPIA_BPF_OVERHANG = SEPIA_BPF_PAGE + 64,
    SEPIA_BPF_MOST_PIDS = 1 << 22,  // PID_MAX_LIMIT
    SEPIA_BPF_MOST_CALLS = 512,
    SEPIA_BPF_NAMED_FILES = 512,
    SEPIA_BPF_LONG_WAIT = 5000000,  // In nanoseconds. Its wake-up comes with the waker's stack.
};

// What the programs do at a 64-bit system call.
enum sepia_bpf_call_traits {
    SEPIA_BPF_TAKES_FILE = 1 << 0,     // As its first argument.
    SEPIA_BPF_TAKES_ADDRESS = 1 << 1,  // Likewise, and the words there are sent.
    SEPIA_BPF_POLLS = 1 << 2,          // The first of those words is a descriptor.
    SEPIA_BPF_IS_TIMED = 1 << 3,
    SEPIA_BPF_GIVES_BYTES = 1 << 4,  // It returns their number,
    SEPIA_BPF_IS_WRITE = 1 << 5,     // and this is their direction.
    SEPIA_BPF_AWAITS_EVENTS = 1 << 6,
};

enum sepia_bpf_scope { SEPIA_BPF_MEMBERS, SEPIA_BPF_CGROUP, SEPIA_BPF_EVERYONE };

// Fixed before loading, so the verifier knows the bounds, and drops the code that is not needed.
struct sepia_bpf_settings {
    __u32 lanes;
    __u32 ring_bytes;           // A power of two.
    __u32 room_for_stacks;      // The rest of a ring is kept for switches, whose loss would spoil totals.
    __u32 shadow_bytes;         // A power of two, and at least a page.
    __u32 stack_bytes;          // The most to copy,
    __u32 unknown_stack_bytes;  // and of a stack whose top is not known.
    __u32 wait_stack_bytes;     // In place of both at a switch, if it is less.
    __u32 ancestor;             // Of all the processes whose arguments are wanted, or 0.
    __u32 pid_namespace;        // The collector's, as an inode; 0 for the first one.
    __u32 scope;                // Of switches. For samples it is the perf events' business.
    __u32 follows_python;
    __u8 calls[SEPIA_BPF_MOST_CALLS];  // By number: sepia_bpf_call_traits.
};

// Whose switches are recorded.
struct sepia_bpf_watch {
    __u64 is_on;
    __u64 cgroup;                             // Its directory's inode.
    __u64 members[SEPIA_BPF_MOST_PIDS / 64];  // A bit for each process.
};

// A ring, which follows this header, and which one program at a time writes to. Positions only grow.
struct sepia_bpf_lane {
    __u64 is_taken;
    __u64 head;
    __u64 work;  // Grows with what the records will cost the collector.
    __u64 lost_samples;
    __u64 lost_switches;
    __u64 lost_calls;
    // The writer's own.
    __u64 cursor;
    __u64 copy_start;
    __u64 copy_next;
    __u64 copy_end;
    __u64 copy_read;   // The end of the last page that could be read.
    __u64 copy_floor;  // A page that ends above this, and cannot be read, ends the copy.
    __u64 copy_shift;
    __u64 has_overflowed;
    __u64 unused[2];
    __u64
        named[SEPIA_BPF_NAMED_FILES];  // The files that this lane has described, each at its id's remainder.
    // The collector's, in a cache line of their own.
    __u64 tail;
    __u64 wake_at;  // The `work` at which the doorbell rings, once.
    __u64 unused_too[6];
};

enum sepia_bpf_record_kind {
    SEPIA_BPF_SAMPLE,
    SEPIA_BPF_SWITCH,    // The thread leaves the CPU to the other. One that is not watched has ids of 0.
    SEPIA_BPF_WAKEUP,    // The other wakes the thread. Registers and a stack are the other's.
    SEPIA_BPF_TRANSFER,  // The thread returns from a timed call.
    SEPIA_BPF_TURN,      // It returns from one that awaits events.
};

enum sepia_bpf_record_flags {
    SEPIA_BPF_IN_KERNEL = 1 << 0,  // Of a switch: the thread that blocks has no user side.
    SEPIA_BPF_IN_GUEST = 1 << 1,
    SEPIA_BPF_IN_INTERRUPT = 1 << 2,
    SEPIA_BPF_BLOCKS = 1 << 3,
    SEPIA_BPF_STOPS = 1 << 4,
    // The ring filled up in the middle of the stack. The record's changes to the shadow still count.
    SEPIA_BPF_OVERFLOWED = 1 << 5,
    SEPIA_BPF_KILLS = 1 << 6,  // The thread is woken only to exit.
};

// Parts follow it, and a reader passes over those that it does not know.
struct sepia_bpf_record {
    __u32 length;  // With its parts.
    __u8 kind;
    __u8 flags;
    __u16 cpu;
    __u64 time;
    __u32 pid;
    __u32 tid;
    __u32 other_pid;
    __u32 other_tid;
};

enum sepia_bpf_part_kind {
    SEPIA_BPF_EVENT,      // sepia_bpf_event
    SEPIA_BPF_REGISTERS,  // Of user mode, as in arch/saved_registers.h.
    SEPIA_BPF_KERNEL_CHAIN,
    SEPIA_BPF_USER_CHAIN,
    SEPIA_BPF_FILE,         // Its id, a __u64. The lane has described it before, or does so in this record.
    SEPIA_BPF_STACK,        // sepia_bpf_stack. The next two follow it, in order of address.
    SEPIA_BPF_CHANGED,      // The bytes at `offset`, within one page. They go into the shadow too.
    SEPIA_BPF_ABSENT,       // From `offset` to the end of its page, nothing could be read.
    SEPIA_BPF_PYTHON,       // One item of runtime/python/items.h.
    SEPIA_BPF_DESCRIPTION,  // sepia_bpf_description
    SEPIA_BPF_NAME,    // `offset` bytes of one step of that file's path. The file's own name comes first.
    SEPIA_BPF_SOCKET,  // sepia_bpf_socket
    SEPIA_BPF_WORDS,   // 16 bytes from where a call's first argument points.
    SEPIA_BPF_CALL,    // sepia_bpf_call
};

// Where a part goes, if what came before it ends at `position`. Its bytes are then aligned to 32: AMD's Zen 3
// copies a page 20 times more slowly to a place that is less than that ahead of its source, within a page.
#define SEPIA_BPF_PART_AT(position) ((position) | 24)

// `size` bytes follow it, a multiple of 8.
struct sepia_bpf_part {
    __u16 kind;
    __u16 size;
    __u32 offset;  // From the block in which the stack starts.
};

struct sepia_bpf_event {
    __u64 id;
    __u64 period;
    __u64 address;
};

struct sepia_bpf_description {
    __u64 inode;
    __u32 file_system;  // Its magic number.
    __u16 mode;
    __u16 is_whole;  // The path goes up to the root.
};

// One end of a socket.
struct sepia_bpf_end {
    __u16 port;         // In the network's order.
    __u8 address[110];  // Of IPv4, of IPv6, or a path.
};

struct sepia_bpf_socket {
    __u64 family;
    struct sepia_bpf_end peer;
    struct sepia_bpf_end own;
};

struct sepia_bpf_call {
    __u64 length;
    __u32 bytes;
    __u32 is_write;
};

// The programs and the collector each keep a shadow for each lane, and make the same changes to it in the
// same order. Whatever no part gives of the stack is in the shadow, at (address + shift) % shadow_bytes.
struct sepia_bpf_stack {
    __u64 start;
    __u32 size;
    __u32 shift;  // In whole pages.
    __u64 was_cut;
};
