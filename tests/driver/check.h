/* Cases and their assertions. A case runs in a process of its own, with the driver freshly loaded. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>

void add_case(const char* name, void (*run)(void));
void check_range(const char* where, const char* what, int64_t value, int64_t low, int64_t high);

#define CASE(name)                                              \
    static void name(void);                                     \
    __attribute__((constructor)) static void add_##name(void) { \
        add_case(#name, name);                                  \
    }                                                           \
    static void name(void)

#define TEXT_OF(number) #number
#define PLACE(line) __FILE__ ":" TEXT_OF(line)
#define CHECK_RANGE(value, low, high) check_range(PLACE(__LINE__), #value, (int64_t)(value), low, high)
#define CHECK(condition) check_range(PLACE(__LINE__), #condition, (bool)(condition), 1, 1)
#define CHECK_NEAR(value, expected, slack) \
    CHECK_RANGE(value, (int64_t)(expected) - (slack), (int64_t)(expected) + (slack))
#define CHECK_EQUAL(value, expected) CHECK_NEAR(value, expected, 0)

/* The errno of a call that returns -1, or 0. */
#define ERROR_OF(call) ((call) == -1 ? errno : 0)
