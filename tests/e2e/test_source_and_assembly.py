"""`report source` and `report asm`, against addr2line and objdump."""

import os
import re
import shutil
import subprocess

import pytest

import chance
from sepia_cli import ROOT, WORKLOADS
from test_exports import loaded_sql, output_of

SOURCE = ROOT / "tests/code_workloads/annotated.cpp"


def line_of(mark):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith(f"// {mark}"))


@pytest.fixture(scope="module", params=[4, 5])
def profile(request, lasting):
    program = WORKLOADS / f"lines-dwarf{request.param}"
    return program, lasting.collect(program, 1, options=["-F", 5000], result=program.name)


@pytest.fixture
def built(sepia):
    """A profile of a program whose source and binary the test may change."""
    (sepia.directory / "src").mkdir()
    source = sepia.directory / "src/app.c"
    source.write_text(
        f'#include "{ROOT}/tests/workloads/burn.h"\nint main(void) {{\n    FOR_CPU_SECONDS(0.2) SPIN(999999);\n}}\n')
    subprocess.run(["gcc", "-O2", "-g", "-o", sepia.directory / "app", source], check=True)
    return source, sepia.collect("./app")


def test_every_sampled_address_has_addr2lines_chain_of_lines(profile):
    program, result = profile
    ours = {}
    for address, stack, path, line in loaded_sql(result).execute(
            "SELECT address, stack, k.file, k.line FROM (SELECT DISTINCT address, stack FROM samples WHERE stack IN "
            "(SELECT stack FROM named_samples WHERE module = ?)) JOIN stack_frames k USING (stack) "
            "ORDER BY address, stack, depth", [program.name]):
        ours.setdefault((address, stack), []).append((os.path.basename(path or "??"), line or 0))
    addresses = sorted({address for address, _ in ours})
    blocks = re.split(r"^0x\w+\n", output_of("addr2line", "-a", "-i", "-e", program, *map(hex, addresses)),
                      flags=re.MULTILINE)
    theirs = {
        address:
        [(os.path.basename(path), int(line or 0)) for path, line in re.findall(r"^(.*):(\d*)", block, re.MULTILINE)]
        for address, block in zip(addresses, blocks[1:])}
    assert len(addresses) > 80 and max(map(len, theirs.values())) >= 5
    assert [(hex(address), chain[:len(theirs[address])], theirs[address]) for (address, _), chain in ours.items()
            if chain[:len(theirs[address])] != theirs[address]] == []


def test_lines_and_loops_have_their_known_shares(profile):
    source, assembly = (profile[1].report(kind, "--function", "two_loops") for kind in ("source", "asm"))
    lines = {row["source_line"]: row["samples"] for row in source["rows"]}
    heavy, light = lines[line_of("HEAVY")], lines[line_of("LIGHT")]
    assert heavy / (heavy + light) == chance.share(0.75, heavy + light)
    assert {row["source_line"]: row["samples"] for row in assembly["loops"]} == pytest.approx(
        {line_of("HEAVY"): heavy, line_of("LIGHT"): light}, abs=5)
    assert any("skid" in warning for warning in source["warnings"])


def test_instructions_are_objdumps(profile):
    program, result = profile
    ours = [int(row["address"], 16) for row in result.report("asm", "--function", "use_containers")["rows"]]
    listing = output_of("objdump", "-d", "--no-show-raw-insn", program)
    theirs = [
        int(address, 16)
        for body in re.findall(r"^\w+ <_ZN\w*14use_containersERj>:\n(.*?)\n\n", listing, re.MULTILINE | re.DOTALL)
        for address in re.findall(r"^ +(\w+):", body, re.MULTILINE)]
    assert len(ours) > 100 and ours == theirs[:len(ours)] and len(theirs) - len(ours) < 4  # objdump adds the padding.


def test_an_inlined_function_has_its_own_line_and_its_host_the_call(profile):
    result = profile[1]
    inlined = max(result.report("source", "--function", "inlined_spin")["rows"], key=lambda row: row["samples"])
    call = next(row for row in result.report("source", "--function", "host")["rows"]
                if row["source_line"] == line_of("CALL"))
    assert inlined["source_line"] == line_of("INLINED") and call["total_seconds"] == pytest.approx(
        inlined["total_seconds"], abs=3 / 5000)  # A sample or two may fall before or after the loop.


def test_assembly_needs_no_binary(sepia, built):
    (sepia.directory / "app").unlink()
    assert "imul" in sepia.run("report", "asm").stdout


def test_moved_sources_are_found_and_embedded_only_on_request(sepia, built):
    source, result = built
    assert b"999999" not in (result.path / "result.db").read_bytes()
    moved = shutil.move(source.parent, sepia.directory / "elsewhere")
    assert "999999" not in sepia.run("report", "source").stdout
    for options in (["--search-dir", moved], ["--path-prefix", f"{source.parent}={moved}"]):
        assert "SPIN(999999)" in sepia.run("report", "source", *options).stdout
    sepia.run("finalize", "--embed-sources", "--search-dir", moved)
    shutil.rmtree(moved)
    assert "SPIN(999999)" in sepia.run("report", "source").stdout


def test_a_source_that_changed_after_the_build_gets_a_warning(built):
    source, result = built
    assert not any("changed" in warning for warning in result.report("source")["warnings"])
    source.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n"))
    os.utime(source, (source.stat().st_mtime + 60,) * 2)
    report = result.report("source")
    assert any("changed" in warning for warning in report["warnings"])
    assert max(report["rows"], key=lambda row: row["samples"])["text"] == "    FOR_CPU_SECONDS(0.2) SPIN(999999);"
