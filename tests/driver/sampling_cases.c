/* Samples come at the right rate, in the right place, and only while they should. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"
#include "client.h"
#include "machine.h"
#include "tests/vm/machine/test_machine.h"

static void calls_large(void) {
    spin_large();
}

static void calls_the_rest(void) {
    spin_medium();
    spin_small();
}

static void three_functions(void) {
    calls_large();
    calls_the_rest();
}

CASE(a_member_gets_the_known_samples_under_the_right_callers) {
    become(MEMBER);
    CHECK_EQUAL(ERROR_OF(open_perf_counter()), EACCES);
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), SEPIA_USER_CHAIN);
    const pid_t pid = profile(&client, three_functions);
    CHECK_NEAR(samples_in(&client, spin_large), 1200, 3);
    CHECK_NEAR(samples_in(&client, spin_medium), 600, 3);
    CHECK_NEAR(samples_in(&client, spin_small), 200, 3);
    int well_called = 0;
    FOR_EACH(&client, sepia_sample, SAMPLE, sample) {
        const uint64_t* chain = parts_of(sample).user_chain;
        CHECK(sample->pid == (uint32_t)pid && sample->tid == (uint32_t)pid && sample->period == PERIOD);
        well_called += chain[0] >= 2 && is_in(chain[2], three_functions) &&
                       is_in(chain[1], is_in(sample->user_ip, spin_large) ? calls_large : calls_the_rest);
    }
    CHECK_NEAR(well_called, 2000, 5);
}

CASE(a_flat_sample_is_40_bytes_and_at_most_four_accesses) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), 0);
    const uint64_t before = test_machine_tally(TEST_MACHINE_ACCESSES);
    profile(&client, spin_large);
    const uint64_t accesses = test_machine_tally(TEST_MACHINE_ACCESSES) - before;
    const int samples = count_records(&client, SEPIA_RECORD_SAMPLE);
    printf("%.2f accesses a sample, set-up and switches included\n", (double)accesses / samples);
    CHECK_NEAR(samples, 1200, 3);
    CHECK_RANGE(accesses, samples, 4 * samples);
    FOR_EACH(&client, sepia_sample, SAMPLE, sample) CHECK_EQUAL(sample->record.size, 40);
}

CASE(several_events_are_sampled_at_once) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, 200003), 0);
    /* By default an instruction takes one cycle, so these two always overflow together. */
    add_event(&client,
              (struct sepia_event){
                  .select = pmu_model_is("amd") ? 0x76 : 0x3c, .flags = SEPIA_EVENT_USER, .period = 200003});
    add_event(&client, instructions(SEPIA_EVENT_USER, 300007));
    profile(&client, spin_medium);
    int samples[3] = {0};
    FOR_EACH(&client, sepia_sample, SAMPLE, sample) samples[sample->record.event]++;
    CHECK_NEAR(samples[0], 300, 3);
    CHECK_NEAR(samples[1], 300, 3);
    CHECK_NEAR(samples[2], 200, 3);
}

static void spin_long(void) {
    for (int i = 0; i < 5; i++) spin_large();
}

CASE(a_frequency_is_found_from_a_poor_first_guess) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, 1000), 0);
    client.events[0].frequency = 1000;
    profile(&client, spin_long);
    int64_t events = 0;
    int on_time = 0;
    FOR_EACH(&client, sepia_sample, SAMPLE, sample) {
        events += sample->period;
        on_time += sample->nanoseconds > 950000 && sample->nanoseconds < 1050000;
    }
    CHECK_NEAR(events, 600 * MILLION, 12 * MILLION);
    CHECK_NEAR(count_records(&client, SEPIA_RECORD_SAMPLE), 605, 10); /* an instruction is a nanosecond */
    CHECK(on_time > 570);
}

static void spin_and_call(void) {
    spin_small();
    make_system_calls();
}

CASE(filters_keep_user_and_kernel_apart) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), SEPIA_KERNEL_CHAIN);
    add_event(&client, instructions(SEPIA_EVENT_KERNEL, 50021));
    profile(&client, spin_and_call);
    int in_kernel[2] = {0}, in_user[2] = {0}, deep = 0;
    FOR_EACH(&client, sepia_sample, SAMPLE, sample) {
        const uint64_t* chain = parts_of(sample).kernel_chain;
        CHECK_EQUAL(chain != NULL, (sample->record.flags & SEPIA_SAMPLE_IN_KERNEL) != 0);
        (chain ? in_kernel : in_user)[sample->record.event]++;
        for (uint64_t i = 1; chain && i <= chain[0]; i++) CHECK(chain[i] >= 0xffff800000000000);
        deep += chain && chain[0] >= 3;
    }
    CHECK_RANGE(in_kernel[0], 0, 1);
    CHECK_NEAR(in_user[0], 202, 3);
    CHECK(in_kernel[1] > 100 && in_user[1] < in_kernel[1] / 4 && deep > in_kernel[1] / 4);
}

static void stop_between_functions(void) {
    spin_small();
    raise(SIGSTOP);
    spin_large();
    raise(SIGSTOP);
    spin_medium();
}

CASE(nothing_is_sampled_or_counted_during_a_pause) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), 0);
    const pid_t pid = launch(&client, stop_between_functions);
    for (enum sepia_command command = SEPIA_PAUSE; command <= SEPIA_RESUME; command++) {
        wait_for_stop(pid);
        control(&client, command);
        kill(pid, SIGCONT);
    }
    drain_until_exit(&client, pid);
    finish(&client);
    CHECK_NEAR(samples_in(&client, spin_small), 200, 3);
    CHECK_EQUAL(samples_in(&client, spin_large), 0);
    CHECK_NEAR(samples_in(&client, spin_medium), 600, 3);
    CHECK_NEAR(read_count(&client, 0).value, 80 * MILLION, 20000);
}

static void* spin_in_thread(void* unused) {
    spin_forever();
    return unused;
}

static void spin_in_two_threads(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, spin_in_thread, NULL);
    raise(SIGSTOP);
    spin_forever();
}

CASE(attaching_covers_threads_that_already_run) {
    become(MEMBER);
    const pid_t pid = start(spin_in_two_threads);
    wait_for_stop(pid);
    kill(pid, SIGCONT);
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), 0);
    configure(&client);
    control(&client, SEPIA_RESUME);
    CHECK_EQUAL(try_attach(&client, pid, NULL), 0);
    for (int main_thread = 0, other_thread = 0; main_thread < 20 || other_thread < 20; sleep_ms(10)) {
        client.record_count = 0;
        drain(&client);
        FOR_EACH(&client, sepia_sample, SAMPLE, sample) {
            CHECK_EQUAL(sample->pid, pid);
            *(sample->tid == sample->pid ? &main_thread : &other_thread) += 1;
        }
    }
    close_client(&client);
    CHECK(kill(pid, SIGTERM) == 0 && wait_for(pid) == SIGTERM);
}

static void run_twenty_children(void) {
    for (int i = 0; i < 20; i++) wait_for(start(spin_small));
}

CASE(processes_shorter_than_a_period_get_their_share) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, 33 * MILLION), 0);
    profile(&client, run_twenty_children);
    CHECK_RANGE(samples_in(&client, spin_small), 11, 12);
    CHECK_EQUAL(count_records(&client, SEPIA_RECORD_FORK), 20);
    CHECK_EQUAL(count_records(&client, SEPIA_RECORD_EXIT), 21);
}

CASE(system_wide_sampling_needs_no_attaching) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), SEPIA_SYSTEM_WIDE);
    profile(&client, spin_medium);
    CHECK_NEAR(samples_in(&client, spin_medium), 600, 10);
}

static void collect_on_cpu_0(uid_t user, uint32_t period) {
    become(user);
    pin_to(0);
    struct client client = client_of(instructions(SEPIA_EVENT_USER, period), 0);
    const pid_t pid = profile(&client, spin_large);
    CHECK_NEAR(samples_in(&client, spin_large), 120 * MILLION / period, 2);
    FOR_EACH(&client, sepia_sample, SAMPLE, sample) CHECK_EQUAL(sample->pid, pid);
}

static void first_user_collects(void) {
    collect_on_cpu_0(MEMBER, PERIOD);
}

static void second_user_collects(void) {
    collect_on_cpu_0(OTHER_MEMBER, 300007);
}

CASE(two_users_collect_on_one_cpu_at_once) {
    const pid_t first = start(first_user_collects);
    CHECK_EQUAL(wait_for(start(second_user_collects)), 0);
    CHECK_EQUAL(wait_for(first), 0);
}
