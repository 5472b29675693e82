/* The machine changes under the driver, or something else wants the PMU. */
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "client.h"
#include "machine.h"
#include "tests/vm/machine/test_machine.h"
#include "tests/vm/machine_workloads/spin.h"

static void spin_briefly(void) {
    spin(MILLION + PERIOD / 2);
}

static void check_driver_samples(void) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), 0);
    client.config.ring_bytes = SEPIA_MIN_RING;
    profile(&client, spin_briefly);
    CHECK_RANGE(samples_in(&client, spin_briefly), 9, 10);
    close_client(&client);
}

CASE(a_hundred_rounds_of_load_collect_and_unload) {
    for (int round = 0; round < 100; round++) {
        check_driver_samples();
        CHECK_EQUAL(unload_module(), 0);
        CHECK_EQUAL(load_module(), 0);
    }
}

CASE(unloading_is_refused_while_a_descriptor_or_a_ring_is_held) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), 0);
    configure(&client);
    CHECK_EQUAL(unload_module(), EWOULDBLOCK);
    close(client.device);
    CHECK_EQUAL(unload_module(), EWOULDBLOCK);
}

static void churn(void) {
    for (;;) wait_for(start(spin_briefly));
}

static void collect_everything_for_ever(void) {
    struct client client =
        client_of(instructions(BOTH_MODES, 50021),
                  SEPIA_USER_REGS | SEPIA_KERNEL_CHAIN | SEPIA_SWITCHES | SEPIA_SWITCH_STACKS);
    client.config.stack_bytes = 8192;
    for (uint8_t group = 1; group <= 2; group++) {
        add_event(&client, instructions(BOTH_MODES, 70001));
        client.events[group].group = group;
        client.events[group].counters = 0x2;
    }
    profile(&client, churn);
}

CASE(a_collector_killed_at_any_moment_leaves_nothing_running) {
    const struct registers before = read_registers();
    uint64_t random = 3;
    for (int round = 0; round < 20; round++) {
        const pid_t collector = start(collect_everything_for_ever);
        usleep(next_random(&random) % (round % 2 ? 200000 : 20000));
        CHECK(kill(collector, SIGKILL) == 0 && wait_for(collector) == SIGKILL);
        check_registers_are(&before);
    }
    check_driver_samples();
}

static void spin_on_each_cpu_after_a_stop(void) {
    spin_large();
    raise(SIGSTOP);
    pin_to(1);
    spin_medium();
    pin_to(0);
    spin_small();
}

static void check_sampling_survives(void (*upheaval)(void)) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), 0);
    pin_to(1);
    const pid_t pid = launch(&client, spin_on_each_cpu_after_a_stop);
    pin_to(0);
    upheaval();
    wait_for_stop(pid);
    kill(pid, SIGCONT);
    drain_until_exit(&client, pid);
    finish(&client);
    CHECK(samples_in(&client, spin_large) > 0);
    CHECK_NEAR(samples_in(&client, spin_medium), 600, 3);
    CHECK_NEAR(samples_in(&client, spin_small), 200, 3);
}

static void replug(void) {
    set_cpu_online(1, false);
    set_cpu_online(1, true);
}

static void suspend(void) {
    sleep_ms(20);
    CHECK(system("rtcwake -m mem -s 2") == 0);
}

CASE(sampling_goes_on_after_hotplug) {
    check_sampling_survives(replug);
}

CASE(sampling_goes_on_after_suspend_and_its_hotplug) {
    check_sampling_survives(suspend);
}

static void spin_on_cpu_1(void) {
    raise(SIGSTOP);
    pin_to(1);
    spin_small();
}

CASE(a_cpu_that_was_offline_joins_in_at_hotplug) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), 0);
    set_cpu_online(1, false);
    const pid_t pid = launch(&client, spin_on_cpu_1);
    wait_for_stop(pid);
    CHECK_EQUAL(read_cpu_count(&client, 1, 0).value, 0);
    set_cpu_online(1, true);
    kill(pid, SIGCONT);
    drain_until_exit(&client, pid);
    CHECK_NEAR(read_cpu_count(&client, 1, 0).overflows, 200, 1);
}

static void check_refused_for(enum sepia_reason reason) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), 0);
    CHECK_EQUAL(try_configure(&client), EBUSY);
    CHECK_EQUAL(client.config.refusal.reason, reason);
}

CASE(the_watchdog_keeps_its_counter) {
    set_watchdog(true);
    check_refused_for(SEPIA_REFUSED_PERF);
    set_watchdog(false);
    check_driver_samples();
}

CASE(whichever_of_perf_and_the_driver_comes_second_is_refused) {
    check_perf_counts(); /* an idle driver is in nobody's way */
    const int counter = open_perf_counter();
    check_refused_for(SEPIA_REFUSED_PERF);
    close(counter);

    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), 0);
    const pid_t pid = launch(&client, spin_medium);
    CHECK_EQUAL(ERROR_OF(open_perf_counter()), EBUSY);
    drain_until_exit(&client, pid);
    finish(&client);
    CHECK_NEAR(samples_in(&client, spin_medium), 600, 3);
    close_client(&client);
    check_perf_counts();
}

CASE(a_pmu_whose_interrupt_another_driver_uses_is_not_taken) {
    const bool amd = pmu_model_is("amd");
    const uint32_t select = amd ? 0xc0010202 : 0x187;
    const struct registers before = read_registers();
    write_register(1, select, 1 << 22 | 1 << 20);
    check_refused_for(SEPIA_REFUSED_ENABLED);
    write_register(1, select, before.values[1][amd ? 29 : 9]);
    check_driver_samples();
}

CASE(a_full_ring_counts_every_sample_that_it_drops) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), SEPIA_USER_REGS);
    client.config.ring_bytes = SEPIA_MIN_RING;
    pin_to(1);
    const uint64_t before = test_machine_tally(TEST_MACHINE_OVERFLOWS);
    const pid_t pid = launch(&client, spin_on_each_cpu_after_a_stop);
    wait_for_stop(pid);
    drain(&client);
    kill(pid, SIGCONT);
    CHECK_EQUAL(wait_for(pid), 0);
    finish(&client);
    const uint64_t overflows = test_machine_tally(TEST_MACHINE_OVERFLOWS) - before;
    const uint64_t lost = client.rings[0]->lost_samples + client.rings[1]->lost_samples;
    uint64_t reported = 0;
    FOR_EACH(&client, sepia_lost, LOST, record) reported += record->samples;
    CHECK(reported > 800 && lost >= reported);
    CHECK_EQUAL(count_records(&client, SEPIA_RECORD_SAMPLE) + lost, overflows);
    CHECK_EQUAL(read_count(&client, 0).overflows, overflows);
    CHECK_EQUAL(count_records(&client, SEPIA_RECORD_EXIT), 1);
}

CASE(a_tiny_period_is_refused_or_throttled_and_keeps_its_weight) {
    struct client client = client_of(instructions(BOTH_MODES, 1), 0);
    CHECK_EQUAL(try_configure(&client), EINVAL);
    CHECK_EQUAL(client.config.refusal.reason, SEPIA_REFUSED_PERIOD);

    /* The NMI's own return is longer than this period, so unthrottled it would never end. */
    client = client_of(instructions(BOTH_MODES, SEPIA_MIN_PERIOD), 0);
    client.config.ring_bytes = 1 << 23;
    profile(&client, spin_small);
    uint64_t weight = 0;
    int throttled = 0;
    FOR_EACH(&client, sepia_sample, SAMPLE, sample) {
        weight += sample->period;
        throttled += (sample->record.flags & SEPIA_SAMPLE_THROTTLED) != 0;
    }
    const struct sepia_count count = read_count(&client, 0);
    CHECK(throttled > 0);
    CHECK_RANGE(count.value / count.overflows, 8 * SEPIA_MIN_PERIOD, MILLION);
    CHECK_RANGE(100 * weight / count.value, 95, 100);
}
