/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What a program in the test machine can ask of the PMU model: its tallies, its options, and event rates of
 * the program's own choosing. It needs no privilege. See docs/test-machine.md.
 */
#ifndef SEPIA_TEST_MACHINE_H
#define SEPIA_TEST_MACHINE_H

#include <stdbool.h>
#include <stdint.h>

/* CPUID with this leaf takes a request in ECX and an argument in RDX. It answers in EDX:EAX, and
 * signs in EBX. */
#define TEST_MACHINE_LEAF 0x40005e00U
#define TEST_MACHINE_SIGNATURE 0x69706553U /* "Sepi" */

/* A thread's profile is its user GS base, which Linux saves with the thread and never uses. */
#define TEST_MACHINE_PROFILE_BASE 0x5e91a0000000ULL

/* The tallies are totals over all CPUs since the machine started. */
enum test_machine_request {
    TEST_MACHINE_ACCESSES,   /* RDMSR, WRMSR and RDPMC on PMU registers */
    TEST_MACHINE_OVERFLOWS,  /* overflows of counters that are set to interrupt */
    TEST_MACHINE_INTERRUPTS, /* interrupts that passed the LVT entry's mask */
    TEST_MACHINE_FAULTS,     /* accesses that were refused with #GP */
    TEST_MACHINE_ERRATA,     /* overflows of counters that were armed against an erratum */
    TEST_MACHINE_DEFINE_PROFILE,
    TEST_MACHINE_SET_OPTIONS,
    TEST_MACHINE_SPEND_ENERGY
};

enum { TEST_MACHINE_OPTIONS_BYTES = 128 };

struct test_machine_rates {
    /* Percent of pipeline slots: top-down level 2. They add up to 100. Each instruction is one
     * light operation, so that share is at least 1, and IPC is that share of the core's width. */
    uint32_t light_operations, heavy_operations;
    uint32_t branch_mispredicts, machine_clears;
    uint32_t fetch_latency, fetch_bandwidth;
    uint32_t memory_bound, core_bound;
    /* Events in a thousand instructions, at most 1000. */
    uint32_t branches, loads, stores;
    uint32_t l1d_misses, l2_misses, llc_misses, l1i_misses;
    uint32_t dtlb_misses, itlb_misses;
};

#ifdef __x86_64__

/* The model's answer; 0 outside the test machine. */
static inline uint64_t test_machine_ask(enum test_machine_request request, const void* argument) {
    uint32_t low = TEST_MACHINE_LEAF;
    uint32_t signature = 0;
    uint32_t subleaf = request;
    uint64_t high = (uintptr_t)argument;
    __asm__ volatile("cpuid" : "+a"(low), "=b"(signature), "+c"(subleaf), "+d"(high) : : "memory");
    return signature == TEST_MACHINE_SIGNATURE ? high << 32 | low : 0;
}

static inline uint64_t test_machine_tally(enum test_machine_request tally) {
    return test_machine_ask(tally, 0);
}

/* A profile with these rates; 0 if they are invalid, or outside the test machine. The rates come by
 * value because the model can read only memory that is paged in. */
static inline uint64_t test_machine_define_profile(struct test_machine_rates rates) {
    return test_machine_ask(TEST_MACHINE_DEFINE_PROFILE, &rates);
}

/* Moves the energy counters. Returns the package's total since the machine started or woke. */
static inline uint64_t test_machine_spend(uint64_t microjoules) {
    return test_machine_ask(TEST_MACHINE_SPEND_ENERGY,
                            (const void*)(uintptr_t)microjoules);  // NOLINT(performance-no-int-to-ptr)
}

/* Replaces the model's options by these, such as "masks-lvt+late-nmis". False for an unknown name. */
static inline bool test_machine_set_options(const char* names) {
    char paged_in[TEST_MACHINE_OPTIONS_BYTES] = {0};
    for (unsigned i = 0; names[i] && i < sizeof paged_in - 1; i++) paged_in[i] = names[i];
    return test_machine_ask(TEST_MACHINE_SET_OPTIONS, paged_in) != 0;
}

/* From its next branch on, this thread's user code has the profile's rates; 0 means the default. */
static inline void test_machine_use_profile(uint64_t profile) {
    __asm__ volatile("wrgsbase %0" : : "r"(profile) : "memory");
}

#endif
#endif
