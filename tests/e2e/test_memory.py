"""Data addresses from collection to report. Page faults carry one too, and need no PMU."""

import pytest

from sepia_cli import WORKLOADS, Result


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_accesses_are_given_to_their_functions_and_global_variables(sepia, linker):
    done = sepia.run("collect", "memory-access", "--backend", "perf", "-e", "page-faults:u", "--period", "1", "-r",
                     "result", "--", WORKLOADS / f"globals-{linker}")
    assert "large_table" in done.stderr
    report = Result(sepia, "result").report("memory", "--inline", "off")
    variables = {row["variable"]: row["samples"] for row in report["variables"]}
    functions = {row["function"]: row["samples"] for row in report["rows"]}
    assert (variables.pop("large_table"), variables.pop("small_table")) == (300, 100) and sum(variables.values()) < 50
    assert [functions[name] for name in ("fill_large", "fill_small", "fill_heap")] == [300, 100, 200]
    assert report["lines"][0]["source_file"].endswith("globals.c") and report["lines"][0]["samples"] == 300
    assert report["mean_latency_cycles"] is None and report["contended_lines"] == []


def test_a_result_without_accesses_says_how_to_get_them(sepia):
    sepia.collect("true")
    assert "collect memory-access" in sepia.run("report", "memory", "-r", "result", status=125).stderr
