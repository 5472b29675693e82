"""`sepia import` reads perf stat's files as they really come."""

import re
import shutil
import subprocess

import pytest
from pytest import approx

from perf_stat_files import Imported, stat_text
from sepia_cli import Result, Sepia

RAW = "cpu/event=0x9c,umask=0x1/"
COUNTS = {"task-clock": 1234500000, "cycles": 4000000000, "instructions": 6000000002, RAW: 800, "branches": None,
          "branch-misses": None}
PLAIN = f"""\
1234.50,msec,task-clock,1234500000,100.00,0.998,CPUs utilized
4000000000,,cycles,617250000,50.25,3.240,GHz
6000000002,,instructions,617250000,50.25,1.50,insn per cycle
,,,,,0.25,stalled cycles per insn
800,,{RAW},1234500000,100.00,648.036,/sec
<not counted>,,branches,0,0.00,,
<not supported>,,branch-misses,0,100.00,,
"""


def each_line(change, text=PLAIN):
    return "".join(change(line) + "\n" for line in text.splitlines())


def separated(separator, text=PLAIN):
    return text.replace(",", separator).replace(RAW.replace(",", separator), RAW)


def decimal_commas(text):
    return re.sub(r"(\d)\.(\d)", r"\1,\2", text)


def halved(prefix):
    def halve(match):
        return f"{float(match[0]) / 2:.2f}" if "." in match[0] else str(int(match[0]) // 2)
    return each_line(lambda line: prefix + re.sub(r"^[\d.]+", halve, line))


def with_column(column):
    return re.sub(r"(,\d+,\d+\.\d\d,)", rf",{column}\1", PLAIN)


INTERVALS = halved("     0.500123456,") + halved("     1.000234567,")
LAYOUTS = {
    "plain": PLAIN,
    "semicolons": separated(";"),
    "tabs": separated("\t"),
    "decimal commas": decimal_commas(separated(";")),
    "decimal commas between commas": decimal_commas(PLAIN),
    "heading and blank lines": "# started on Fri Dec 25 09:03:19 2026\n\n" + PLAIN + "\n\n",
    "the program's own output": "Results, final\nvalue,unit,event\n" + PLAIN + "done\n",
    "CRLF and BOM": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "UTF-16": separated("\t").encode("utf-16"),
    "quoted": each_line(lambda line: '"' + line.replace(";", '","') + '"', separated(";")),
    "thousands": decimal_commas(separated(";")).replace("4000000000;", "4.000.000.000;").replace("1234,50", "1.234,50"),
    "intervals": INTERVALS,
    "intervals with decimal commas": decimal_commas(INTERVALS),
    "intervals and their summary": INTERVALS + each_line(lambda line: "         summary," + line),
    "intervals and a bare summary": INTERVALS + PLAIN,
    "an idle interval": INTERVALS + "     1.500000000,<not counted>,,cycles,0,100.00,,\n",
    "CPUs": halved("CPU0,") + halved("CPU1,"),
    "CPUs in an interval": halved("1.000234567,CPU0,") + halved("1.000234567,CPU1,"),
    "cores": halved("S0-D0-C0,2,") + halved("S0-D0-C1,2,"),
    "cores with decimal commas": decimal_commas(halved("S0-D0-C0,2,") + halved("S0-D0-C1,2,")),
    "threads": halved("app-100,") + halved("app worker-101,"),
    "repeats": with_column("1.25%"),
    "repeats with decimal commas": decimal_commas(with_column("1.25%")),
    "a cgroup": with_column("system.slice"),
    "appended runs": 2 * ("# started on Fri Dec 25 09:03:19 2026\n\n" + PLAIN),
}


@pytest.fixture
def sepia(directory):
    return Sepia(directory)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_reads_alike(sepia, layout):
    imported = Imported(sepia, LAYOUTS[layout], "GenuineIntel-6-5E")
    rows = {row["event"]: row for row in imported.report("hw-events")["rows"]}
    assert {name: row["count"] for name, row in rows.items()} == COUNTS
    assert rows["cycles"]["counted_percent"] == approx(50.25)
    assert (rows["branches"]["status"], rows["branch-misses"]["status"]) == ("not counted", "not supported")
    metrics = imported.metrics()
    assert metrics["IPC"] == approx(1.5) and metrics["Branch_Miss_Rate"] is None


@pytest.mark.parametrize("cycles, instructions", [
    ("cycles:u", "instructions:u"), ("cpu/cycles/u", "cpu/instructions:u/"), ("CPU-CYCLES:uH", "r00c0:u"),
    ("cpu_clk_unhalted.thread:u", "INST_RETIRED.ANY:u")])
def test_events_are_known_under_any_spelling(sepia, cycles, instructions):
    report = Imported(sepia, stat_text({cycles: 1000, instructions: 2500}), "GenuineIntel-6-8F").report("uarch")
    assert report["code"] == "user" and report["metrics"][0]["value"] == 2.5


def test_counts_of_user_and_of_kernel_code_are_never_divided(sepia):
    imported = Imported(sepia, stat_text({"cycles:k": 1000, "instructions:u": 2500, "branches:u": 9}))
    assert imported.metrics()["IPC"] is None and "cycles:k" in imported.text("uarch")


def test_cpus_and_intervals_can_be_told_apart(sepia):
    lines = [(time, cpu, 10 * time + cpu) for time in (1, 2) for cpu in (0, 1)]
    imported = Imported(sepia, "".join(f"{time}.000000000,CPU{cpu},{count},,cycles,9,100.00,,\n"
                                       for time, cpu, count in lines))
    assert imported.counts("--time-filter", "1:2") == {"cycles": 41}
    assert imported.counts("--filter", "cpu!=0") == {"cycles": 32}
    assert imported.report("hw-events", "--group-by", "cpu")["rows"] == [{"cycles": 32, "cpu": 1},
                                                                         {"cycles": 30, "cpu": 0}]
    refusal = sepia.run("report", "hw-events", "--group-by", "function", status=125).stderr
    assert "only totals" in refusal


@pytest.mark.parametrize("content, words", [
    ("5,,cycles,9,100.00,,\n1,234,,instructions,9,100.00,,\n", "line 2: '1,234' may be"),
    ("\n1.234;msec;task-clock;9;100.00;;\n", "line 2: '1.234' may have a decimal mark"),
    ("5,,cycles,9,100.00,,\n12x,,instructions,9,100.00,,\n", "line 2: '12x' is not a count"),
    ("5,,cycles,9,100.00,,\n-7,,instructions,9,100.00,,\n", "line 2: '-7' is not a count"),
    ("5,,cycles,9,100.00,,\n123,\n", "line 2: it has no count"),
    ("5,,cycles,9,250.00,,\n", "line 1: '250.00' should be the share"),
    ("99999999999999999999999,,cycles,9,100.00,,\n", "larger than any counter"),
    (" Performance counter stats for 'true':\n\n  1,234  cycles\n", "perf stat -x,"),
    ("\x7fELF\0\0", "binary file"),
    ("", "holds no counts")])
def test_a_file_that_cannot_be_read_for_sure_is_refused_with_its_line(sepia, content, words):
    (sepia.directory / "bad.csv").write_text(content)
    assert words in sepia.run("import", "bad.csv", "-r", "result", status=125).stderr
    assert not (sepia.directory / "result").exists()


@pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")
@pytest.mark.parametrize("options", [[], ["-r", "2"], ["-I", "20"]], ids=str)
def test_perfs_own_output_is_read(sepia, options):
    command = ["perf", "stat", "-x;", "-o", "real.csv", "-e", "page-faults:u,task-clock:u", *options, "sleep", "0.05"]
    if subprocess.run(command, cwd=sepia.directory, timeout=60).returncode != 0:
        pytest.skip("perf stat does not work here")
    text = (sepia.directory / "real.csv").read_text()
    faults = sum(map(int, re.findall(r"(\d+);;page-faults", text)))
    assert faults > 0 and Imported(sepia, text).counts()["page-faults:u"] == faults


def zen_pairs(*orders):
    """Retiring 30, Frontend_Bound 20 and Backend_Bound 40, each beside its own cycles, all with equal times."""
    counts = (("ex_ret_ops", 1800, 1000), ("de_no_dispatch_per_slot.no_ops_from_frontend", 2400, 2000),
              ("de_no_dispatch_per_slot.backend_stalls", 9600, 4000))
    return [line for (event, count, cycles), order in zip(counts, orders)
            for line in [f"{count},,{event}", f"{cycles},,ls_not_halted_cyc"][::order]]


def imported_report(directory, lines, model, kind):
    (directory / "counts.csv").write_text("".join(f"{line}\n" for line in lines))
    sepia = Sepia(directory)
    sepia.run("import", "counts.csv", "--cpu-model", model, "-r", "counts")
    return Result(sepia, "counts").report(kind)


@pytest.mark.parametrize("lines", [zen_pairs(1, 1, 1) + ["5000,,instructions"], zen_pairs(-1, 1, 1)])
def test_groups_with_equal_times_keep_their_own_cycles(directory, lines):
    report = imported_report(directory, [f"{line},250,25.00,," for line in lines], "AuthenticAMD-25-11", "uarch")
    values = {row["metric"]: row["value"] for row in report["rows"]}
    assert [values[name] for name in ("Retiring", "Frontend_Bound", "Backend_Bound")] == approx([30, 20, 40])


def test_time_on_the_other_core_type_is_not_extrapolated(directory):
    lines = ["1.0,1000,,cpu_core/cycles/,900,100.00,,", "1.0,<not counted>,,cpu_atom/cycles/,0,0.00,,",
             "2.0,<not counted>,,cpu_core/cycles/,0,0.00,,", "2.0,500,,cpu_atom/cycles/,900,100.00,,"]
    rows = imported_report(directory, lines, "GenuineIntel-6-97", "hw-events")["rows"]
    assert [row["count"] for row in rows] == [1000, 500]


def test_a_ratio_of_counts_from_different_cpus_is_uncertain(directory):
    lines = ["CPU0,1000,,cycles,900,100.00,,", "CPU1,3000,,cycles,900,100.00,,",
             "CPU0,2000,,instructions,900,100.00,,", "CPU1,<not supported>,,instructions,0,100.00,,"]
    metrics = imported_report(directory, lines, "GenuineIntel-6-55", "uarch")["metrics"]
    assert next(row for row in metrics if row["metric"] == "IPC")["uncertain"]
