/* A sample's registers and its copy of the stack. */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "check.h"
#include "client.h"
#include "machine.h"

enum { RSP = 7, R12 = 12, RIP = 16 };
static const uint64_t mark = 0x5e91a5e91a5e91a5;

static struct client stack_client(uint8_t modes, uint32_t period, uint32_t stack_bytes) {
    struct client client = client_of(instructions(modes, period), SEPIA_USER_REGS);
    client.config.stack_bytes = stack_bytes;
    client.config.ring_bytes = 1 << 22;
    return client;
}

static bool holds_mark(const struct sepia_stack* stack) {
    return memmem(stack + 1, stack->size, &mark, sizeof mark);
}

static void spin_with_mark_in_red_zone(void) {
    __asm__ volatile("mov %0, -128(%%rsp); mov $5000000, %%ecx; 1: dec %%ecx; jnz 1b"
                     :
                     : "r"(mark)
                     : "rcx", "cc", "memory");
}

static void* in_thread(void* unused) {
    spin_with_mark_in_red_zone();
    return unused;
}

static void in_main_and_thread(void) {
    pthread_t thread;
    spin_with_mark_in_red_zone();
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
}

CASE(the_copy_is_the_live_stack_and_its_red_zone) {
    struct client client = stack_client(SEPIA_EVENT_USER, PERIOD, 1 << 18);
    profile(&client, in_main_and_thread);
    CHECK_NEAR(samples_in(&client, spin_with_mark_in_red_zone), 200, 3);
    FOR_EACH(&client, sepia_sample, SAMPLE, sample) {
        if (!is_in(sample->user_ip, spin_with_mark_in_red_zone)) continue;
        const struct sample_parts parts = parts_of(sample);
        CHECK_EQUAL(parts.registers[RIP], sample->user_ip);
        CHECK_EQUAL(parts.stack->address, parts.registers[RSP] - SEPIA_RED_ZONE);
        CHECK(memcmp(parts.stack + 1, &mark, sizeof mark) == 0);
        CHECK_RANGE(parts.stack->size, SEPIA_RED_ZONE + 64, 4096);
        CHECK(!(sample->record.flags & SEPIA_SAMPLE_STACK_CUT));
    }
}

static void spin_below_untouched_pages(void) {
    char untouched[150000];
    __asm__ volatile("" : : "r"(untouched) : "memory");
    spin_small();
}

static void spin_far_below_mark(void) {
    volatile uint64_t local = mark;
    spin_below_untouched_pages();
    (void)local;
}

CASE(a_deep_stack_is_copied_across_pages_that_were_never_touched) {
    struct client client = stack_client(SEPIA_EVENT_USER, 2 * MILLION, 1 << 18);
    profile(&client, spin_far_below_mark);
    CHECK_RANGE(samples_in(&client, spin_small), 8, 10);
    FOR_EACH(&client, sepia_sample, SAMPLE, sample) {
        const struct sepia_stack* stack = parts_of(sample).stack;
        if (!is_in(sample->user_ip, spin_small)) continue;
        CHECK(stack->size > 150000 && holds_mark(stack) && !(sample->record.flags & SEPIA_SAMPLE_STACK_CUT));
        CHECK_EQUAL(((const uint8_t*)(stack + 1))[20000], SEPIA_STACK_HOLE);
    }
}

CASE(a_copy_that_the_limit_ended_says_so) {
    struct client client = stack_client(SEPIA_EVENT_USER, 2 * MILLION, 65536);
    profile(&client, spin_far_below_mark);
    CHECK_RANGE(samples_in(&client, spin_small), 8, 10);
    FOR_EACH(&client, sepia_sample, SAMPLE, sample) {
        if (!is_in(sample->user_ip, spin_small)) continue;
        CHECK(sample->record.flags & SEPIA_SAMPLE_STACK_CUT && parts_of(sample).stack->size <= 65536);
    }
}

/* Samples land all over the kernel's entry and exit code, where the saved registers are not yet whole. */
CASE(a_sample_in_the_kernel_has_the_registers_of_user_mode) {
    struct client client = stack_client(BOTH_MODES, 30011, 8192);
    profile(&client, make_system_calls);
    int in_kernel = 0, without_user = 0;
    uint64_t first = 0, last = 0;
    FOR_EACH(&client, sepia_sample, SAMPLE, sample) {
        if (!is_in(sample->user_ip, make_system_calls)) continue;
        first = first ? first : sample->record.time;
        last = sample->record.time;
    }
    FOR_EACH(&client, sepia_sample, SAMPLE, sample) {
        const struct sample_parts parts = parts_of(sample);
        if (sample->record.flags & SEPIA_SAMPLE_NO_USER) {
            CHECK(sample->user_ip == 0 && !parts.registers && !parts.stack);
            without_user++;
        }
        if (sample->record.time <= first || sample->record.time >= last) continue;
        CHECK(is_in(sample->user_ip, make_system_calls) && parts.stack->size > SEPIA_RED_ZONE);
        CHECK_EQUAL(parts.registers[R12], 0x5e91a);
        in_kernel += (sample->record.flags & SEPIA_SAMPLE_IN_KERNEL) != 0;
    }
    CHECK(in_kernel > 100);
    CHECK(without_user > 0); /* in exit */
}

/* A far jump to the 32-bit code segment, which loops and then exits. */
static void spin_in_32_bit_mode(void) {
    static const uint8_t code[] = {0xb9, 0x40, 0x4b, 0x4c, 0x00,              /* mov $5000000, %ecx */
                                   0x49, 0x75, 0xfd,                          /* 1: dec %ecx; jnz 1b */
                                   0x31, 0xc0, 0x40, 0x31, 0xdb, 0xcd, 0x80}; /* exit(0) */
    char* page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    memcpy(page, code, sizeof code);
    const uint32_t far_pointer[] = {(uint32_t)(uintptr_t)page, 0x23};
    __asm__ volatile("ljmpl *(%0)" : : "r"(far_pointer) : "memory");
}

CASE(code_in_32_bit_mode_is_flagged) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), 0);
    profile(&client, spin_in_32_bit_mode);
    int flagged = 0;
    FOR_EACH(&client, sepia_sample, SAMPLE, sample) {
        CHECK_EQUAL((sample->record.flags & SEPIA_SAMPLE_USER_32) != 0, sample->user_ip >> 32 == 0);
        flagged += sample->user_ip >> 32 == 0;
    }
    CHECK_NEAR(flagged, 100, 3);
}
