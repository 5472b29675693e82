/* SPDX-License-Identifier: GPL-2.0 */
/* The calls that hook-qemu adds to QEMU. Each runs on the thread of the CPU that it is given. */
#ifndef SEPIA_PMU_QEMU_HOOKS_H
#define SEPIA_PMU_QEMU_HOOKS_H

/* Amends QEMU's answer, while the guest's registers still hold the question. */
void pmu_hook_cpuid(CPUState* cpu, uint32_t* eax, uint32_t* ebx, uint32_t* ecx, uint32_t* edx);

/* These return whether the MSR was the model's. All three may raise #GP instead of returning. */
bool pmu_hook_rdmsr(CPUState* cpu, uintptr_t host_pc);
bool pmu_hook_wrmsr(CPUState* cpu, uintptr_t host_pc);
void pmu_hook_rdpmc(CPUState* cpu, uintptr_t host_pc);

/* The current block stops early, with this many instructions counted but not run. */
void pmu_hook_abandon(CPUState* cpu, int instructions);

/* The CPU has just entered the handler of an interrupt or exception. */
void pmu_hook_interrupt(CPUState* cpu, uint64_t from, int vector);

/* After a write to the LVT entry of the counters. The caller holds the iothread lock. */
void pmu_hook_lvt_written(CPUState* cpu, uint32_t entry);

/* At an int3. Does not return if that is no longer in memory, but only in a stale translation. */
void pmu_hook_breakpoint(CPUState* cpu);

#endif
