// Tells the system calls by which a program puts itself in a sandbox.
#pragma once

#include <linux/seccomp.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

// libseccomp probes the kernel with calls that have no filter, and fail.
static inline bool sets_filter(long number, long a, long b, long c) {
    if (number == SYS_prctl) return (int)a == PR_SET_SECCOMP && (b == SECCOMP_MODE_STRICT || c != 0);
    return number == SYS_seccomp &&
           ((unsigned)a == SECCOMP_SET_MODE_STRICT ? (unsigned)b == 0
                                                   : (unsigned)a == SECCOMP_SET_MODE_FILTER && c != 0);
}
