/* SPDX-License-Identifier: GPL-2.0 */
/* The driver's hooks in the kernel: tracepoints, a kprobe and the NMI handler. */
#ifndef SEPIA_HOOKS_H
#define SEPIA_HOOKS_H

int sepia_hooks_hold(void);
void sepia_hooks_drop(void);
void sepia_hooks_exit(void);

#endif
