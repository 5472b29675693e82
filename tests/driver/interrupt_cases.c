/* Interrupts that come for no reason, late or never. Where Linux's perf driver copes, it is the judge. */
#include <signal.h>

#include "check.h"
#include "client.h"
#include "machine.h"
#include "quirks.h"
#include "tests/vm/machine/test_machine.h"

enum { INSTRUCTIONS = 0xc0, ALL_INSTRUCTIONS = 0x01c0, SAMPLES = 200 /* of spin_small */ };

static void check_driver_gets(int expected, int events) {
    CHECK_NEAR(samples_from_driver(INSTRUCTIONS, events, PERIOD, spin_small), expected, expected / 100);
}

static int judged_by_perf(int events) {
    const int samples = samples_from_perf(INSTRUCTIONS, events, PERIOD, spin_small);
    CHECK_NEAR(samples, events * SAMPLES, events * SAMPLES / 100);
    return samples;
}

CASE(intel_stray_interrupts_cost_no_more_samples_than_under_perf) {
    behave("stray-interrupts");
    for (int events = 1; events <= 2; events++) {
        const int expected = judged_by_perf(events);
        CHECK(take_unknown_nmis() > 0); /* perf unmasks the LVT entry, but claims none of them */
        check_driver_gets(expected, events);
        CHECK_EQUAL(take_unknown_nmis(), 0);
    }
}

CASE(intel_is_unmasked_as_late_as_under_perf) {
    behave("repeats-on-unmask");
    for (int events = 1; events <= 2; events++) {
        const int expected = judged_by_perf(events);
        const uint64_t before = test_machine_tally(TEST_MACHINE_INTERRUPTS);
        check_driver_gets(expected, events);
        CHECK_RANGE(test_machine_tally(TEST_MACHINE_INTERRUPTS) - before, SAMPLES - 2, expected + 2);
    }
}

CASE(intel_counters_that_are_set_to_freeze_sample_all_the_same) {
    const uint64_t before = read_register(0, 0x1d9);
    write_register(0, 0x1d9, 1 << 12);
    check_driver_gets(SAMPLES, 1);
    CHECK_EQUAL(read_register(0, 0x1d9), 1 << 12);
    write_register(0, 0x1d9, before);
}

CASE(amd_under_a_host_that_masks_the_lvt_entry_samples_as_under_perf) {
    behave("masks-lvt");
    /* With PerfMonV2 perf itself never unmasks it. */
    for (int events = 1; events <= 2; events++)
        check_driver_gets(pmu_model_is("amd-legacy") ? judged_by_perf(events) : events * SAMPLES, events);
}

CASE(amd_late_nmis_are_claimed_as_under_perf) {
    behave("late-nmis");
    for (int events = 1; events <= 4; events += 3) check_driver_gets(judged_by_perf(events), events);
}

/* 3200 periods, and as many tenths of a millisecond. */
static void spin_long(void) {
    spin_large();
    spin_large();
    spin_medium();
    spin_small();
}

CASE(silence_is_noticed_and_ended_and_its_periods_go_to_no_sample) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), 0);
    behave("lost-interrupts");
    profile(&client, spin_long);
    const struct sepia_ring_page* page = client.rings[0];
    const int samples = count_records(&client, SEPIA_RECORD_SAMPLE);
    /* The first silence lasts 100 ms at most, which is 1000 samples, and the others 2 ms. */
    CHECK_RANGE(page->revivals, 1, 7);
    CHECK_RANGE(page->silent_samples, 2, 1150);
    CHECK_EQUAL(page->lost_samples, page->silent_samples);
    CHECK_NEAR(samples + page->lost_samples, 3200, 3);
    CHECK_EQUAL(samples + page->lost_samples, read_count(&client, 0).overflows);
    CHECK_RANGE(samples_in(&client, spin_small), SAMPLES - 25, SAMPLES + 1);
    FOR_EACH(&client, sepia_sample, SAMPLE, sample) CHECK_EQUAL(sample->period, PERIOD);
}

static void switch_counters_off_then_spin(void) {
    write_register(0, pmu_model_is("amd") ? 0xc0000301 : 0x38f, 0);
    spin_long();
}

CASE(silence_from_a_cleared_global_control_is_noticed_and_ended) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), 0);
    profile(&client, switch_counters_off_then_spin);
    CHECK_EQUAL(client.rings[0]->troubles, SEPIA_TROUBLE_REPROGRAMMED);
    CHECK_NEAR(samples_in(&client, spin_medium), 600, 2);
}

/* With frequent stops, some come just before an overflow, and the counter is then armed with what is left. */
static void check_samples_between_stops(uint16_t code) {
    struct client client = client_of(
        (struct sepia_event){
            .select = code & 0xff, .umask = code >> 8, .flags = SEPIA_EVENT_USER, .period = 20011},
        0);
    client.events[0].counters = 0x2;
    client.events[0].flags |= SEPIA_EVENT_PINNED;
    for (uint8_t group = 1; group <= 2; group++)
        add_event(&client, (struct sepia_event){
                               .select = 0xc4, .group = group, .flags = SEPIA_EVENT_USER, .counters = 0x1});
    client.config.rotate_us = SEPIA_MIN_ROTATE_US;
    const uint64_t before = test_machine_tally(TEST_MACHINE_ERRATA);
    profile(&client, spin_large);
    CHECK_EQUAL(test_machine_tally(TEST_MACHINE_ERRATA) - before, 0);
    CHECK_NEAR(count_records(&client, SEPIA_RECORD_SAMPLE), 5997, 3);
    close_client(&client);
}

/* An NMI comes a little late, so what is left of the next period is less than the shortest. */
static void check_shortest_period(uint16_t code) {
    const int events = 2; /* Haswell has INST_RETIRED.ALL on its second counter only. */
    CHECK(samples_from_driver(code, events, SEPIA_MIN_PERIOD, spin_small) > 100);
    CHECK_EQUAL(test_machine_tally(TEST_MACHINE_ERRATA), 0);
}

CASE(period_errata_are_kept_to_as_under_perf) {
    const int expected = samples_from_perf(ALL_INSTRUCTIONS, 1, PERIOD, spin_small);
    CHECK_NEAR(expected, SAMPLES, 2);
    CHECK_EQUAL(test_machine_tally(TEST_MACHINE_ERRATA), 0);
    check_samples_between_stops(ALL_INSTRUCTIONS);
    check_shortest_period(ALL_INSTRUCTIONS);
    check_shortest_period(INSTRUCTIONS);
}

static void hold_perf_event(void) {
    CHECK(open_perf_counter() >= 0);
    raise(SIGSTOP);
}

/* Intel PT turns that handler on too, but the model has none. */
CASE(version_6_samples_on_while_the_nmi_handler_of_perf_clears_the_status) {
    pin_to(0);
    const pid_t holder = start(hold_perf_event);
    wait_for_stop(holder);
    check_driver_gets(2 * SAMPLES, 2);
    CHECK(kill(holder, SIGKILL) == 0 && wait_for(holder) == SIGKILL);
}
