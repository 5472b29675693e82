"""Runs shell scripts in the test machine, with one boot for all the tests that ask for the same machine.

    @in_guest("uname -r", on=[Machine(kernel="6.1"), Machine(kernel="6.12")])
    def test_boots_the_kernel_asked_for(guest, machine):
        assert guest.output.startswith(machine.kernel)

conftest.py supplies the `guest` fixture. docs/test-machine.md has the rules for scripts.
"""

import functools
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
VM = ROOT / "scripts" / "vm"
BOOT_SECONDS = 300
GRACE_SECONDS = 20  # for the guest to end a slow script itself, which keeps its kernel log
# For a script whose samples are slow to take. Linux would lower the highest rate, for every later script too.
UNTHROTTLED = """
sysctl -q kernel.perf_cpu_time_max_percent=0
trap 'sysctl -q kernel.perf_cpu_time_max_percent=25' EXIT
"""


@dataclass(frozen=True)
class Machine:
    """The options of scripts/vm. Each distinct value costs a boot."""

    kernel: str = "6.1"
    pmu: str = "intel"
    cpus: int = 2
    icount: bool = False
    append: str = ""

    def __str__(self) -> str:
        words = [self.kernel, self.pmu, f"{self.cpus}cpu", "icount" * self.icount, self.append]
        return "-".join(word for word in words if word)

    def options(self) -> list[str]:
        return ["--kernel", self.kernel, "--pmu", self.pmu, "--cpus", str(self.cpus),
                "--append", self.append] + ["--icount"] * self.icount


VERSION_6 = Machine("6.12", "intel-lunarlake", icount=True)

# A test on any other machine runs only with SEPIA_SLOW_TESTS=1.
EVERYDAY_MACHINES = {
    Machine("6.1", "intel"), Machine("6.1", "intel", cpus=1, icount=True),
    Machine("6.12", "amd"), Machine("6.12", "amd", cpus=1, icount=True),
    Machine("6.12", "intel-hybrid", icount=True), VERSION_6,
    Machine("5.10", "intel"), Machine("newest", "amd"),
    Machine(pmu="none"),
    Machine(cpus=1, append="mitigations=off"),
}


@dataclass(frozen=True)
class Case:
    script: str
    timeout: int


@dataclass(frozen=True)
class Outcome:
    status: int
    stdout: str
    stderr: str
    kernel_log: str  # what the kernel logged during this case, as `dmesg --decode` prints it
    boot_log: str
    files: Path  # the script's $CASE_FILES

    @property
    def output(self) -> str:
        """The stdout of a script that must have succeeded."""
        assert self.status == 0, f"the guest's script ended with status {self.status}"
        return self.stdout

    @property
    def kernel_complaints(self) -> list[str]:
        """Lines that tell of a bug: warnings with a trace, oopses, stray NMIs, bad MSR accesses, stalls."""
        signs = ("WARNING:", "BUG:", "Oops", "Call Trace:", "general protection", "unchecked MSR access",
                 "NMI received for unknown reason", "LOCKUP", "detected stall", "blocked for more than")
        return [line for line in self.kernel_log.splitlines() if any(sign in line for sign in signs)]


def in_guest(script, on=Machine(), timeout=300):
    """Marks a test as the judge of a bash script, on one machine or on each of several.

    The script is text, or a function that returns it. That function runs on the host before the boot, so it
    can build things, and takes by name any of the test's parameters (`machine` too) and session fixtures.
    """
    machines = [on] if isinstance(on, Machine) else list(on)

    def mark(test):
        test = pytest.mark.parametrize("machine", machines, ids=str)(test)
        return pytest.mark.guest(script=script, timeout=timeout)(test)

    return mark


@functools.cache
def kernel_headers(kernel: str) -> Path:
    """The headers of "6.1", "6.12-rt", "newest-cloud" and so on, for building on the host."""
    command = [VM, "--print-headers", *kernel.split("-")]
    return Path(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip())


def read(path: Path) -> str:
    return path.read_text(errors="replace") if path.exists() else ""


class Boots:
    """Runs one machine's cases in order. After a case that crashes or hangs it, the rest get a new boot."""

    def __init__(self, machine: Machine, cases: list[Case], directory: Path):
        self.machine = machine
        self.directory = directory
        self.console = directory / "console"
        self.places = {case: directory / f"{number:04}" for number, case in enumerate(cases)}
        self.results: dict[Case, Outcome | str] = {}  # text says why there is no outcome
        self.lock = threading.Lock()
        self.process: subprocess.Popen | None = None
        self.stopped = False

    def run(self) -> dict[Case, Outcome | str]:
        for case, place in self.places.items():
            place.mkdir()
            (place / "files").mkdir()
            (place / "files").chmod(0o777)
            (place / "script").write_text(case.script)
            (place / "timeout").write_text(f"{case.timeout}\n")
        while waiting := [case for case in self.places if case not in self.results]:
            self.gather(waiting, self.boot(waiting))
        return self.results

    def stop(self) -> None:
        with self.lock:
            self.stopped = True
            if self.process:
                self.process.terminate()

    def started(self, cases: list[Case]) -> list[Case]:
        return [case for case in cases if (self.places[case] / "stdout").exists()]

    def boot(self, cases: list[Case]) -> str:
        allowances = [BOOT_SECONDS] + [case.timeout + GRACE_SECONDS for case in cases]
        self.console.write_text("")
        command = [VM, *self.machine.options(), "--timeout", str(sum(allowances)), "--console", self.console,
                   "--share", self.directory, "--", ROOT / "tests/vm/machine/run-cases", self.directory]
        with self.lock:
            if self.stopped:
                return "The tests were interrupted."
            self.process = subprocess.Popen(command + [self.places[case].name for case in cases], cwd=ROOT,
                                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        return self.watch(self.process, cases, allowances)

    def watch(self, process: subprocess.Popen, cases: list[Case], allowances: list[int]) -> str:
        """A frozen guest cannot time its own script out, so the host times the boot and each case too."""
        stage, since = 0, time.monotonic()
        while (waited := time.monotonic() - since) < allowances[stage]:
            try:
                return process.communicate(timeout=1)[0].decode(errors="replace")
            except subprocess.TimeoutExpired:
                reached = len(self.started(cases))
            # The console stays empty while scripts/vm builds or downloads the machine.
            if reached != stage or not self.console.stat().st_size:
                stage, since = reached, time.monotonic()
        process.terminate()
        messages = process.communicate()[0].decode(errors="replace")
        last_lines = "\n".join(read(self.console).splitlines()[-80:])
        return f"{messages}{last_lines}\nThe host stopped the machine after waiting {waited:.0f} s for it.\n"

    def gather(self, cases: list[Case], messages: str) -> None:
        boot_log = read(self.directory / "boot_log")
        started = self.started(cases)
        if not started:
            self.results |= dict.fromkeys(cases, f"The machine did not start.\n{messages}")
        for case in started:
            place = self.places[case]
            stdout, stderr, log, status = (read(place / n) for n in ("stdout", "stderr", "log", "status"))
            if status.strip().isdigit():
                self.results[case] = Outcome(int(status), stdout, stderr, log, boot_log, place / "files")
            else:
                why = f"The script took over {case.timeout} s" if status else "The machine stopped"
                self.results[case] = (f"{why}.\n--- stdout\n{stdout}\n--- stderr\n{stderr}\n"
                                      f"--- kernel\n{log}{messages}")
