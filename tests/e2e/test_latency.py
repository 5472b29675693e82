"""`report latency` on programs that time their own rare waits and stalls."""

import csv
import io
import os
import subprocess

import pytest

from sepia_cli import ROOT, Result, Sepia, wait_until

SLOW = os.environ.get("SEPIA_SLOW_TESTS") == "1"
# What a thread times around a call is a little more than its time off the CPU.
CLOSE = 0.002


class Collector:
    def __init__(self, directory, who):
        self.backend = {"bpf": "bpf", "timer": "timer"}.get(who, "perf")
        self.sepia = Sepia(directory).as_ordinary_user() if who in ("nobody", "timer") else Sepia(directory)
        if who == "bpf" and "bpf     works" not in Sepia(directory).run("doctor", status=None).stdout:
            pytest.skip("the BPF backend does not work here")

    def __call__(self, *arguments):
        return self.sepia.collect(self.sepia.copy_workload("latency"), *arguments, analysis="threading",
                                  options=["--backend", self.backend])


@pytest.fixture(params=["bpf", "nobody", *(["perf"] if SLOW else [])])
def collect(request, directory, can_sample):
    """On the backends that see every context switch."""
    return Collector(directory, request.param)


def test_three_long_waits_head_the_list_beside_idle_threads(collect, directory):
    rounds = 2000 if SLOW else 300
    result = collect("reads", rounds, directory / "fifo")
    timed = sorted(map(float, result.process.stdout.split()), reverse=True)
    report = result.report("latency")
    # A starting thread may wait in a page fault, and that is not idle.
    assert not any(row["thread"] == "idler" and row["kind"] != "page fault" and row["syscall"]
                   for row in report["longest"])
    # A busy machine may hold up any wait for longer still, or the thread just outside one.
    reads = [row for row in report["longest"] if row["thread"] == "latency"]
    assert all(own / 2 <= row["seconds"] <= own + 1e-6 for row, own in zip(reads[:3], timed))
    assert sum(row["seconds"] == pytest.approx(own, abs=CLOSE) for row, own in zip(reads[:3], timed)) >= 2
    for row in reads[:3]:
        assert (row["function"], row["syscall"], row["target"]) == ("read_reply", "read", str(directory / "fifo"))
        assert row["stack"].index("main") < row["stack"].index("read_reply")
    site = next(row for row in report["rows"] if row["function"] == "read_reply")
    assert site["max_seconds"] == reads[0]["seconds"] and site["estimated"] == (collect.backend != "bpf")
    assert [row["idle"] for row in report["rows"]] == sorted(row["idle"] for row in report["rows"])
    assert {row["function"] for row in report["rows"] if row["idle"]} >= {"await_work", "await_events"}
    threading = result.report("threading")
    assert not threading["waits"][0]["idle"] and threading["idle_seconds"] > 4 * site["total_seconds"]
    if any("Wakers are not named" in note for note in report["notes"]):
        return
    assert {row["waker"] for row in threading["waits"] if row["idle"] and "< await_" in row["site"]} == {"[not woken]"}
    if collect.backend == "bpf":
        assert rounds / 2 < site["waits"] <= rounds + 3
        assert all("send_reply" in row["waker_stack"] and row["holder"] == "feeder" for row in reads[:3])


@pytest.mark.parametrize("who", ["bpf", "nobody", "timer", *(["perf"] if SLOW else [])])
def test_the_function_that_held_a_mutex_is_named(directory, can_sample, who):
    wait = Collector(directory, who)("mutex").report("latency", "--filter", "lock=table_lock")["longest"][0]
    assert (wait["function"], wait["syscall"], wait["target"]) == ("look_up", "futex", "table_lock")
    assert "rebuild_table" in wait["holder_stack"] and (wait["holder"], wait["holder_from"]) == ("latency", "lock")
    assert wait["seconds"] > 0.15 and wait["estimated"] == (who == "timer")


def test_a_lock_that_names_no_holder_has_the_thread_that_gave_it_up(collect):
    wait = collect("semaphore").report("latency")["longest"][0]
    assert wait["target"] == "table_turn"
    # Without wake-ups, a holder that has long left its CPU when the waiter gets one is not known.
    if wait["holder"] is not None or collect.backend == "bpf":
        assert "rebuild_table" in wait["holder_stack"] and wait["holder_from"] in ("wake-up", "timing")


def test_in_a_convoy_the_longest_holder_is_named(collect):
    wait = collect("convoy").report("latency")["longest"][0]
    assert (wait["thread"], wait["holder"]) == ("reader", "saver") and "save_table" in wait["holder_stack"]


def test_the_slow_command_of_an_event_loop_is_its_longest_stall(collect):
    result = collect("loop")
    stall = result.report("latency")["stalls"][0]
    assert stall["function"] == "slow_command" and "serve" in stall["stack"]
    assert stall["seconds"] >= result.printed_figures()["slow_command"] * 0.999
    assert [row["function"] for row in result.report("advice")["rows"] if row["kind"] == "stall"] == ["slow_command"]


def test_the_slowest_tasks_are_told_from_the_median_ones(collect):
    report = collect("tasks").report("latency")
    requests, = report["tasks"]
    assert (requests["name"], requests["count"], requests["slowest"]) == ("request", 200, 2)
    assert requests["p50_seconds"] < 0.15 <= requests["max_seconds"]
    found = {(row["function"], row["state"]) for row in report["slowest_tasks"]}
    assert {("slow_command", "running"), ("fetch_missing", "blocked")} <= found
    assert "parse_request" not in dict(found)


def test_files_and_sockets_are_named_and_bpf_counts_their_bytes(collect, directory):
    result = collect("transfers", directory / "file", directory / "socket")
    io = {row["target"]: row for row in result.report("latency")["io"]}
    for peer in (f"127.0.0.1:{result.printed_figures()['port']:.0f}", str(directory / "socket")):
        assert io[peer]["waits"] >= 2 and io[peer]["seconds"] > 0.15
        assert io[peer]["bytes"] == (20 if collect.backend == "bpf" else None)
    if collect.backend == "bpf":
        file = io[str(directory / "file")]
        assert (file["calls"], file["written_bytes"], file["read_bytes"]) == (150, 100 * 4096, 50 * 4096)


def test_a_result_of_the_first_release_gives_what_it_holds(sepia):
    kept = Result(sepia, ROOT / "tests/compatibility/release-0.1.0/threading-timer")
    wait = kept.report("latency")["longest"][0]
    known = kept.report("threading")["locks"][0]
    assert (wait["function"], wait["target"]) == ("want_lock", "ledger_lock")
    assert wait["syscall"] is None and wait["holder_stack"] is None
    assert wait["seconds"] == pytest.approx(known["seconds"])
    table = sepia.run("report", "latency", "-r", kept.path, "--format", "csv").stdout
    assert next(csv.DictReader(io.StringIO(table)))["function"] == "want_lock"


def test_a_result_without_waits_or_tasks_says_how_to_get_them(shares):
    assert "collect threading" in shares.sepia.run("report", "latency", "-r", shares.path, status=125).stderr


@pytest.mark.skipif(not SLOW, reason="it takes a while: set SEPIA_SLOW_TESTS=1")
def test_one_slow_command_of_redis_among_100000_is_the_first_stall(collect, directory):
    socket = ["-s", str(directory / "socket")]
    server = ["redis-server", "--port", 0, "--unixsocket", socket[1], "--save", "", "--enable-debug-command", "yes"]
    arguments = collect.sepia.collect_arguments(server, ["--backend", collect.backend], "result", "threading")
    with subprocess.Popen(collect.sepia.command(*arguments), cwd=directory, stdout=subprocess.DEVNULL) as collector:
        try:
            wait_until(lambda: subprocess.run(["redis-cli", *socket, "ping"], capture_output=True).returncode == 0)
            with subprocess.Popen(["redis-benchmark", *socket, "-q", "-t", "get", "-n", "100000"],
                                  stdout=subprocess.DEVNULL):
                subprocess.run(["redis-cli", *socket, "debug", "populate", "500000"], check=True)
        finally:
            subprocess.run(["redis-cli", *socket, "shutdown", "nosave"])
    assert collector.returncode == 0
    assert "debugCommand" in Result(collect.sepia, "result").report("latency")["stalls"][0]["stack"]


def test_a_python_pools_parked_worker_is_idle_and_its_jobs_lock_is_not(sepia):
    script = """if True:
        import concurrent.futures, threading, time
        lock = threading.Lock()
        def job():
            with lock: pass
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            with lock:
                done = pool.submit(job)
                time.sleep(0.3)
            done.result()
            time.sleep(0.3)
    """
    result = sepia.collect("/usr/bin/python3", "-c", script, analysis="threading")
    of_worker = [row for row in result.report("latency")["rows"]
                 if "_worker" in row["stack"] and row["max_seconds"] > 0.1]
    assert {("job" in row["stack"], row["idle"]) for row in of_worker} == {(True, False), (False, True)}
