#include "machine.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "driver/sepia_abi.h"
#include "tests/vm/machine_workloads/spin.h"

int load_module(void) {
    const char* path = getenv("SEPIA_MODULE");
    const int file = open(path ? path : "sepia.ko", O_RDONLY | O_CLOEXEC);
    const int error = ERROR_OF(syscall(SYS_finit_module, file, "", 0));
    close(file);
    if (!error) CHECK(chown(SEPIA_DEVICE, 0, DEVICE_GROUP) == 0 && chmod(SEPIA_DEVICE, 0660) == 0);
    return error;
}

int unload_module(void) {
    return ERROR_OF(syscall(SYS_delete_module, "sepia", O_NONBLOCK));
}

void write_file(const char* path, const char* text) {
    const int file = open(path, O_WRONLY);
    CHECK_EQUAL(write(file, text, strlen(text)), strlen(text));
    close(file);
}

void set_watchdog(bool on) {
    write_file("/proc/sys/kernel/nmi_watchdog", on ? "1" : "0");
}

void set_cpu_online(int cpu, bool online) {
    char path[64];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/online", cpu);
    write_file(path, online ? "1" : "0");
}

bool pmu_model_is(const char* prefix) {
    const char* model = getenv("SEPIA_TEST_MACHINE");
    return model && strncmp(model, prefix, strlen(prefix)) == 0;
}

void become(uid_t user) {
    const gid_t group = DEVICE_GROUP;
    CHECK(setgroups(user == OUTSIDER ? 0 : 1, &group) == 0);
    CHECK(setresgid(user, user, user) == 0 && setresuid(user, user, user) == 0);
    CHECK(prctl(PR_SET_DUMPABLE, 1) == 0); /* as after a login's exec */
}

int cpu_count(void) {
    static int count;
    if (!count) count = access("/sys/devices/system/cpu/cpu1", F_OK) == 0 ? 2 : 1;
    return count;
}

void pin_to(int cpu) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    CHECK(sched_setaffinity(0, sizeof set, &set) == 0);
}

void sleep_ms(int milliseconds) {
    usleep(milliseconds * 1000);
}

uint64_t next_random(uint64_t* state) {
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    return *state >> 32 | *state << 32;
}

static int open_registers(int cpu) {
    char path[32];
    snprintf(path, sizeof path, "/dev/cpu/%d/msr", cpu);
    const int file = open(path, O_RDWR);
    CHECK(file >= 0);
    return file;
}

struct registers read_registers(void) {
    static const uint32_t ranges[][2] = {
        {0xc1, 8},        {0x186, 8},      {0x1a6, 2}, {0x309, 4}, {0x329, 1},  {0x38d, 3},     {0x3f7, 1},
        {0xc0010200, 12}, {0xc0000300, 2}, {0x1c8, 1}, {0x1d9, 1}, {0x14ce, 2}, {0xc000010e, 2}};
    struct registers registers = {0};
    for (int cpu = 0; cpu < cpu_count(); cpu++) {
        const int file = open_registers(cpu);
        uint64_t* value = registers.values[cpu];
        for (size_t range = 0; range < sizeof ranges / sizeof ranges[0]; range++) {
            for (uint32_t i = 0; i < ranges[range][1]; i++, value++) {
                if (pread(file, value, sizeof *value, (off_t)ranges[range][0] + i) < 0) *value = 0;
            }
        }
        close(file);
    }
    return registers;
}

void check_registers_are(const struct registers* before) {
    const struct registers now = read_registers();
    int changed = 0;
    for (int cpu = 0; cpu < cpu_count(); cpu++) {
        for (int i = 0; i < 64; i++) {
            if (now.values[cpu][i] == before->values[cpu][i]) continue;
            printf("CPU %d, register %d: %#lx became %#lx\n", cpu, i, before->values[cpu][i],
                   now.values[cpu][i]);
            changed++;
        }
    }
    CHECK_EQUAL(changed, 0);
}

uint64_t read_register(int cpu, uint32_t msr) {
    const int file = open_registers(cpu);
    uint64_t value = 0;
    CHECK_EQUAL(pread(file, &value, sizeof value, msr), sizeof value);
    close(file);
    return value;
}

void write_register(int cpu, uint32_t msr, uint64_t value) {
    const int file = open_registers(cpu);
    CHECK_EQUAL(pwrite(file, &value, sizeof value, msr), sizeof value);
    close(file);
}

int open_perf_counter(void) {
    /* A raw event is the first core type's, so it also works on CPU 0 of a hybrid machine. */
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_RAW, .size = sizeof attributes, .config = 0xc0, .exclude_kernel = 1};
    return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
}

void check_perf_counts(void) {
    cpu_set_t allowed;
    uint64_t instructions = 0;
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    pin_to(0);
    const int counter = open_perf_counter();
    spin(MILLION);
    CHECK_EQUAL(read(counter, &instructions, sizeof instructions), sizeof instructions);
    CHECK_NEAR(instructions, MILLION, 5000);
    close(counter);
    CHECK(sched_setaffinity(0, sizeof allowed, &allowed) == 0);
}
