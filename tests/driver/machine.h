/* The guest around the driver: its module, its users, its PMU's registers, and perf. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { MEMBER = 1500, OTHER_MEMBER = 1501, OUTSIDER = 1502, DEVICE_GROUP = 1600 };

#define MILLION 1000000LL

/* The path of sepia.ko comes from SEPIA_MODULE. Both return an errno. */
int load_module(void);
int unload_module(void);

void write_file(const char* path, const char* text);
void set_watchdog(bool on);
void set_cpu_online(int cpu, bool online);
bool pmu_model_is(const char* prefix);
void become(uid_t user);
int cpu_count(void); /* 1 or 2 */
void pin_to(int cpu);
void sleep_ms(int milliseconds);
uint64_t next_random(uint64_t* state);

/* Every PMU register that can be read, on each CPU. */
struct registers {
    uint64_t values[2][64];
};
struct registers read_registers(void);
void check_registers_are(const struct registers* before);
uint64_t read_register(int cpu, uint32_t msr);
void write_register(int cpu, uint32_t msr, uint64_t value);

/* A perf counter of this thread's user instructions, or -1. */
int open_perf_counter(void);
void check_perf_counts(void);
