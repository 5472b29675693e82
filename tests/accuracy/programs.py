"""Programs in many languages, built as they are shipped. Each entry makes its files in a directory, and gives the
command that runs there for about so many seconds of CPU time."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORKLOADS = HERE.parent / "workloads"
ANSWER = {"sixty": 60, "thirty": 30, "ten": 10}

Maker = Callable[[Path, float], list[str]]


class Missing(Exception):
    """A program cannot be made here, and says why."""


def find(program: str) -> str:
    if not (path := shutil.which(program)):
        raise Missing(f"{program} is not installed")
    return path


def compiled(compiler: str, *flags: object, arguments: tuple[str, ...] = ()) -> Maker:
    def make(directory: Path, seconds: float) -> list[str]:
        words = [str(flag) for flag in flags]
        output = ["build", "-o", "program", *words] if compiler == "go" else [*words, "-o", "program"]
        subprocess.run([find(compiler), *output], cwd=directory, check=True,
                       env={"GOCACHE": str(directory / "cache"), "GOFLAGS": "-buildvcs=false", **os.environ})
        return [str(directory / "program"), str(seconds), *arguments]

    return make


def compiled_32_bit(source: Path, *flags: str) -> Maker:
    def make(directory: Path, seconds: float) -> list[str]:
        if not Path("/usr/lib32/crt1.o").exists():
            raise Missing("gcc-multilib is not installed")
        return compiled("gcc", "-m32", "-O2", "-D_GNU_SOURCE", "-pthread", *flags, source)(directory, seconds)

    return make


def periodic(microseconds: int) -> Maker:
    return compiled("gcc", "-O2", HERE / "periodic.c", arguments=(str(microseconds),))


def node(_: Path, seconds: float) -> list[str]:
    return [find("node"), "--perf-basic-prof", "--no-turbo-inlining", str(HERE / "shares.js"), str(seconds)]


def remove_perf_maps(directory: Path) -> None:
    """Node.js leaves one in /tmp, and a log with the same pid in its name where it ran."""
    for log in directory.glob("isolate-*-v8.log"):
        Path(f"/tmp/perf-{log.name.split('-')[-2]}.map").unlink(missing_ok=True)


KNOWN_ANSWERS: dict[str, Maker] = {
    "C": compiled("gcc", "-O2", WORKLOADS / "shares.c"),
    "C, period of 1 ms": periodic(1000),
    "C, period of 2 ms": periodic(2000),
    "C, 32-bit": compiled_32_bit(WORKLOADS / "shares.c"),
    "C++, clang LTO": compiled("clang++", "-O2", "-g", "-flto=thin", "-fuse-ld=lld", HERE / "lto_main.cpp",
                               HERE / "lto_kernels.cpp"),
    "Rust": compiled("rustc", "-O", "-Cdebuginfo=1", HERE / "shares.rs"),
    "Go": compiled("go", HERE / "shares.go"),
    "Go, stripped": compiled("go", "-ldflags=-s -w", HERE / "shares.go"),
    "Fortran, OpenMP": compiled("gfortran", "-O2", "-g", "-fopenmp", "-fno-inline", HERE / "shares.f90"),
    "Node.js": node,
}


def shares_of(stacks: Mapping[str, float]) -> list[float]:
    """The percentages of the three functions among themselves, from stacks whose frames are joined by semicolons."""
    weights = [sum(weight for stack, weight in stacks.items() if re.search(rf"(?<!call_)(?<![a-z]){name}\b", stack))
               for name in ANSWER]
    return [100 * weight / (sum(weights) or 1) for weight in weights]


def repeated(seconds: float, seconds_each: float, command: str) -> list[str]:
    return ["sh", "-c", f"for run in $(seq {max(1, round(seconds / seconds_each))}); do {command}; done >/dev/null"]


def gofmt(_: Path, seconds: float) -> list[str]:
    root = subprocess.check_output([find("go"), "env", "GOROOT"], text=True).strip()
    return repeated(seconds, 0.7, f"{find('gofmt')} -l {root}/src/net/http {root}/src/go/types/*.go")


def ripgrep(_: Path, seconds: float) -> list[str]:
    return repeated(seconds, 0.5, rf"{find('rg')} -j2 -c '\b\w+\s+\w{{9,}}\(' /usr/include/c++")


def gold(directory: Path, seconds: float) -> list[str]:
    if not Path("/usr/share/doc/binutils-x86-64-linux-gnu-dbg").exists():
        raise Missing("binutils-x86-64-linux-gnu-dbg is not installed")
    library = subprocess.check_output([find("g++"), "-print-file-name=libstdc++.a"], text=True).strip()
    return repeated(seconds, 0.1, f"{find('ld.gold')} -r --whole-archive {library} -o {directory}/linked.o")


def node_library(_: Path, seconds: float) -> list[str]:
    script = ("const util = require('util'), zlib = require('zlib');"
              f"while (process.cpuUsage().user < {seconds}e6) zlib.gzipSync(util.inspect(process, {{depth: 4}}));")
    return [find("node"), "--perf-basic-prof", "-e", script]


def loader_32_bit(_: Path, seconds: float) -> list[str]:
    if not Path("/usr/lib32/libasan.so.8").exists():
        raise Missing("gcc-multilib is not installed")
    return repeated(seconds, 0.004, "LD_TRACE_LOADED_OBJECTS=1 LD_BIND_NOW=1 LD_WARN=1 /lib/ld-linux.so.2 "
                                    "/usr/lib32/libasan.so.8")


# Other people's programs, as Debian ships them. Their shares are not known.
SHIPPED: dict[str, Maker] = {
    "gofmt (Go)": gofmt,
    "ripgrep (Rust)": ripgrep,
    "gold (C++, debug package)": gold,
    "Node.js's own library": node_library,
    "ld.so (32-bit)": loader_32_bit,
}
