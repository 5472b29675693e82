"""What CMake says about dependencies, and what it leaves to a packager."""

import json
import re
import subprocess

from sepia_cli import ROOT


def configure(directory, *options):
    return subprocess.run(["cmake", "-S", ROOT, "-B", directory / "build", "-G", "Ninja", *options],
                          capture_output=True, text=True)


def named_as_missing(process):
    assert process.returncode != 0
    return re.findall(r"^ +(.+) \(Debian: (\S+), Fedora: \S+-devel\)$", process.stderr, re.MULTILINE)


def test_every_missing_dependency_is_named_at_once_with_its_packages(directory):
    nowhere = [f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY", "PACKAGE")]
    missing = named_as_missing(configure(directory, f"-DCMAKE_FIND_ROOT_PATH={directory}/nowhere", *nowhere))
    listed = {name for name in (ROOT / "scripts/packages/build.txt").read_text().split() if name.endswith("-dev")}
    assert {package for _, package in missing} == listed - {"dpkg-dev", "libboost-dev", "libbpf-dev"}


def test_another_major_version_of_zydis_is_refused(directory):
    (directory / "include/Zydis").mkdir(parents=True)
    (directory / "include/Zydis/Zydis.h").write_text("#define ZYDIS_VERSION (ZyanU64)0x0003000200010000\n")
    missing = named_as_missing(configure(directory, f"-DCMAKE_PREFIX_PATH={directory}"))
    assert missing == [(f"zydis 4; {directory}/include has version 3", "libzydis-dev")]


def test_without_clang_the_bpf_backend_is_left_out_by_name(directory):
    process = configure(directory, "-DSEPIA_CLANG=OFF")
    assert process.returncode == 0 and "The BPF backend is left out, for want of clang" in process.stderr
    entry, = (entry for entry in json.loads((directory / "build/compile_commands.json").read_text())
              if entry["file"].endswith("bpf/library.cpp"))
    subprocess.run(f"{entry['command']} -O0 -Werror", shell=True, cwd=entry["directory"], check=True)
    assert b"this Sepia was built without clang" in next(directory.rglob("library.cpp.o")).read_bytes()


def test_a_packager_gets_neither_werror_nor_static_boost(directory):
    assert configure(directory).returncode == 0
    commands = [entry["command"] for entry in json.loads((directory / "build/compile_commands.json").read_text())]
    assert commands and not [command for command in commands if "-Werror" in command]
    assert "libboost_program_options.so" in (directory / "build/build.ninja").read_text()
