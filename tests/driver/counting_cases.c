/* Counts, groups, counter constraints, extra registers, PERF_METRICS and core types. */
#include <stddef.h>

#include "check.h"
#include "client.h"
#include "machine.h"
#include "tests/vm/machine/test_machine.h"

static struct sepia_event counted(uint16_t select, uint16_t umask, uint8_t group) {
    return (struct sepia_event){.select = select, .umask = umask, .group = group, .flags = SEPIA_EVENT_USER};
}

static struct sepia_event branches(uint8_t group) {
    return counted(pmu_model_is("amd") ? 0xc2 : 0xc4, 0, group);
}

static void spin_at_known_rates(void) {
    const uint64_t rates = test_machine_define_profile((struct test_machine_rates){.light_operations = 20,
                                                                                   .branch_mispredicts = 10,
                                                                                   .fetch_latency = 30,
                                                                                   .memory_bound = 40,
                                                                                   .branches = 250,
                                                                                   .loads = 400,
                                                                                   .l1d_misses = 80,
                                                                                   .l2_misses = 40,
                                                                                   .llc_misses = 30});
    CHECK(rates != 0);
    test_machine_use_profile(rates);
    spin_large();
}

static void spin_long_at_known_rates(void) {
    spin_at_known_rates();
    for (int i = 0; i < 4; i++) spin_large();
}

static void spin_in_parent_and_child(void) {
    const pid_t child = start(spin_medium);
    spin_small();
    wait_for(child);
}

CASE(plain_counting_is_exact_and_includes_children) {
    const pid_t bystander = start(spin_large);
    struct client client = client_of(instructions(SEPIA_EVENT_USER, 0), 0);
    profile(&client, spin_in_parent_and_child);
    const struct sepia_count count = read_count(&client, 0);
    CHECK_NEAR(count.value, 80 * MILLION, 20000);
    CHECK(count.enabled_ns > 0 && count.running_ns == count.enabled_ns);
    CHECK_EQUAL(count_records(&client, SEPIA_RECORD_SAMPLE), 0);
    wait_for(bystander);
}

CASE(groups_take_turns_and_scale_to_the_truth) {
    /* Each group needs counter 1, so the three cannot share a turn. */
    struct client client = client_of(instructions(SEPIA_EVENT_USER | SEPIA_EVENT_PINNED, 0), 0);
    for (uint8_t group = 1; group <= 3; group++) {
        add_event(&client, branches(group));
        client.events[group].counters = 0x2;
    }
    profile(&client, spin_long_at_known_rates);
    const struct sepia_count pinned = read_count(&client, 0);
    CHECK_NEAR(pinned.value, 600 * MILLION, 20000);
    CHECK_EQUAL(pinned.running_ns, pinned.enabled_ns);
    uint64_t total = 0, running_ns = 0;
    for (int event = 1; event <= 3; event++) {
        const struct sepia_count count = read_count(&client, event);
        CHECK_NEAR(100 * count.running_ns / count.enabled_ns, 33, 3);
        CHECK_NEAR((double)count.value * count.enabled_ns / count.running_ns, 150 * MILLION, 7 * MILLION);
        total += count.value;
        running_ns += count.running_ns;
    }
    CHECK_NEAR(total, 150 * MILLION, 20000);
    CHECK_EQUAL(running_ns, pinned.enabled_ns);
}

CASE(a_choosy_event_moves_an_easy_one_aside) {
    struct client client = client_of(branches(0), 0);
    add_event(&client, branches(0));
    client.events[0].counters = 0x3;
    client.events[1].counters = 0x1;
    profile(&client, spin_at_known_rates);
    CHECK_NEAR(read_count(&client, 0).value, 30 * MILLION, 20000);
    CHECK_NEAR(read_count(&client, 1).value, 30 * MILLION, 20000);

    client.events[0].counters = 0x1;
    CHECK_EQUAL(try_configure(&client), ENOSPC);
    CHECK_EQUAL(client.config.refusal.reason, SEPIA_REFUSED_GROUP);
    client.events[1].counters = 1 << 20;
    CHECK_EQUAL(try_configure(&client), EOPNOTSUPP);
    CHECK(client.config.refusal.reason == SEPIA_REFUSED_UNSUPPORTED && client.config.refusal.index == 1);
}

CASE(a_sample_can_carry_its_groups_counts) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER | SEPIA_EVENT_GROUP_VALUES, MILLION), 0);
    add_event(&client, branches(0));
    pin_to(0);
    profile(&client, spin_at_known_rates);
    int64_t seen = 0;
    FOR_EACH(&client, sepia_sample, SAMPLE, sample) {
        const uint64_t* values = parts_of(sample).values;
        CHECK(values && values[0] == 2);
        seen++;
        CHECK_NEAR(values[1], seen * MILLION, 1000);
        CHECK_NEAR(values[2], seen * MILLION / 4, 2000);
    }
    CHECK_EQUAL(seen, 120);
}

CASE(intel_fixed_counters_count_and_sample) {
    struct client client = client_of(counted(0, 3, 0), 0); /* reference cycles */
    add_event(&client, counted(0, 1, 0));
    client.events[1].period = PERIOD;
    profile(&client, spin_medium);
    CHECK_NEAR(read_count(&client, 0).value, 60 * MILLION, 20000);
    CHECK_NEAR(samples_in(&client, spin_medium), 600, 3);
}

CASE(offcore_events_get_a_register_each) {
    const uint64_t any_response = 0x10001, beyond_l3 = 0x400000001;
    struct client client = client_of(counted(pmu_model_is("intel-sapphire") ? 0x2a : 0xb7, 1, 0), 0);
    add_event(&client, client.events[0]);
    client.events[0].extra = any_response;
    client.events[1].extra = beyond_l3;
    profile(&client, spin_at_known_rates);
    CHECK_NEAR(read_count(&client, 0).value, 120000 * 40, 2000);
    CHECK_NEAR(read_count(&client, 1).value, 120000 * 30, 2000);

    add_event(&client, client.events[0]);
    client.events[2].extra = 0x40001; /* a third value, for two registers */
    CHECK_EQUAL(try_configure(&client), ENOSPC);
    client.events[2].extra = 1ULL << 62;
    CHECK_EQUAL(try_configure(&client), EOPNOTSUPP);
    CHECK(client.config.refusal.reason == SEPIA_REFUSED_EXTRA && client.config.refusal.index == 2);
    client.events[2] = branches(0);
    client.events[2].extra = any_response;
    CHECK_EQUAL(try_configure(&client), EOPNOTSUPP);
}

CASE(metrics_split_the_slots_as_the_program_does) {
    static const int percents[] = {20, 10, 30, 40}; /* retiring, bad speculation, front end, back end */
    struct client client = client_of(counted(0, 4, 0), 0);
    for (uint16_t metric = 0; metric < 4; metric++) add_event(&client, counted(0, 0x80 + metric, 0));
    add_event(&client, instructions(SEPIA_EVENT_USER | SEPIA_EVENT_GROUP_VALUES, 10 * MILLION));
    for (int i = 0; pmu_model_is("intel-hybrid") && i < 6; i++) {
        client.events[i].core_type = SEPIA_CORE_PERFORMANCE;
    }
    pin_to(0);
    profile(&client, spin_at_known_rates);
    const uint64_t slots = read_count(&client, 0).value;
    CHECK_NEAR(slots, 600 * MILLION, MILLION);
    for (int i = 0; i < 4; i++) {
        CHECK_NEAR(1000 * read_count(&client, 1 + i).value / slots, 10 * percents[i], 15);
    }

    client.events[0].period = PERIOD;
    CHECK_EQUAL(try_configure(&client), ENOSPC);
}

static void spin_on_both_cpus(void) {
    pin_to(0);
    spin_medium();
    pin_to(1);
    spin_small();
}

CASE(each_core_type_counts_its_own_events_on_all_its_counters) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, 0), 0);
    add_event(&client, counted(0xc0, 0, 1));
    client.events[0].core_type = SEPIA_CORE_PERFORMANCE;
    client.events[0].counters = 0x80;
    client.events[1].core_type = SEPIA_CORE_ATOM;
    profile(&client, spin_on_both_cpus);
    CHECK_NEAR(read_count(&client, 0).value, 60 * MILLION, 20000);
    CHECK_NEAR(read_count(&client, 1).value, 20 * MILLION, 20000);
    CHECK_EQUAL(read_cpu_count(&client, 1, 0).enabled_ns, 0);
    CHECK_EQUAL(client.rings[0]->core_type, SEPIA_CORE_PERFORMANCE);
    CHECK_EQUAL(client.rings[1]->core_type, SEPIA_CORE_ATOM);

    client.events[0].core_type = SEPIA_CORE_ATOM;
    CHECK_EQUAL(try_configure(&client), EOPNOTSUPP);
}
