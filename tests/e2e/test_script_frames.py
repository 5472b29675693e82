"""A script's frames are ordinary frames to every reader. The timer backend gives them on any machine."""

import gzip
import json

import pytest

from pythons import PROGRAMS, PYTHONS, SYSTEM, ask, interpreter

LOOP = "_PyEval_EvalFrameDefault"
TIMER = ["--backend", "timer"]
SHARES = [SYSTEM, PROGRAMS / "shares.py", 0.4]


@pytest.fixture(scope="module")
def profiled(lasting):
    return lasting.collect(*SHARES, options=TIMER, result="script-frames")


@pytest.mark.parametrize("command, kind", [
    *(("report", kind) for kind in ("summary", "hotspots", "callstacks", "top-down", "bottom-up")),
    *(("export", kind) for kind in ("folded", "svg", "pprof", "callgrind", "trace", "sql"))])
def test_each_reader_shows_the_frames_that_were_asked_for(profiled, command, kind):
    def text(*options):
        whole = ["--format", "json"] if command == "report" else []
        data = profiled.write(command, kind, *options, *whole).read_bytes()
        return (gzip.decompress(data) if kind == "pprof" else data).decode(errors="replace")

    assert "sixty" in text()
    script, native = text("--frames", "script"), text("--frames", "native")
    assert "sixty" in script and "sixty" not in native and LOOP in native
    assert LOOP not in script or kind == "sql"  # Whose tables are of the whole result.


def test_the_page_has_a_scripts_lines(profiled, browser):
    browser.open(profiled.write("report", "html", "--frames", "script", "--filter", "function=sixty"), "view=code")
    assert "for _ in range(6 * rounds):" in browser.text()


def test_every_view_has_all_the_time_and_the_sql_views_are_mixed(profiled):
    totals = {profiled.report("hotspots", "--frames", view)["total_seconds"] for view in ("mixed", "script", "native")}
    assert len(totals) == 1
    assert profiled.query("SELECT module, total_weight / 1e9 FROM hotspots WHERE function = 'sixty'") == [
        ("shares.py", pytest.approx(profiled.seconds_by_function("total")["sixty"]))]


def test_a_filter_that_names_the_replaced_frame_still_matches(profiled):
    native = profiled.stacks("--weight", "samples", "--frames", "native")
    assert profiled.stacks("--weight", "samples", "--filter", f"stack={LOOP}").total() == native.through(LOOP).total()
    in_loop = profiled.stacks("--weight", "samples", "--filter", f"function={LOOP}")
    assert in_loop.total() == sum(count for stack, count in native.items() if stack.endswith(LOOP))
    assert in_loop.through("sixty").total() > 0


def test_assembly_is_of_the_native_code(profiled):
    assert profiled.report("asm", "--function", LOOP)["rows"]


def test_only_machine_code_is_said_to_skid(profiled):
    for kind, function in (("source", "sixty"), ("asm", LOOP)):
        text = profiled.sepia.run("report", kind, "-r", profiled.path, "--function", function).stdout
        assert ("skid" in text) == (kind == "asm")


@pytest.mark.parametrize("region, others", [("thirty", set()), (LOOP, {"sixty"})])
def test_a_region_names_a_scripts_function_or_the_frame_that_it_replaces(sepia, region, others):
    result = sepia.collect(*SHARES, options=[*TIMER, "--region", region])
    assert {"sixty"} & set(result.seconds_by_function()) == others
    assert others or result.stacks().through("thirty").total() == result.stacks().total() > 0


def test_diff_compares_native_frames_where_one_side_has_no_others(lasting, profiled):
    native = lasting.collect(*SHARES, options=[*TIMER, "--runtimes", "off"], result="native-frames")

    def names(other):
        printed = lasting.run("diff", profiled.path, other.path, "--format", "json", "--limit", 0, status=None).stdout
        return {row["function"] for row in json.loads(printed)["rows"]}

    assert "sixty" in names(profiled)
    assert LOOP in names(native) and "sixty" not in names(native)
    assert "no script frames" in lasting.run("diff", profiled.path, native.path, "--frames", "script", status=2).stderr


@pytest.mark.parametrize("name", PYTHONS)
def test_waiting_for_the_gil_is_told_from_other_locks(sepia, name):
    python = interpreter(name)
    result = sepia.collect(python, PROGRAMS / "gil.py", analysis="threading")
    waits = result.report("threading", "--filter", "stack=compete")["waits"]
    kinds = {(row["kind"], row["lock"] == "GIL") for row in waits}
    assert (("GIL", True) in kinds) == (ask(python, "sysconfig.get_config_var('Py_GIL_DISABLED')") != "1")
    assert result.report("threading", "--filter", "stack=await_lock")["kinds"][0]["kind"] == "lock or condition"
