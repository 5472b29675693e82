"""The check of includes, on made-up trees."""

import subprocess
import sys

import pytest

from sepia_cli import ROOT


def check(directory, includes):
    for path, header in includes.items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_text(f'#include "{header}"\n')
    return subprocess.run([sys.executable, ROOT / "scripts/lib/check_includes.py"], cwd=directory, text=True,
                          capture_output=True)


def test_includes_that_point_one_way_pass(tmp_path):
    done = check(tmp_path, {"cli/main.cpp": "cli/a/a.h", "cli/a/a.h": "common/b/b.h", "common/b/b.h": "common/c.h"})
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("includes", [
    {"common/a/a.h": "common/b/b.h", "common/b/b.h": "common/c/c.h", "common/c/c.h": "common/a/a.h"},
    {"cli/main.cpp": "cli/a/a.h", "cli/a/a.h": "cli/options.h"},
    {"collector/a/x/x.h": "collector/b/b.h", "collector/b/b.h": "collector/a/y/y.h"},
], ids=["siblings", "parent-and-child", "cousins"])
def test_a_cycle_is_named_by_its_includes(tmp_path, includes):
    done = check(tmp_path, includes)
    assert done.returncode == 1
    assert all(f"{path} includes {header}" in done.stderr for path, header in includes.items())


@pytest.mark.parametrize("path, header", [("analyzer/a.h", "collector/b.h"), ("collector/a.h", "features/b.h"),
                                          ("analyzer/a.h", "sqlite3.h"), ("common/a.h", "arch/x86_64/b.h")])
def test_a_layer_may_not_reach_up_or_around(tmp_path, path, header):
    done = check(tmp_path, {path: header})
    assert done.returncode == 1 and header in done.stderr
