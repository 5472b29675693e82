// SPDX-License-Identifier: GPL-2.0
/*
 * Reads RAPL's counters: Intel's SDM volume 3B, "Platform Specific Power Management Support", and
 * AMD's PPR for family 17h, MSRC001_0299 to 029B. They are read-only and nobody owns them, so this
 * claims nothing. All of it runs in process context.
 */
#include <linux/nospec.h>
#include <linux/smp.h>

#include "access.h"
#include "compat.h"
#include "energy.h"

struct energy_counter {
	u32 msr; /* 0: there is none */
	u32 scope;
};

struct energy_registers {
	u32 unit_msr;
	struct energy_counter counters[SEPIA_ENERGY_DOMAINS];
};

static const struct energy_registers intel_energy = {
	.unit_msr = 0x606,
	.counters = {
		[SEPIA_ENERGY_PACKAGE] = { 0x611, SEPIA_SCOPE_DIE },
		[SEPIA_ENERGY_CORES] = { 0x639, SEPIA_SCOPE_DIE },
		[SEPIA_ENERGY_DRAM] = { 0x619, SEPIA_SCOPE_DIE },
	},
};

static const struct energy_registers amd_energy = {
	.unit_msr = 0xc0010299,
	.counters = {
		[SEPIA_ENERGY_PACKAGE] = { 0xc001029b, SEPIA_SCOPE_PACKAGE },
		[SEPIA_ENERGY_CORES] = { 0xc001029a, SEPIA_SCOPE_CORE },
	},
};

static bool is_intel_model(const u8 *models, size_t count)
{
	return boot_cpu_data.x86_vendor == X86_VENDOR_INTEL && boot_cpu_data.x86 == 6 &&
	       memchr(models, boot_cpu_data.x86_model, count);
}

/* Servers from Haswell to Ice Lake, and Xeon Phi, count DRAM in 15.3 uJ whatever the unit says. */
static bool has_fixed_dram_unit(void)
{
	static const u8 models[] = { 0x3f, 0x4f, 0x55, 0x56, 0x57, 0x6a, 0x6c, 0x85 };

	return is_intel_model(models, ARRAY_SIZE(models));
}

/* Silvermont and Airmont give the unit's field another meaning. They are left to powercap. */
static bool has_other_energy_unit(void)
{
	static const u8 models[] = { 0x37, 0x4a, 0x4c, 0x5a };

	return is_intel_model(models, ARRAY_SIZE(models));
}

struct energy_reading {
	u32 unit_msr, counter_msr;
	u64 unit, count;
};

/* On the CPU asked for, with interrupts off. A register that faults reads as 0. */
static void read_energy_here(void *data)
{
	struct energy_reading *reading = data;

	reading->unit = sepia_rdmsr(reading->unit_msr);
	reading->count = sepia_rdmsr(reading->counter_msr);
}

int sepia_read_energy(struct sepia_energy *energy)
{
	const struct energy_registers *registers =
		boot_cpu_data.x86_vendor == X86_VENDOR_INTEL ? &intel_energy : &amd_energy;
	const struct energy_counter *counter;
	struct energy_reading reading;

	if (energy->domain >= SEPIA_ENERGY_DOMAINS || energy->reserved)
		return -EINVAL;
	/* Power gives away what other tasks compute (CVE-2020-8694). */
	if (!(sepia_caller_rights() & SEPIA_RIGHT_ALL_TASKS))
		return -EACCES;
	counter = &registers->counters[array_index_nospec(energy->domain, SEPIA_ENERGY_DOMAINS)];
	if (!counter->msr || has_other_energy_unit())
		return -EOPNOTSUPP;

	reading = (struct energy_reading){ registers->unit_msr, counter->msr };
	if (energy->cpu >= nr_cpu_ids ||
	    smp_call_function_single(energy->cpu, read_energy_here, &reading, true))
		return -ENXIO;
	/* Hypervisors, and CPUs that lack a domain, give 0 as often as they fault. */
	if (!reading.unit || !(u32)reading.count)
		return -EOPNOTSUPP;

	energy->count = reading.count;
	energy->scope = counter->scope;
	energy->unit_shift = reading.unit >> 8 & 0x1f;
	if (energy->domain == SEPIA_ENERGY_DRAM && has_fixed_dram_unit())
		energy->unit_shift = 16;
	return 0;
}
