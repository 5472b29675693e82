/* Counters that are missing, held by firmware, shared with microcode, or more than usual. */
#include <signal.h>
#include <stdlib.h>

#include "check.h"
#include "client.h"
#include "machine.h"
#include "quirks.h"

enum { COUNTING_CYCLES = 1 << 22 | 3 << 16 };

static void check_refusal(struct sepia_event event, int error, enum sepia_reason reason) {
    struct client client = client_of(event, 0);
    CHECK_EQUAL(try_configure(&client), error);
    CHECK_EQUAL(client.config.refusal.reason, reason);
}

/* Counts branches with one group of this size on CPU 0, and returns that CPU's troubles. */
static uint32_t check_group_counts(int size, enum sepia_core_type type) {
    const struct sepia_event branches = {.select = 0xc4, .core_type = type, .flags = SEPIA_EVENT_USER};
    struct client client = client_of(branches, 0);
    for (int i = 1; i < size; i++) add_event(&client, branches);
    pin_to(0);
    profile(&client, spin_small);
    for (int i = 0; i < size; i++) CHECK_NEAR(read_count(&client, i).value, 4 * MILLION, 5000);
    const uint32_t troubles = client.rings[0]->troubles;
    close_client(&client);
    return troubles;
}

CASE(counters_that_ignore_writes_are_refused) {
    behave("ignores-writes");
    check_refusal(instructions(SEPIA_EVENT_USER, PERIOD), EOPNOTSUPP, SEPIA_REFUSED_DEAD_COUNTERS);
    behave("");
    CHECK_NEAR(samples_from_driver(0xc0, 1, PERIOD, spin_small), 200, 2);
}

CASE(counters_that_firmware_runs_are_left_to_it) {
    const bool amd = pmu_model_is("amd");
    const uint32_t select = amd ? 0xc0010200 : 0x186, count = amd ? 0xc0010201 : 0xc1;
    const uint64_t cycles = COUNTING_CYCLES | (amd ? 0x76 : 0x3c);
    const uint64_t select_before = read_register(0, select), count_before = read_register(0, count);
    const uint32_t global = amd ? 0xc0000301 : 0x38f;
    const uint64_t global_before = read_register(0, global);
    write_register(0, count, 0);
    write_register(0, select, cycles);
    write_register(0, global, global_before | 1);
    CHECK_NEAR(samples_from_driver(0xc0, 2, PERIOD, spin_small), 400, 2);
    CHECK_EQUAL(read_register(0, select), cycles);
    CHECK(read_register(0, count) > 20 * MILLION);

    struct sepia_event needs_it = instructions(SEPIA_EVENT_USER, PERIOD);
    needs_it.counters = 0x1;
    check_refusal(needs_it, EBUSY, SEPIA_REFUSED_ENABLED);
    write_register(0, select, select_before);
    write_register(0, count, count_before);
    write_register(0, global, global_before);
}

static void spin_and_check_fixed_control(void) {
    spin_small();
    CHECK_EQUAL(read_register(0, 0x38d), 0x33a);
}

/* As on servers whose firmware measures load for its power management. */
CASE(intel_firmware_keeps_its_fixed_counters) {
    const uint64_t before[] = {read_register(0, 0x30a), read_register(0, 0x30b)};
    struct client client =
        client_of((struct sepia_event){.umask = 1, .flags = SEPIA_EVENT_USER, .period = PERIOD}, 0);
    add_event(&client, (struct sepia_event){.select = 0x3c, .flags = SEPIA_EVENT_USER});
    write_register(0, 0x30b, 0);
    write_register(0, 0x38d, 0x330);
    profile(&client, spin_and_check_fixed_control);
    CHECK_NEAR(count_records(&client, SEPIA_RECORD_SAMPLE), 200, 2);
    CHECK_NEAR(read_count(&client, 1).value, 20 * MILLION, 50000);
    close_client(&client);
    CHECK_EQUAL(read_register(0, 0x38d), 0x330);
    CHECK(read_register(0, 0x30b) > 20 * MILLION);
    write_register(0, 0x38d, 0);
    write_register(0, 0x30a, before[0]);
    write_register(0, 0x30b, before[1]);
}

static void spin_after_a_stop(void) {
    raise(SIGSTOP);
    spin_small();
}

CASE(a_cpu_on_which_firmware_starts_a_counter_in_suspend_and_hotplug_is_sampled) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), 0);
    behave("firmware-counter");
    const pid_t pid = launch(&client, spin_after_a_stop);
    wait_for_stop(pid);
    CHECK(system("rtcwake -m mem -s 2") == 0);
    kill(pid, SIGCONT);
    drain_until_exit(&client, pid);
    finish(&client);
    CHECK_NEAR(samples_in(&client, spin_small), 200, 3);
    close_client(&client);
    for (int cpu = 0; cpu < cpu_count(); cpu++) {
        CHECK_EQUAL(read_register(cpu, 0x186), COUNTING_CYCLES | 0x3c);
        write_register(cpu, 0x186, 0);
    }
}

CASE(intel_transactions_abort_only_for_a_group_that_needs_the_fourth_counter) {
    behave("tsx-force-abort");
    CHECK_EQUAL(check_group_counts(3, SEPIA_CORE_ANY), 0);
    CHECK_EQUAL(check_group_counts(4, SEPIA_CORE_ANY), SEPIA_TROUBLE_TSX_ABORTED);
    CHECK_EQUAL(read_register(0, 0x10f), 0);
}

CASE(intel_events_that_cpuid_withdraws_are_refused) {
    behave("hides-cache-misses");
    check_refusal((struct sepia_event){.select = 0x2e, .umask = 0x41, .flags = SEPIA_EVENT_USER}, EOPNOTSUPP,
                  SEPIA_REFUSED_UNSUPPORTED);
    check_group_counts(1, SEPIA_CORE_ANY);
}

CASE(intel_cores_of_one_type_may_be_called_performance_cores) {
    check_group_counts(2, SEPIA_CORE_PERFORMANCE);
    check_refusal(
        (struct sepia_event){.select = 0xc0, .core_type = SEPIA_CORE_ATOM, .flags = SEPIA_EVENT_USER},
        EOPNOTSUPP, SEPIA_REFUSED_UNSUPPORTED);
}

CASE(leaf_23_gives_ten_counters_and_the_fixed_ones_of_top_down) {
    check_group_counts(10, SEPIA_CORE_PERFORMANCE);

    const uint16_t retiring = 7;
    struct client client = client_of(
        (struct sepia_event){
            .umask = retiring, .core_type = SEPIA_CORE_ATOM, .flags = SEPIA_EVENT_USER, .period = PERIOD},
        0);
    pin_to(1);
    profile(&client, spin_small);
    CHECK_NEAR(samples_in(&client, spin_small), 200, 2);
}
