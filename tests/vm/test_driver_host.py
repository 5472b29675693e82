"""The driver while the kernel runs a KVM guest or shuts down. A small module plays the kernel's part."""

import functools
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest

from driver_builds import BUILD, STEADY
from guest import VM, in_guest, kernel_headers
from test_driver_collect import preamble, summaries

MACHINE = STEADY[0]
STAND_IN = r"""
#include <linux/module.h>
#include <linux/reboot.h>
#include <linux/sched.h>
#include <asm/msr.h>

static int show_fixed_control(struct notifier_block *block, unsigned long action, void *unused)
{
    pr_emerg("fixed control %llx\n", native_read_msr(MSR_CORE_PERF_FIXED_CTR_CTRL));
    return NOTIFY_OK;
}

static struct notifier_block first = { show_fixed_control, .priority = 1 };
static struct notifier_block last = { show_fixed_control, .priority = -1 };

/* 20 million instructions, marked as KVM marks a guest's. */
static int __init start(void)
{
    long rounds = 1000000;

    current->flags |= PF_VCPU;
    asm volatile("1: .rept 18; nop; .endr; dec %0; jnz 1b" : "+r"(rounds) : : "cc", "memory");
    current->flags &= ~PF_VCPU;
    return register_reboot_notifier(&first) ?: register_reboot_notifier(&last);
}

static void __exit stop(void)
{
    unregister_reboot_notifier(&first);
    unregister_reboot_notifier(&last);
}

module_init(start);
module_exit(stop);
MODULE_LICENSE("GPL");
"""


@functools.cache
def stand_in() -> str:
    kept = BUILD / "tests/driver/stand_in.ko"
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "stand_in.c").write_text(STAND_IN)
        Path(scratch, "Kbuild").write_text("obj-m := stand_in.o\n")
        subprocess.run(["make", "-s", "-C", kernel_headers(MACHINE.kernel), f"M={scratch}",
                        "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules"], check=True)
        kept.write_bytes(Path(scratch, "stand_in.ko").read_bytes())
    return shlex.quote(str(kept))


@pytest.mark.slow
@in_guest(lambda machine: preamble(machine) + f"""
    load
    ./sepia collect events -q --stacks none -e instructions --period 100003 -- insmod {stand_in()}
    rmmod stand_in; summary""", on=MACHINE)
def test_samples_in_a_guest_are_left_out_and_the_summary_says_so(guest):
    summary = str(summaries(guest))
    [left_out] = re.findall(r"(\d+) sample\(s\) fell in a KVM guest", summary)
    assert 198 <= int(left_out) <= 204  # The timer's interrupts add a little.
    assert "counts include the guest's work" in summary.replace("\\", "")


@pytest.mark.slow
def test_the_counters_stop_when_the_machine_goes_down(tmp_path):
    """Power-off and kexec call the same notifiers."""
    script = preamble(MACHINE) + f"""
        load; insmod {stand_in()}
        ./sepia collect events -q --system-wide --stacks none -e instructions --period 100003 -- \
            sh -c 'echo o >/proc/sysrq-trigger; sleep 30'"""
    console = tmp_path / "console"
    subprocess.run([VM, *MACHINE.options(), "--timeout", "120", "--console", console, "--", "bash", "-ec", script])
    assert re.findall(r"fixed control (\w+)", console.read_text()) == ["b", "0"]
