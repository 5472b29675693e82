"""sepia doctor agrees with what collect then does."""

import json

import pytest

from sepia_cli import WORKLOADS


@pytest.mark.parametrize("denied", [False, True], ids=["plain", "seccomp"])
def test_the_doctor_and_collect_agree_on_each_backend(sepia, denied):
    sepia = sepia.under(WORKLOADS / "deny-perf") if denied else sepia
    report = json.loads(sepia.run("doctor", "--format", "json", status=None).stdout)
    rows = {row["backend"]: row for row in report["rows"]}
    assert rows["perf"]["works"] != denied
    for name, row in rows.items():
        collected = sepia.run("collect", "hotspots", "-q", "--backend", name, "--", "true", status=None)
        assert (collected.returncode == 0) == row["works"]
        assert row["works"] or (row["reason"] in collected.stderr and row["fix"])
    assert report["auto"] == next((name for name, row in rows.items() if row["works"]), None)

    seccomp = next(check for check in report["checks"] if check["check"] == "seccomp")
    assert not denied or "--cap-add PERFMON" in seccomp["fix"]


def test_the_text_names_the_fix_for_a_small_locked_memory_limit(ordinary_user):
    text = ordinary_user.under("prlimit", "--memlock=65536").run("doctor").stdout
    assert "sudo sysctl kernel.perf_event_mlock_kb" in text
