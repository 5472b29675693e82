"""Reports on programs that are awkward to show: equal weights, OpenMP, and a function inlined in a loop."""

import re
import subprocess

import pytest

from sepia_cli import ROOT

RANDOM_PATHS = """
#include <stdlib.h>
#include "tests/workloads/burn.h"
void left(int depth), right(int depth);
void work(void) { SPIN(100000); }
void left(int depth) { depth == 0 ? work() : rand() & 1 ? left(depth - 1) : right(depth - 1); }
void right(int depth) { depth == 0 ? work() : rand() & 1 ? left(depth - 1) : right(depth - 1); }
int main(void) { FOR_CPU_SECONDS(0.3) left(400); }
"""

PARALLEL_LOOP = """
#include <time.h>
double values[100000];
static inline __attribute__((always_inline)) void smooth(int count) {
#pragma omp parallel for num_threads(1)
    for (int i = 1; i < count; i++) {
        values[i] = (values[i] + i) / (values[i - 1] + 3);  // BODY
    }
    values[0] = 1;  // AFTER
}
int main(void) {
    while (clock() < CLOCKS_PER_SEC / 5)
        smooth(100000);
}
"""


def profile_of(sepia, source, *flags, language="c"):
    (sepia.directory / "app.c").write_text(source)
    subprocess.run(["gcc", "-g", f"-I{ROOT}", *flags, "-x", language, "app.c", "-o", "app"], cwd=sepia.directory,
                   check=True)
    return sepia.collect("./app")


def test_a_flame_graph_keeps_to_its_limit_where_all_stacks_weigh_the_same(sepia):
    result = profile_of(sepia, RANDOM_PATHS, "-O0")
    picture = result.write("export", "svg", "--weight", "samples").read_text()
    names = re.findall(r"<g data-depth=.*?<title>(.*?)&#10;", picture)
    assert len(names) == 20_000 and "main" in names and "work" in names and "Left out: " in picture


@pytest.mark.parametrize("language", ["c", "c++"])
def test_source_has_the_body_of_a_parallel_loop_and_not_the_callers_loop(sepia, language):
    result = profile_of(sepia, PARALLEL_LOOP, "-O2", "-fopenmp", language=language)
    report = result.report("source", "--function", "smooth")
    hottest = max(report["rows"], key=lambda row: row["samples"])
    assert report["function"] == "smooth" and hottest["text"].endswith("// BODY") and hottest["self_percent"] > 50
    assert [loop["function"] for loop in report["loops"]] == [hottest["function"]]
    assert not any("AFTER" in row["text"] for row in report["rows"] if row["function"] == hottest["function"])
