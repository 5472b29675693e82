/* The records that give samples their meaning: mappings, tasks and switches. */
#include <dlfcn.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "check.h"
#include "client.h"
#include "machine.h"

static const char* path_of(const struct sepia_mapping* mapping) {
    return (const char*)(mapping + 1);
}

static const char* name_of(const struct sepia_mapping* mapping) {
    const char* slash = strrchr(path_of(mapping), '/');
    return slash ? slash + 1 : path_of(mapping);
}

/* The newest mapping before the sample that holds its address. */
static const struct sepia_mapping* mapping_of(const struct client* client,
                                              const struct sepia_sample* sample) {
    const struct sepia_mapping* found = NULL;
    FOR_EACH(client, sepia_mapping, MAPPING, mapping) {
        if (mapping->pid == sample->pid && mapping->record.time < sample->record.time &&
            sample->user_ip - mapping->start < mapping->length) {
            found = mapping;
        }
    }
    return found;
}

static void run_true(void) {
    execl("/bin/true", "true", NULL);
}

static void run_true_five_times(void) {
    for (int i = 0; i < 5; i++) wait_for(start(run_true));
}

CASE(every_sample_of_a_short_process_follows_its_mapping) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, 20011), SEPIA_RESUME_ON_EXEC);
    const pid_t parent = profile(&client, run_true_five_times);
    int covered = 0, programs = 0, vdsos = 0;
    FOR_EACH(&client, sepia_task, EXEC, exec) {
        CHECK(strcmp(exec->name, "true") == 0);
        FOR_EACH(&client, sepia_sample, SAMPLE, sample) {
            if (sample->pid != exec->pid || sample->record.time < exec->record.time) continue;
            const struct sepia_mapping* mapping = mapping_of(&client, sample);
            CHECK(mapping && mapping->record.time > exec->record.time);
            covered++;
        }
    }
    FOR_EACH(&client, sepia_mapping, MAPPING, mapping) {
        programs += strcmp(name_of(mapping), "true") == 0 && mapping->inode != 0 && mapping->offset != 0;
        vdsos += strcmp(path_of(mapping), "[vdso]") == 0;
    }
    FOR_EACH(&client, sepia_task, FORK, child) CHECK(child->parent_pid == (uint32_t)parent);
    CHECK(covered >= 10 && programs == 5 && vdsos == 5);
    CHECK_EQUAL(count_records(&client, SEPIA_RECORD_EXEC), 5);
    CHECK_EQUAL(client.records[0]->type, SEPIA_RECORD_FORK); /* nothing was sampled before it */
}

static const char* const plugins[] = {"/dev/shm/sepia-first.so", "/dev/shm/sepia-second.so"};

static void load_plugins_in_turn(void) {
    for (int i = 0; i < 2; i++) {
        void* plugin = dlopen(plugins[i], RTLD_NOW);
        CHECK(plugin != NULL);
        ((void (*)(void))dlsym(plugin, "spin_in_plugin"))();
        dlclose(plugin);
    }
}

CASE(a_library_loaded_where_another_was_replaces_it) {
    CHECK(system("for name in first second; do cp \"$SEPIA_PLUGIN\" /dev/shm/sepia-$name.so; done") == 0);
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), 0);
    profile(&client, load_plugins_in_turn);
    uint64_t starts[2] = {0};
    for (int i = 0; i < 2; i++) {
        struct stat file;
        int samples = 0;
        CHECK(stat(plugins[i], &file) == 0 && unlink(plugins[i]) == 0);
        FOR_EACH(&client, sepia_sample, SAMPLE, sample) {
            const struct sepia_mapping* mapping = mapping_of(&client, sample);
            if (!mapping || mapping->inode != file.st_ino) continue;
            const char* mount_point = mapping->record.flags & SEPIA_MAPPING_FS_PATH ? "/dev/shm" : "";
            CHECK(strcmp(path_of(mapping), plugins[i] + strlen(mount_point)) == 0);
            CHECK_EQUAL(makedev(mapping->major, mapping->minor), file.st_dev);
            starts[i] = mapping->start;
            samples++;
        }
        CHECK_NEAR(samples, 100, 3);
    }
    CHECK_EQUAL(starts[0], starts[1]);
}

static void run_generated_code(void) {
    /* mov $5000000, %ecx; 1: dec %ecx; jnz 1b; ret */
    static const uint8_t code[] = {0xb9, 0x40, 0x4b, 0x4c, 0x00, 0xff, 0xc9, 0x75, 0xfc, 0xc3};
    for (int protection = PROT_WRITE; protection <= (PROT_WRITE | PROT_EXEC); protection += PROT_EXEC) {
        char* page = mmap(NULL, 4096, PROT_READ | protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        memcpy(page, code, sizeof code);
        if (protection == PROT_WRITE) CHECK(mprotect(page, 4096, PROT_READ | PROT_EXEC) == 0);
        ((void (*)(void))page)();
    }
}

CASE(generated_code_is_recorded_when_it_becomes_executable) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), 0);
    profile(&client, run_generated_code);
    int samples[2] = {0};
    FOR_EACH(&client, sepia_sample, SAMPLE, sample) {
        const struct sepia_mapping* mapping = mapping_of(&client, sample);
        if (!mapping) continue;
        CHECK(!*path_of(mapping) && mapping->inode == 0 && mapping->length == 4096);
        samples[mapping->record.flags & SEPIA_MAPPING_WRITE]++;
    }
    CHECK_EQUAL(count_records(&client, SEPIA_RECORD_MAPPING), 2);
    CHECK_NEAR(samples[0], 100, 3);
    CHECK_NEAR(samples[1], 100, 3);
}

static void rename_and_spin(void) {
    prctl(PR_SET_NAME, "renamed");
    spin_small();
}

static void collect_as_first_process(void) {
    struct client client = client_of(instructions(SEPIA_EVENT_USER, PERIOD), 0);
    CHECK_EQUAL(profile(&client, rename_and_spin), 2);
    CHECK(samples_in(&client, spin_small) > 190 && count_records(&client, SEPIA_RECORD_NAME) == 1);
    FOR_EACH(&client, sepia_sample, SAMPLE, sample) CHECK(sample->pid == 2 && sample->tid == 2);
    FOR_EACH(&client, sepia_task, NAME, task) CHECK(task->pid == 2 && strcmp(task->name, "renamed") == 0);
}

static void collect_as_member(void) {
    become(MEMBER);
    collect_as_first_process();
}

CASE(ids_are_those_of_the_collectors_namespace) {
    CHECK(unshare(CLONE_NEWPID) == 0);
    CHECK_EQUAL(wait_for(start(collect_as_member)), 0);
}

static void sleep_ten_times(void) {
    for (int i = 0; i < 10; i++) sleep_ms(20);
}

CASE(switch_records_show_each_wait_with_its_stack) {
    struct client client =
        client_of(instructions(SEPIA_EVENT_USER, 0),
                  SEPIA_SWITCHES | SEPIA_SWITCH_STACKS | SEPIA_USER_REGS | SEPIA_KERNEL_CHAIN);
    client.config.stack_bytes = 8192;
    const pid_t pid = profile(&client, sleep_ten_times);
    const struct sepia_sample* left = NULL;
    int waits = 0;
    for (size_t i = 0; i < client.record_count; i++) {
        const struct sepia_sample* sample = (const void*)client.records[i];
        if (sample->record.type == SEPIA_RECORD_SWITCH_OUT) {
            CHECK(!left && sample->tid == (uint32_t)pid);
            left = sample;
        } else if (sample->record.type == SEPIA_RECORD_SWITCH_IN && left) {
            const struct sample_parts parts = parts_of(left);
            CHECK_EQUAL(!parts.kernel_chain, (left->record.flags & SEPIA_SAMPLE_PREEMPTED) != 0);
            waits += parts.stack && parts.stack->size > 200 && parts.kernel_chain &&
                     parts.kernel_chain[0] > 3 && sample->record.time - left->record.time > 10 * MILLION;
            left = NULL;
        }
    }
    CHECK_RANGE(waits, 10, 13); /* a page fault can wait too */
}
