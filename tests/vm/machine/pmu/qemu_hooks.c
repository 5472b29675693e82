// SPDX-License-Identifier: GPL-2.0
/* Joins the model to QEMU's CPUs and local APICs. The variable SEPIA_PMU is MODEL[+OPTION...]. */
/* QEMU needs its headers in this order. */
// clang-format off
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "qemu/main-loop.h"
#include "cpu.h"
#include "exec/cpu_ldst.h"
#include "exec/exec-all.h"
#include "exec/helper-proto.h"
#include "hw/i386/apic_internal.h"
#include "migration/register.h"
#include "migration/qemu-file-types.h"
#include "sysemu/reset.h"
#include "tcg/helper-tcg.h"
// clang-format on

#include "qemu_hooks.h"
#include "delivery.h"
#include "options.h"
#include "pmu.h"
#include "rapl.h"

enum { MAX_CPUS = 64, MAX_PROFILES = 256, CORE_KINDS = 2, MSR_DEBUGCTL = 0x1d9, DEBUG_VECTOR = 1 };

/* Instructions that share their rates and cause no overflow are counted together, which is quicker. */
struct stretch {
    uint64_t profile; /* the user's GS base, or in_kernel */
    int length;
    int left;
};

static const uint64_t in_kernel = 1ULL << 63; /* not an address */

/* Each belongs to its CPU's thread. */
static struct processor {
    struct stretch stretch;
    uint64_t instructions;         /* before the stretch */
    int counted_ahead[RING_COUNT]; /* instructions of abandoned blocks, to be left out later */
    struct delivery delivery;
    struct pmu pmu;
} QEMU_ALIGNED(64) processors[MAX_CPUS];

/* Entries are added under the iothread lock and never change. The first is the default. */
static struct profile {
    struct test_machine_rates given;
    uint64_t rates[CORE_KINDS][SIGNAL_COUNT];
} profiles[MAX_PROFILES];
static unsigned profile_count;

static uint64_t tallies[TEST_MACHINE_DEFINE_PROFILE];
static const char* model;
static const struct vendor_operations* vendor; /* NULL with no PMU */

static CPUX86State* registers(CPUState* cpu) {
    return cpu->env_ptr;
}

static enum ring current_ring(const CPUX86State* env) {
    return env->hflags & HF_CPL_MASK ? RING_USER : RING_KERNEL;
}

static const uint64_t* rates_of(const CPUState* cpu, uint64_t profile) {
    const uint64_t index = profile - TEST_MACHINE_PROFILE_BASE;
    return profiles[index < qatomic_load_acquire(&profile_count) ? index : 0]
        .rates[cpu->cpu_index % CORE_KINDS];
}

static void add_profile(const struct test_machine_rates* rates) {
    struct profile* profile = &profiles[profile_count];
    if (rates) {
        profile->given = *rates;
    }
    for (unsigned kind = 0; kind < CORE_KINDS; kind++) {
        rates_derive(rates, &core_for(model, kind)->pipeline, profile->rates[kind]);
    }
    qatomic_store_release(&profile_count, profile_count + 1);
}

static uint64_t define_profile(CPUState* cpu, target_ulong address) {
    struct test_machine_rates rates;
    if (cpu_memory_rw_debug(cpu, address, &rates, sizeof rates, false) != 0 || !rates_are_valid(&rates)) {
        return 0;
    }
    qemu_mutex_lock_iothread();
    unsigned index = 1;
    while (index < profile_count && memcmp(&profiles[index].given, &rates, sizeof rates) != 0) {
        index++;
    }
    if (index == profile_count && index < MAX_PROFILES) {
        add_profile(&rates);
    }
    qemu_mutex_unlock_iothread();
    return index < MAX_PROFILES ? TEST_MACHINE_PROFILE_BASE + index : 0;
}

static bool set_options(CPUState* cpu, target_ulong address) {
    char names[TEST_MACHINE_OPTIONS_BYTES + 1] = {0};
    return cpu_memory_rw_debug(cpu, address, names, sizeof names - 1, false) == 0 && options_set(names);
}

/* Power-on and waking from S3 lose the registers. INIT, which CPU hotplug uses, keeps them. */
static void reset(void* unused) {
    rapl_reset();
    for (unsigned i = 0; i < MAX_CPUS; i++) {
        processors[i] = (struct processor){0};
        struct pmu* pmu = &processors[i].pmu;
        pmu_reset(pmu, core_for(model, i));
        if (vendor && option_is_on(OPTION_FIRMWARE_COUNTER)) {
            pmu->select[0] = SELECT_ENABLE | SELECT_KERNEL | SELECT_USER | vendor->cycles_event;
            vendor->rewire(pmu);
        }
    }
}

/* scripts/vm saves a machine that has just booted, when no profile has been defined yet. */
static void save(QEMUFile* file, void* unused) {
    qemu_put_buffer(file, (const uint8_t*)processors, sizeof processors);
    qemu_put_buffer(file, (const uint8_t*)tallies, sizeof tallies);
}

static int load(QEMUFile* file, void* unused, int version) {
    qemu_get_buffer(file, (uint8_t*)processors, sizeof processors);
    qemu_get_buffer(file, (uint8_t*)tallies, sizeof tallies);
    for (unsigned i = 0; i < MAX_CPUS; i++) {
        processors[i].pmu.core = core_for(model, i);
        if (vendor) {
            vendor->rewire(&processors[i].pmu);
        }
    }
    return 0;
}

static void start(void) {
    static const SaveVMHandlers snapshot = {.save_state = save, .load_state = load};
    const char* choice = getenv("SEPIA_PMU") ? getenv("SEPIA_PMU") : "none";
    model = g_strndup(choice, strcspn(choice, "+"));
    const struct core* core = core_for(model, 0);
    if (!core || !options_set(choice + strlen(model))) {
        error_report("SEPIA_PMU names an unknown PMU model or option: %s", choice);
        exit(1);
    }
    if (core->vendor != VENDOR_NONE) {
        vendor = core->vendor == VENDOR_INTEL ? &intel_operations : &amd_operations;
    }
    add_profile(NULL);
    qemu_register_reset(reset, NULL);
    register_savevm_live("sepia-pmu", 0, 1, &snapshot, NULL);
}
type_init(start);

static void interrupt(CPUState* cpu, struct pmu* pmu) {
    if (vendor->on_interrupt) {
        vendor->on_interrupt(pmu);
    }
    pmu->branches.freeze_is_due = branches_are_enabled(pmu);
    qemu_mutex_lock_iothread();
    uint32_t* entry = &APIC_COMMON(X86_CPU(cpu)->apic_state)->lvt[APIC_LVT_PERFORM];
    if (!(*entry & APIC_LVT_MASKED) && (*entry >> 8 & 7) == APIC_DM_NMI) {
        *entry |= vendor->interrupt_masks_lvt || option_is_on(OPTION_MASKS_LVT) ? APIC_LVT_MASKED : 0;
        qatomic_inc(&tallies[TEST_MACHINE_INTERRUPTS]);
        /* Under -icount, QEMU lets only an I/O instruction raise an interrupt. */
        const uint32_t could_do_io = cpu->can_do_io;
        cpu->can_do_io = 1;
        cpu_interrupt(cpu, CPU_INTERRUPT_NMI);
        cpu->can_do_io = could_do_io;
    }
    qemu_mutex_unlock_iothread();
}

static void deliver(CPUState* cpu, enum ring ring, int instructions, unsigned overflows) {
    struct processor* processor = &processors[cpu->cpu_index];
    if (overflows) {
        qatomic_add(&tallies[TEST_MACHINE_OVERFLOWS], overflows);
    }
    if (processor->pmu.errata) {
        qatomic_add(&tallies[TEST_MACHINE_ERRATA], processor->pmu.errata);
        processor->pmu.errata = 0;
    }
    if (delivery_advance(&processor->delivery, instructions, overflows,
                         processor->pmu.wiring[ring].samples)) {
        interrupt(cpu, &processor->pmu);
    }
}

/* Puts the stretch's instructions on the counters, and ends it. */
static void settle(CPUState* cpu) {
    struct processor* processor = &processors[cpu->cpu_index];
    struct stretch* stretch = &processor->stretch;
    const enum ring ring = stretch->profile == in_kernel ? RING_KERNEL : RING_USER;
    const int instructions = stretch->length - stretch->left - processor->counted_ahead[ring];
    processor->instructions += stretch->length - stretch->left;
    stretch->length = stretch->left = 0;
    processor->counted_ahead[ring] = MAX(-instructions, 0);
    if (instructions > 0) {
        deliver(cpu, ring, instructions,
                pmu_count(&processor->pmu, ring, rates_of(cpu, stretch->profile), instructions));
    }
}

static __attribute__((noinline)) void end_stretch(CPUState* cpu, uint64_t profile, int instructions) {
    struct processor* processor = &processors[cpu->cpu_index];
    struct stretch* stretch = &processor->stretch;
    settle(cpu);
    const enum ring ring = current_ring(registers(cpu));
    const int length = delivery_limit(&processor->delivery,
                                      pmu_until_overflow(&processor->pmu, ring, rates_of(cpu, profile)),
                                      processor->pmu.wiring[ring].samples);
    *stretch = (struct stretch){.profile = profile, .length = length, .left = length - instructions};
    if (stretch->left <= 0) {
        settle(cpu);
    }
}

/* A block is counted as it starts, and an NMI that it causes arrives as it ends. */
void helper_pmu_block(CPUX86State* env, uint32_t instructions) {
    struct stretch* stretch = &processors[env_cpu(env)->cpu_index].stretch;
    const uint64_t profile = current_ring(env) == RING_USER ? env->segs[R_GS].base : in_kernel;
    if (likely(profile == stretch->profile && stretch->left > (int)instructions)) {
        stretch->left -= instructions;
    } else {
        end_stretch(env_cpu(env), profile, instructions);
    }
}

static void record_branch(CPUState* cpu, uint64_t from, uint64_t to, enum branch_type type) {
    struct processor* processor = &processors[cpu->cpu_index];
    const struct stretch* stretch = &processor->stretch;
    const struct branch branch = {type, from, to, processor->instructions + stretch->length - stretch->left,
                                  rates_of(cpu, stretch->profile)[SIGNAL_CYCLES]};
    branches_record(&processor->pmu, &branch);
}

void helper_pmu_branch(CPUX86State* env, target_ulong from, target_ulong to, uint32_t type) {
    static const uint64_t one_branch[SIGNAL_COUNT] = {[SIGNAL_TAKEN_BRANCHES] = 1ULL << RATE_SHIFT};
    CPUState* cpu = env_cpu(env);
    struct pmu* pmu = &processors[cpu->cpu_index].pmu;
    const enum ring ring = current_ring(env);
    record_branch(cpu, from, to, type);
    if (type != BRANCH_FAR && pmu->wiring[ring].counts_branches) {
        const unsigned overflows = pmu_count(pmu, ring, one_branch, 1);
        if (overflows) {
            settle(cpu);
            deliver(cpu, ring, 0, overflows);
        }
    }
    branches_freeze_if_due(pmu);
}

void pmu_hook_interrupt(CPUState* cpu, uint64_t from, int vector) {
    struct pmu* pmu = &processors[cpu->cpu_index].pmu;
    if (registers(cpu)->hflags & HF_REPORTS_BRANCHES) {
        branches_freeze_if_due(pmu);
        if (vector == DEBUG_VECTOR) {
            branches_disable(pmu);
        }
        record_branch(cpu, from, registers(cpu)->eip, BRANCH_FAR);
    }
}

/* Taking them off the counters could undo an overflow, so later blocks count for less instead. */
void pmu_hook_abandon(CPUState* cpu, int instructions) {
    processors[cpu->cpu_index].counted_ahead[current_ring(registers(cpu))] += MAX(instructions, 0);
}

void pmu_hook_lvt_written(CPUState* cpu, uint32_t entry) {
    struct processor* processor = &processors[cpu->cpu_index];
    if (option_is_on(OPTION_REPEATS_ON_UNMASK) && !(entry & APIC_LVT_MASKED) &&
        pmu_has_overflowed(&processor->pmu)) {
        delivery_repeat(&processor->delivery);
        /* Settling takes the lock, so leave that to the next block. */
        processor->stretch.length -= processor->stretch.left;
        processor->stretch.left = 0;
    }
}

static struct cpuid answer_request(CPUState* cpu, uint32_t request) {
    uint64_t answer = 0;
    if (request < ARRAY_SIZE(tallies)) {
        answer = qatomic_read(&tallies[request]);
    } else if (request == TEST_MACHINE_DEFINE_PROFILE) {
        answer = define_profile(cpu, registers(cpu)->regs[R_EDX]);
    } else if (request == TEST_MACHINE_SPEND_ENERGY) {
        answer = rapl_spend(cpu->cpu_index, registers(cpu)->regs[R_EDX]);
    } else if (request == TEST_MACHINE_SET_OPTIONS) {
        answer = set_options(cpu, registers(cpu)->regs[R_EDX]);
    }
    return (struct cpuid){.eax = answer, .ebx = TEST_MACHINE_SIGNATURE, .edx = answer >> 32};
}

void pmu_hook_cpuid(CPUState* cpu, uint32_t* eax, uint32_t* ebx, uint32_t* ecx, uint32_t* edx) {
    const uint32_t leaf = registers(cpu)->regs[R_EAX];
    const uint32_t subleaf = registers(cpu)->regs[R_ECX];
    struct cpuid answer = {*eax, *ebx, *ecx, *edx};
    if (leaf == TEST_MACHINE_LEAF) {
        answer = answer_request(cpu, subleaf);
    } else if (vendor) {
        vendor->cpuid(processors[cpu->cpu_index].pmu.core, leaf, subleaf, &answer);
    }
    *eax = answer.eax;
    *ebx = answer.ebx;
    *ecx = answer.ecx;
    *edx = answer.edx | rapl_features(processors[cpu->cpu_index].pmu.core, leaf);
}

/* The other vendor's registers fault too. DEBUGCTL is the exception: every x86-64 CPU has it. */
static bool is_pmu_register(uint32_t msr) {
    if (msr == MSR_DEBUGCTL) {
        return vendor;
    }
    return intel_operations.claims(msr) || amd_operations.claims(msr) || branches_claim(msr);
}

static struct pmu* settled_pmu(CPUState* cpu) {
    struct pmu* pmu = &processors[cpu->cpu_index].pmu;
    settle(cpu);
    branches_freeze_if_due(pmu);
    return pmu;
}

static bool read_register(struct pmu* pmu, uint32_t msr, uint64_t* value) {
    return branches_claim(msr) ? branches_read(pmu, msr, value) : vendor->read(pmu, msr, value);
}

static bool write_register(struct pmu* pmu, uint32_t msr, uint64_t value) {
    return branches_claim(msr) ? branches_write(pmu, msr, value) : vendor->write(pmu, msr, value);
}

static void finish_access(CPUState* cpu, bool accepted, uintptr_t host_pc) {
    qatomic_inc(&tallies[TEST_MACHINE_ACCESSES]);
    if (!accepted) {
        qatomic_inc(&tallies[TEST_MACHINE_FAULTS]);
        raise_exception_err_ra(registers(cpu), EXCP0D_GPF, 0, host_pc);
    }
}

static void set_edx_eax(CPUX86State* env, uint64_t value) {
    env->regs[R_EAX] = (uint32_t)value;
    env->regs[R_EDX] = value >> 32;
}

bool pmu_hook_rdmsr(CPUState* cpu, uintptr_t host_pc) {
    CPUX86State* env = registers(cpu);
    const uint32_t msr = env->regs[R_ECX];
    uint64_t value = 0;
    if (msr == MSR_IA32_MISC_ENABLE && vendor == &intel_operations) {
        /* Performance monitoring is available; the branch trace store and PEBS are not. */
        value = env->msr_ia32_misc_enable | 1 << 7 | 1 << 11 | 1 << 12;
    } else if (is_pmu_register(msr)) {
        finish_access(cpu, vendor && read_register(settled_pmu(cpu), msr, &value), host_pc);
        value = option_is_on(OPTION_IGNORES_WRITES) ? 0 : value;
    } else if (!rapl_read(processors[cpu->cpu_index].pmu.core, env->cpuid_version, cpu->cpu_index, msr,
                          &value)) {
        return false;
    }
    set_edx_eax(env, value);
    return true;
}

bool pmu_hook_wrmsr(CPUState* cpu, uintptr_t host_pc) {
    CPUX86State* env = registers(cpu);
    const uint32_t msr = env->regs[R_ECX];
    if (!is_pmu_register(msr)) {
        return false;
    }
    struct pmu* pmu = settled_pmu(cpu);
    const uint64_t value = env->regs[R_EDX] << 32 | (uint32_t)env->regs[R_EAX];
    finish_access(cpu, vendor && (option_is_on(OPTION_IGNORES_WRITES) || write_register(pmu, msr, value)),
                  host_pc);
    vendor->rewire(pmu);
    /* WRMSR ends its block, and QEMU looks the next one up by these flags. */
    const bool reports = branches_are_enabled(pmu) || pmu->wiring[RING_KERNEL].counts_branches ||
                         pmu->wiring[RING_USER].counts_branches;
    env->hflags = (env->hflags & ~HF_REPORTS_BRANCHES) | (reports ? HF_REPORTS_BRANCHES : 0);
    return true;
}

void pmu_hook_rdpmc(CPUState* cpu, uintptr_t host_pc) {
    CPUX86State* env = registers(cpu);
    uint64_t value = 0;
    const bool has_counters = vendor && !option_is_on(OPTION_IGNORES_WRITES);
    finish_access(cpu, has_counters && vendor->rdpmc(settled_pmu(cpu), env->regs[R_ECX], &value), host_pc);
    set_edx_eax(env, value);
}

void pmu_hook_breakpoint(CPUState* cpu) {
    CPUX86State* env = registers(cpu);
    if (cpu_ldub_code(env, env->segs[R_CS].base + env->eip) != 0xcc) {
        tb_flush(cpu);
        cpu_loop_exit(cpu);
    }
}
