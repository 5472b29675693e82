"""What is loaded into a target asks little of it: an old glibc, and a small share of its lockable memory."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import sepia_cli
from sepia_cli import BIN, ROOT, TIMEOUT, Sepia

OLDEST_GLIBC = (2, 17)
LIBRARIES = BIN.parent / "lib" / "sepia"
OLD_GLIBC = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sepia" / "glibc-2.17"

LOCKS_ITS_MEMORY = """
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include "sepia.h"

void* work(void* name) {
    sepia_task_begin(name);
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (volatile int turn = 0; turn < 100000; ++turn) {}
    sepia_task_end();
    return NULL;
}

int main(void) {
    work("before");
    if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0) return perror("mlockall"), 1;
    pthread_attr_t small;
    pthread_t thread;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    return pthread_create(&thread, &small, work, "after") || pthread_join(thread, NULL);
}
"""


@pytest.fixture(autouse=True)
def timer_backend(monkeypatch):
    monkeypatch.setattr(sepia_cli, "BACKEND", "timer")


@pytest.fixture(scope="session")
def old_glibc():
    root = OLD_GLIBC / "x86_64-conda-linux-gnu" / "sysroot"
    if not root.exists():
        if not shutil.which("micromamba"):
            pytest.skip("there is no micromamba to install glibc 2.17")
        subprocess.run(["micromamba", "create", "-y", "-q", "-p", OLD_GLIBC, "--override-channels", "-c", "conda-forge",
                        "--no-deps", "sysroot_linux-64=2.17", "kernel-headers_linux-64=3.10"],
                       timeout=TIMEOUT, check=True)
    return root


def sampled_tasks(result):
    return {row["task"] for row in result.report("hotspots", "--group-by", "task")["rows"]}


def readelf(option, library):
    return subprocess.run(["readelf", "--wide", option, library], capture_output=True, text=True, check=True).stdout


def test_every_library_for_targets_needs_glibc_2_17_at_most():
    libraries = list(LIBRARIES.glob("libsepia-*.so"))
    assert {"libsepia-agent.so", "libsepia-heap.so", "libsepia-itt.so"} <= {library.name for library in libraries}
    for library in libraries:
        versions = re.findall(r"Name: (\S+) +Flags", readelf("--version-info", library))
        assert "GLIBC_2.2.5" in versions, library
        for version in versions:  # One such as GLIBC_ABI_DT_RELR has no number, and is new.
            number = re.fullmatch(r"GLIBC_(\d+)\.(\d+)[.\d]*", version)
            assert number and (int(number[1]), int(number[2])) <= OLDEST_GLIBC, f"{library} needs {version}"
        needed = set(re.findall(r"\(NEEDED\).*\[(.+)\]", readelf("--dynamic", library)))
        assert {name for name in needed if not name.startswith("ld-")} <= {"libc.so.6", "libdl.so.2", "libpthread.so.0"}


@pytest.fixture
def build(directory, old_glibc):
    def with_old_glibc(source, *flags):
        own_headers = subprocess.check_output(["cc", "-print-file-name=include"], text=True).strip()
        subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-I", ROOT, f"--sysroot={old_glibc}", "-nostdinc",
                        "-isystem", own_headers, "-isystem", old_glibc / "usr/include", f"-B{old_glibc}/usr/lib64",
                        f"-L{old_glibc}/lib64", f"-Wl,--dynamic-linker={old_glibc}/lib64/ld-2.17.so",
                        f"-Wl,--disable-new-dtags,-rpath,{old_glibc}/lib64", source, *flags,
                        "-o", directory / source.stem], check=True)

    return with_old_glibc


def test_a_built_in_malloc_can_serve_the_dlsym_of_glibc_2_17(directory, build):
    build(ROOT / "tests/heap_workloads/own_allocator.c", "-fno-builtin", "-Wl,--no-as-needed", "-pthread")
    report = Sepia(directory).collect("./own_allocator", analysis="memory-consumption").report("heap")
    assert report["mapped_live_bytes"] == 16 << 20  # dlsym took the first of three pieces.
    assert any("a malloc of its own" in warning for warning in report["warnings"])


def test_glibc_2_17_gives_openmp_the_locks_that_the_program_was_linked_with(directory, build):
    """This machine's libgomp needs a newer glibc, so a small one stands in, with the same two versions of a lock."""
    (directory / "gomp.c").write_text("""
        void GOMP_critical_end(void) {}
        void old_lock(int* lock) { *lock = 25; }
        void new_lock(int* lock) { *lock = 30; }
        __asm__(".symver old_lock, omp_set_nest_lock@OMP_1.0; .symver new_lock, omp_set_nest_lock@@OMP_3.0");""")
    (directory / "versions").write_text("OMP_1.0 {}; OMP_3.0 {}; GOMP_1.0 { GOMP_critical_end; };")
    build(directory / "gomp.c", "-shared", "-fPIC", f"-Wl,--version-script={directory}/versions")
    (directory / "locks.c").write_text(
        "void omp_set_nest_lock(int*);\nint main(void) { int lock = 0; omp_set_nest_lock(&lock); return lock; }")
    build(directory / "locks.c", directory / "gomp")
    Sepia(directory).collect("./locks", analysis="threading", status=30)


def test_targets_with_glibc_2_17_are_sampled_and_annotated(directory, build):
    sepia = Sepia(directory).under("env", "SEPIA_TIMER=agent")
    # The loader meets libc before libpthread and libdl where the program itself has neither.
    (directory / "plain.c").write_text("int main(void) { return 7; }")
    build(directory / "plain.c")
    sepia.collect("./plain", result="of-plain", status=7)

    # Its dlsym allocates.
    (directory / "holds.c").write_text(
        "#include <stdlib.h>\nvoid* kept;\nint main(void) { kept = malloc(12345); return 0; }")
    build(directory / "holds.c")
    held = sepia.collect("./holds", analysis="memory-consumption", options=["--sample-bytes", 1], result="of-holds")
    assert [row["live_bytes"] for row in held.report("heap")["rows"] if row["function"] == "main"] == [12345]

    build(ROOT / "tests/region_workloads/annotated.c", "-pthread", "-Wl,--no-as-needed", "-ldl")
    assert sampled_tasks(sepia.collect("./annotated", "tasks")) >= {"outer", "inner", "side"}


def test_a_target_with_both_libraries_can_lock_its_memory_within_8_mib(directory):
    limit = ["prlimit", f"--memlock={8 << 20}"]
    if subprocess.run([*limit, "true"], capture_output=True).returncode != 0:
        pytest.skip("the hard limit on locked memory is below 8 MiB")
    subprocess.run(["cc", "-xc", "-pthread", "-I", ROOT / "runtime", "-", "-o", directory / "program"],
                   input=LOCKS_ITS_MEMORY, text=True, check=True)
    result = Sepia(directory).as_ordinary_user().under(*limit, "env", "SEPIA_TIMER=agent").collect("./program")
    assert sampled_tasks(result) >= {"before", "after"}
