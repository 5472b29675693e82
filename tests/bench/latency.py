"""`report latency` against its targets, as root and as an ordinary user, and what following calls costs."""

import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from collecting import clear_results
from measure import BUILT_TESTS, SEPIA, Row, Unavailable, at_most, json_of, number, run, size_of

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
SOCKET = ["-s", "socket"]


def collect(user: list[str]) -> list[str]:
    clear_results()
    return [*user, "bin/sepia", "collect", "threading", "-q", "-r", "result", "--"]


def report() -> dict:
    return json_of(SEPIA, "report", "latency", "-r", "result", "--format", "json")


def long_waits(who: str, user: list[str]) -> list[Row]:
    run(*collect(user), "./latency", "reads", 2000, "fifo")
    first = report()["longest"][:3]
    named = sum((row["function"], row["syscall"], Path(row["target"] or "").name) == ("read_reply", "read", "fifo")
                for row in first)
    return [Row(f"Three waits of 50 ms among 2,000, {who}: first, with stack, call and target", str(named), target="3",
                met=named == 3),
            at_most("Their largest error", [max(abs(1000 * row["seconds"] - 50) for row in first)], " ms", 2)]


def slow_command(who: str, user: list[str]) -> Row:
    server = ["redis-server", "--port", "0", "--unixsocket", SOCKET[1], "--save", ""]
    with subprocess.Popen([*collect(user), *server], stdout=subprocess.DEVNULL) as collector:
        try:
            while subprocess.run(["redis-cli", *SOCKET, "ping"], capture_output=True).stdout != b"PONG\n":
                if collector.poll() is not None:
                    raise Unavailable("redis-server did not start")
                time.sleep(0.1)
            with subprocess.Popen(["redis-benchmark", *SOCKET, "-q", "-t", "get", "-n", "100000"],
                                  stdout=subprocess.DEVNULL):
                time.sleep(0.3)
                run("redis-cli", *SOCKET, "keys", "none*")
        finally:
            subprocess.run(["redis-cli", *SOCKET, "shutdown", "nosave"])
    first, *others = report()["stalls"]
    is_found = "keysCommand" in (first["stack"] or [])
    runner_up = f"the next: {number(1000 * others[0]['seconds'])} ms; " if others else ""
    return Row(f"Redis, one KEYS among 100,000 GETs, {who}: the first stall",
               f"{number(1000 * first['seconds'])} ms in {'keysCommand' if is_found else first['function']}",
               others=f"{runner_up}{size_of('result') // 1024} KiB", target="keysCommand", met=is_found)


def fill_redis() -> None:
    """Leaves a dump.rdb of 400,000 keys."""
    server = ["redis-server", "--port", "0", "--unixsocket", SOCKET[1], "--enable-debug-command", "yes"]
    with subprocess.Popen(server, stdout=subprocess.DEVNULL) as process:
        while subprocess.run(["redis-cli", *SOCKET, "debug", "populate", "400000"], capture_output=True).returncode:
            if process.poll() is not None:
                raise Unavailable("redis-server did not start")
            time.sleep(0.1)
        run("redis-cli", *SOCKET, "shutdown", "save")
    os.chmod("dump.rdb", 0o644)


def cost_of_calls(rounds: int) -> list[Row]:
    def seconds(setting: int, work: list[object]) -> float:
        run("env", f"SEPIA_BPF_CALLS={setting}", *collect([]), *work)
        return report()["elapsed_seconds"]

    rows = []
    for what, count, work in (
            ("a read or write", 1_000_000, ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=500000"]),
            ("a switch of a ping-pong", 200_000, [BUILT_TESTS / "workloads/waits", "pingpong", 100_000])):
        more = statistics.median(seconds(1, work) - seconds(0, work) for _ in range(rounds))
        rows.append(Row(f"What following calls adds to {what}, on bpf", f"{number(1e9 * more / count)} ns"))
    return rows


def latency(rounds: int, _seconds: float) -> list[Row]:
    """Rare long waits, and a slow command of Redis, as root and as nobody."""
    os.chmod(".", 0o777)
    shutil.copytree(SEPIA.parent, "bin", symlinks=True)
    shutil.copytree(SEPIA.parents[1] / "lib", "lib")
    shutil.copy(BUILT_TESTS / "workloads/latency", ".")
    fill_redis()
    rows = []
    for who, user in (("as root", []), ("as nobody", NOBODY)):
        rows += [*long_waits(who, user), slow_command(who, user)]
    return rows + cost_of_calls(rounds)
