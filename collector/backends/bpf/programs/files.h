// SPDX-License-Identifier: GPL-2.0 OR MIT
// Sends what a descriptor refers to. By the time that the collector could look, it may be closed or
// another's.
#pragma once

#include <bpf/bpf_endian.h>

#include "collector/backends/bpf/programs/lanes.h"

enum {
    DEEPEST_PATH = 24,  // In names and mounts.
    LONGEST_NAME = 256,
    // From include/linux/socket.h and include/uapi/linux/stat.h.
    FAMILY_UNIX = 1,
    FAMILY_IPV4 = 2,
    FAMILY_IPV6 = 10,
    MODE_TYPE = 0170000,
    MODE_SOCKET = 0140000,
};

// Returns whether it reached the root of the mount namespace, or a file that is in no directory.
static __always_inline int send_path(struct sepia_bpf_lane* lane, const struct file* file) {
    const struct dentry* entry = BPF_CORE_READ(file, f_path.dentry);
    const struct mount* mount =
        (const void*)BPF_CORE_READ(file, f_path.mnt) - bpf_core_field_offset(((struct mount*)0)->mnt);
#pragma nounroll
    for (int step = 0; step < DEEPEST_PATH; ++step) {
        if (entry == BPF_CORE_READ(mount, mnt.mnt_root)) {
            const struct mount* outer = BPF_CORE_READ(mount, mnt_parent);
            if (outer == mount) return 1;
            entry = BPF_CORE_READ(mount, mnt_mountpoint);
            mount = outer;
            continue;
        }
        if (!has_room(lane, LONGEST_NAME + ROOM_BEFORE_STACK, settings.room_for_stacks)) return 0;
        const long size =
            bpf_probe_read_kernel_str(next_part(lane), LONGEST_NAME, BPF_CORE_READ(entry, d_name.name));
        if (size <= 0) return 0;
        end_part(lane, SEPIA_BPF_NAME, (size + 7) & ~7, size - 1);
        const struct dentry* directory = BPF_CORE_READ(entry, d_parent);
        if (directory == entry) return 1;
        entry = directory;
    }
    return 0;
}

static __always_inline void read_unix_name(struct sepia_bpf_end* end, const struct unix_sock* socket) {
    const struct unix_address* address = socket ? BPF_CORE_READ(socket, addr) : NULL;
    if (!address) return;
    __u64 size = BPF_CORE_READ(address, len) - sizeof(__u16);  // The family comes first.
    OPAQUE(size);
    if (size > sizeof end->address) return;
    bpf_probe_read_kernel(end->address, size,
                          (const void*)address + bpf_core_field_offset(address->name) + sizeof(__u16));
}

static __always_inline void send_socket(struct sepia_bpf_lane* lane, const struct sock_common* socket) {
    struct sepia_bpf_socket* sent = next_part(lane);
    __builtin_memset(sent, 0, sizeof *sent);
    const __u16 family = sent->family = BPF_CORE_READ(socket, skc_family);
    sent->peer.port = BPF_CORE_READ(socket, skc_dport);
    sent->own.port = bpf_htons(BPF_CORE_READ(socket, skc_num));
    const struct unix_sock* local = (const void*)socket;
    if (family == FAMILY_IPV4) {
        bpf_core_read(sent->peer.address, sizeof(__u32), &socket->skc_daddr);
        bpf_core_read(sent->own.address, sizeof(__u32), &socket->skc_rcv_saddr);
    } else if (family == FAMILY_IPV6 && bpf_core_field_exists(socket->skc_v6_daddr)) {
        bpf_core_read(sent->peer.address, sizeof(struct in6_addr), &socket->skc_v6_daddr);
        bpf_core_read(sent->own.address, sizeof(struct in6_addr), &socket->skc_v6_rcv_saddr);
    } else if (family == FAMILY_UNIX && bpf_core_field_exists(local->peer)) {
        read_unix_name(&sent->peer, (const void*)BPF_CORE_READ(local, peer));
        read_unix_name(&sent->own, local);
    }
    end_part(lane, SEPIA_BPF_SOCKET, sizeof *sent, 0);
}

// Of the current task, into the lane `index`, which it has taken.
__noinline int send_file(__u32 index, __u32 descriptor) {
    struct sepia_bpf_lane* lane = bpf_map_lookup_elem(&lanes, &index);
    struct fdtable* table = bpf_get_current_task_btf()->files->fdt;
    if (!lane || descriptor >= table->max_fds) return 0;
    const struct file* file;
    bpf_probe_read_kernel(&file, sizeof file, BPF_CORE_READ(table, fd) + descriptor);
    if (!file) return 0;
    const struct inode* inode = BPF_CORE_READ(file, f_inode);
    const __u64 number = BPF_CORE_READ(inode, i_ino);
    const __u16 mode = BPF_CORE_READ(inode, i_mode);
    const struct socket* outer = (mode & MODE_TYPE) == MODE_SOCKET ? BPF_CORE_READ(file, private_data) : NULL;
    const struct sock_common* socket = outer ? (const void*)BPF_CORE_READ(outer, sk) : NULL;
    // An inode's number is used again, by other file systems too. The hash is of the name and its directory.
    // A socket changes its name when it connects.
    const __u64 name =
        socket ? BPF_CORE_READ(socket, skc_dport) : BPF_CORE_READ(file, f_path.dentry, d_name.hash_len);
    const __u64 id = number + (name + mode) * 0x9e3779b97f4a7c15ULL;
    *(__u64*)next_part(lane) = id;
    end_part(lane, SEPIA_BPF_FILE, sizeof id, 0);

    __u64* named = &lane->named[id % SEPIA_BPF_NAMED_FILES];
    if (*named == id) return 0;
    *named = id;
    struct sepia_bpf_description* description = next_part(lane);
    *description = (struct sepia_bpf_description){number, BPF_CORE_READ(inode, i_sb, s_magic), mode, 0};
    end_part(lane, SEPIA_BPF_DESCRIPTION, sizeof *description, 0);
    if (socket) {
        send_socket(lane, socket);
    } else {
        description->is_whole = send_path(lane, file);
    }
    return 0;
}
