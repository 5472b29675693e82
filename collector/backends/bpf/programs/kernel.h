// SPDX-License-Identifier: GPL-2.0 OR MIT
// The members of the kernel's types that the programs read. libbpf finds their offsets in the kernel's BTF.
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "arch/saved_registers.h"

// Makes the compiler forget what it knows of a value, so that it keeps a check which the verifier needs.
#define OPAQUE(value) asm volatile("" : "+r"(value))

// From include/linux/sched.h.
enum {
    TASK_IS_IN_GUEST = 0x1,        // PF_VCPU
    TASK_IS_EXITING = 0x4,         // PF_EXITING
    TASK_IS_KERNELS = 0x00200000,  // PF_KTHREAD
    STATE_STOPPED_OR_TRACED = 0x4 | 0x8,
};

// What a program of a perf event sees of its context: the start of `struct bpf_perf_event_data`.
struct overflow {
    __u64 registers[SEPIA_SAVED_WORDS];
    __u64 period;
};

struct upid {
    int nr;
    struct pid_namespace* ns;
};

enum cgroup_subsys_id { perf_event_cgrp_id };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_struct {
    unsigned long SEPIA_THREAD_POINTER;
};

struct mm_struct {
    unsigned long start_code;
    unsigned long end_data;
    unsigned long start_stack;
    unsigned long arg_start;
    unsigned long arg_end;
    unsigned long saved_auxv[1];
};

struct sigpending {
    struct {
        unsigned long sig[1];
    } signal;
};

struct task_struct {
    unsigned int __state;
    void* stack;
    unsigned int flags;
    struct mm_struct* mm;
    int pid;
    int tgid;
    struct task_struct* group_leader;
    struct task_struct* real_parent;
    struct pid* thread_pid;
    struct files_struct* files;
    struct sigpending pending;
    unsigned long sas_ss_sp;
    unsigned long sas_ss_size;
    struct css_set* cgroups;
    struct thread_struct thread;
};

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[];
};

struct perf_event {
    struct perf_event* parent;
    __u64 id;
};

struct bpf_perf_event_data_kern {
    struct perf_event* event;
};

struct files_struct {
    struct fdtable* fdt;
};

struct fdtable {
    unsigned int max_fds;
    struct file** fd;
};

struct vfsmount {
    struct dentry* mnt_root;
};

struct mount {
    struct mount* mnt_parent;
    struct dentry* mnt_mountpoint;
    struct vfsmount mnt;
};

struct path {
    struct vfsmount* mnt;
    struct dentry* dentry;
};

struct file {
    struct path f_path;
    struct inode* f_inode;
    void* private_data;
};

struct inode {
    unsigned short i_mode;
    struct super_block* i_sb;
    unsigned long i_ino;
};

struct super_block {
    unsigned long s_magic;
};

struct qstr {
    __u64 hash_len;
    const unsigned char* name;
};

struct dentry {
    struct dentry* d_parent;
    struct qstr d_name;
};

struct socket {
    struct sock* sk;
};

struct in6_addr {
    __u8 bytes[16];
};

// With which a `struct sock` starts.
struct sock_common {
    __u32 skc_daddr;
    __u32 skc_rcv_saddr;
    __u16 skc_dport;
    __u16 skc_num;
    unsigned short skc_family;
    struct in6_addr skc_v6_daddr;
    struct in6_addr skc_v6_rcv_saddr;
};

struct sockaddr_un {
    unsigned short sun_family;
};

struct unix_address {
    int len;
    struct sockaddr_un name[];
};

struct unix_sock {
    struct unix_address* addr;
    struct sock* peer;
};

struct css_set {
    struct cgroup_subsys_state* subsys[1];
};

struct cgroup_subsys_state {
    struct cgroup* cgroup;
    struct cgroup_subsys_state* parent;
};

struct cgroup {
    struct kernfs_node* kn;
};

struct kernfs_node {
    __u64 id;
};

#pragma clang attribute pop
