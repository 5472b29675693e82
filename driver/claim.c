// SPDX-License-Identifier: GPL-2.0
/* Takes and returns each CPU's PMU: for a collection, and at hotplug, sleep and kexec. */
#include <linux/cpu.h>
#include <linux/reboot.h>
#include <linux/suspend.h>
#include <asm/nmi.h>

#include "claim.h"
#include "counters.h"
#include "lane.h"
#include "survey.h"

#define FREEZE_ON_NMI BIT_ULL(12)

/* A CPU's registers as they were found. */
struct found_state {
	unsigned int count;
	bool froze;
	u32 lvt;
	u32 msrs[MAX_PMU_MSRS];
	u64 values[MAX_PMU_MSRS];
};

static struct found_state __percpu *found_states;
static int hotplug_state;
static DEFINE_MUTEX(claim_lock); /* outside the hotplug lock; claimed changes under both */
static bool claimed;
static u64 reserved;

/* Interrupts off. Returns whether it was on. Other bits of this register change meanwhile. */
static bool set_freezing(const struct sepia_pmu *pmu, bool on)
{
	u64 value = pmu->freeze_msr ? sepia_rdmsr(pmu->freeze_msr) : 0;
	bool was_on = value & FREEZE_ON_NMI;

	if (was_on != on)
		wrmsrq_safe(pmu->freeze_msr, value ^ FREEZE_ON_NMI);
	return was_on;
}

/*
 * Interrupts off. Stops all counters but those that firmware held when the plans were made. It may
 * have started others since, as the CPU woke or came online; those get their state back at the end.
 */
static void clear_counters(struct sepia_cpu *cpu)
{
	const struct sepia_pmu *pmu = cpu->pmu;
	unsigned int counter;

	for_each_counter(counter, sepia_pmu_own_counters(pmu) & GENERAL_COUNTERS)
		wrmsrq(sepia_select_msr(pmu, counter), 0);
	/* perf leaves these as its last event had them. */
	for_each_counter(counter, sepia_pmu_own_counters(pmu) & pmu->reloadable)
		wrmsrq_safe(sepia_count_msr(pmu, counter) + RELOAD_OFFSET, 0);
	if (pmu->fixed_control_msr) {
		cpu->held_fixed = sepia_rdmsr(pmu->fixed_control_msr);
		for_each_counter(counter, sepia_pmu_own_counters(pmu) & FIXED_COUNTERS)
			cpu->held_fixed &= ~(0xfULL << sepia_fixed_shift(counter));
		wrmsrq(pmu->fixed_control_msr, cpu->held_fixed);
	}
	if (pmu->global_control_msr) {
		cpu->held_global = sepia_rdmsr(pmu->global_control_msr) & sepia_held.counters;
		sepia_counters_enable(cpu, false);
	}
	sepia_counters_acknowledge(pmu, sepia_pmu_own_counters(pmu));
}

/* Interrupts off. */
static void take_cpu(void *unused)
{
	const struct sepia_pmu *pmu = &sepia_pmus[this_cpu_read(sepia_core_type)];
	struct found_state *found = this_cpu_ptr(found_states);
	struct sepia_cpu *cpu = this_cpu_ptr(&sepia_cpu);

	if (cpu->pmu || !pmu->counters)
		return;
	found->lvt = sepia_read_lvt();
	found->count = sepia_pmu_list_msrs(pmu, found->msrs);
	for (unsigned int i = 0; i < found->count; i++)
		found->values[i] = sepia_rdmsr(found->msrs[i]);
	found->froze = set_freezing(pmu, false);
	WRITE_ONCE(cpu->pmu, pmu);
	clear_counters(cpu);
	sepia_lane_switch(current);
}

/* Interrupts off. */
static void return_cpu(void *unused)
{
	struct found_state *found = this_cpu_ptr(found_states);
	struct sepia_cpu *cpu = this_cpu_ptr(&sepia_cpu);

	if (!cpu->pmu)
		return;
	sepia_lane_leave_cpu();
	for (unsigned int i = 0; i < found->count; i++)
		wrmsrq_safe(found->msrs[i], found->values[i]);
	set_freezing(cpu->pmu, found->froze);
	WRITE_ONCE(cpu->pmu, NULL);
	sepia_write_lvt(found->lvt);
}

/* Process context. */
static void release_counters(void)
{
	const struct sepia_bank *bank = &sepia_vendor->reserved_as;
	unsigned int counter;

	for_each_counter(counter, reserved) {
		release_evntsel_nmi(bank->select_msr + counter * bank->stride);
		release_perfctr_nmi(bank->count_msr + counter * bank->stride);
	}
	reserved = 0;
}

/*
 * Process context. perf reserves every general counter while it has any hardware event. With
 * full-width counters only its reservation of the select registers leaves a mark, so take both.
 */
static bool reserve_counters(void)
{
	const struct sepia_bank *bank = &sepia_vendor->reserved_as;
	unsigned int counter;

	for_each_counter(counter, sepia_pmu_all_counters() & GENERAL_COUNTERS) {
		u32 count_msr = bank->count_msr + counter * bank->stride;

		if (!reserve_perfctr_nmi(count_msr))
			return false;
		if (!reserve_evntsel_nmi(bank->select_msr + counter * bank->stride)) {
			release_perfctr_nmi(count_msr);
			return false;
		}
		reserved |= BIT_ULL(counter);
	}
	return true;
}

/* Process context. */
void sepia_release_pmu(void)
{
	mutex_lock(&claim_lock);
	cpus_read_lock();
	claimed = false;
	on_each_cpu(return_cpu, NULL, true);
	cpus_read_unlock();
	release_counters();
	mutex_unlock(&claim_lock);
}

/* Process context. */
enum sepia_reason sepia_claim_pmu(u32 *busy_cpu)
{
	enum sepia_reason reason = SEPIA_REFUSED_PERF;

	mutex_lock(&claim_lock);
	cpus_read_lock();
	if (reserve_counters())
		reason = sepia_survey_cpus(busy_cpu);
	claimed = !reason;
	if (claimed)
		on_each_cpu(take_cpu, NULL, true);
	cpus_read_unlock();
	mutex_unlock(&claim_lock);
	if (reason)
		sepia_release_pmu();
	return reason;
}

/* The CPU's hotplug thread. */
static int cpu_came_online(unsigned int cpu)
{
	sepia_pmu_probe_cpu();
	if (claimed)
		smp_call_function_single(cpu, take_cpu, NULL, true);
	return 0;
}

/* The CPU's hotplug thread. */
static int cpu_goes_offline(unsigned int cpu)
{
	smp_call_function_single(cpu, return_cpu, NULL, true);
	return 0;
}

/* Process context. Sleep resets the PMU, and the boot CPU gets no hotplug call for it. */
static int on_sleep(struct notifier_block *block, unsigned long action, void *unused)
{
	bool before = action == PM_SUSPEND_PREPARE || action == PM_HIBERNATION_PREPARE ||
		      action == PM_RESTORE_PREPARE;

	mutex_lock(&claim_lock);
	cpus_read_lock();
	if (claimed)
		on_each_cpu(before ? return_cpu : take_cpu, NULL, true);
	cpus_read_unlock();
	mutex_unlock(&claim_lock);
	return NOTIFY_OK;
}

static struct notifier_block sleep_notifier = { .notifier_call = on_sleep };

/* Process context. After kexec, a running counter would send NMIs to a kernel that expects none. */
static int on_reboot(struct notifier_block *block, unsigned long action, void *unused)
{
	sepia_release_pmu();
	return NOTIFY_OK;
}

static struct notifier_block reboot_notifier = { .notifier_call = on_reboot };

/* Module load. Probes each CPU, now and whenever one comes online. */
int sepia_claim_init(void)
{
	found_states = alloc_percpu(struct found_state);
	if (!found_states)
		return -ENOMEM;
	hotplug_state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "sepia:online", cpu_came_online,
					  cpu_goes_offline);
	if (hotplug_state < 0) {
		free_percpu(found_states);
		return hotplug_state;
	}
	register_pm_notifier(&sleep_notifier);
	register_reboot_notifier(&reboot_notifier);
	return 0;
}

/* Module unload. */
void sepia_claim_exit(void)
{
	unregister_reboot_notifier(&reboot_notifier);
	unregister_pm_notifier(&sleep_notifier);
	cpuhp_remove_state_nocalls(hotplug_state);
	free_percpu(found_states);
}
