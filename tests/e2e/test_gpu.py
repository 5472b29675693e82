"""`collect gpu-offload` and `report gpu` on PoCL, with the known commands of tests/gpu_workloads/offload.c."""

import json
import os
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import pocl_log
from sepia_cli import WORKLOADS, wait_until

OFFLOAD = WORKLOADS / "offload"
POCL = Path("/etc/OpenCL/vendors/pocl.icd")
pytestmark = pytest.mark.skipif(not (OFFLOAD.exists() and POCL.exists()),
                                reason="needs ocl-icd-opencl-dev and pocl-opencl-icd")
slow = pytest.mark.skipif(not os.environ.get("SEPIA_SLOW_TESTS"), reason="slow: set SEPIA_SLOW_TESTS=1")

BYTES = 4 << 20
KNOWN = {"stir": ("kernel", 4, None), "bump": ("kernel", 20, None),
         "clEnqueueWriteBuffer": ("transfer", 3, 3 * BYTES), "clEnqueueReadBuffer": ("transfer", 1, BYTES),
         "clEnqueueFillBuffer": ("transfer", 1, 4096), "clEnqueueCopyBuffer": ("transfer", 1, BYTES // 2),
         "clEnqueueWriteBufferRect": ("transfer", 1, 100 * 7 * 3), "clEnqueueWriteImage": ("transfer", 1, 64 * 64 * 16),
         "clEnqueueMapBuffer": ("transfer", 1, 12345), "clEnqueueUnmapMemObject": ("transfer", 1, 12345)}

# It opens the loader at run time, and closes it with a command that it never waited for.
SCRIPT = """
import _ctypes, ctypes as c, time
cl, handle = c.CDLL("libOpenCL.so.1"), c.c_void_p
for maker in (cl.clCreateContext, cl.clCreateCommandQueue, cl.clCreateBuffer):
    maker.restype = handle
platform, device, event, state = handle(), handle(), handle(), c.c_int(1)
cl.clGetPlatformIDs(1, c.byref(platform), None)
cl.clGetDeviceIDs(platform, c.c_ulong(0xffffffff), 1, c.byref(device), None)
context = handle(cl.clCreateContext(None, 1, c.byref(device), None, None, None))
queue = handle(cl.clCreateCommandQueue(context, device, c.c_ulong(0), None))
buffer = handle(cl.clCreateBuffer(context, c.c_ulong(1), c.c_size_t(500), None, None))
data = bytes(500)
def send(waits):
    assert cl.clEnqueueWriteBuffer(queue, buffer, waits, c.c_size_t(0), c.c_size_t(500), data, c.c_size_t(0), None,
                                   c.byref(event)) == 0
send(1)
send(0)
while state.value > 0:
    time.sleep(0.01)
    cl.clGetEventInfo(event, 0x11D3, c.c_size_t(4), c.byref(state), None)
_ctypes.dlclose(cl._handle)
"""


@pytest.fixture(scope="module", autouse=True)
def only_pocl(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OCL_ICD_VENDORS", str(POCL))
        patch.setenv("POCL_CACHE_DIR", str(tmp_path_factory.mktemp("kernels")))
        yield


def trace(sepia, *command, **options):
    return sepia.collect(*command, analysis="gpu-offload", **options)


def by_name(result, *options):
    return {row["name"]: row for row in result.report("gpu", *options)["rows"]}


def counts(result, *options):
    return {name: (row["kind"], row["calls"], row["bytes"]) for name, row in by_name(result, *options).items()}


def printed_sums(result):
    sums = Counter()
    for name, figure in map(str.split, result.process.stdout.splitlines()):
        sums[name] += float(figure)
    return sums


@pytest.fixture(scope="module")
def timed(lasting):
    return trace(lasting, OFFLOAD, "timed", result="gpu-timed")


@pytest.fixture(scope="module")
def plain(lasting, timed):
    """With no profiling and no events. The kernels are in PoCL's cache by now."""
    variables = {**os.environ, **pocl_log.variables(lasting.directory / "pocl.log")}
    return trace(lasting, OFFLOAD, "plain", result="gpu-plain", env=variables)


def test_counts_and_bytes_are_exact_and_times_are_the_programs_own(timed):
    assert counts(timed) == KNOWN
    own = printed_sums(timed)
    for name, row in by_name(timed).items():
        assert row["device_seconds"] == pytest.approx(own[name], abs=1e-7)
    report = timed.report("gpu")
    assert (report["bytes_to_device"], report["bytes_to_host"]) == (3 * BYTES + 2100 + 65536, BYTES)
    assert report["device_busy_seconds"] == pytest.approx(sum(own[name] for name in KNOWN), rel=0.01)
    assert "clEnqueueWriteBuffer" in timed.process.stderr and by_name(timed)["stir"]["work_items"] == 4 * (1 << 17)


def test_a_queue_without_profiling_has_the_devices_times_and_the_same_answer(plain, timed):
    assert counts(plain) == KNOWN and printed_sums(plain)["answer"] == printed_sums(timed)["answer"]
    logged = pocl_log.read(plain.sepia.directory / "pocl.log")
    assert len(logged) == 8
    for name, row in by_name(plain).items():
        assert name not in logged or row["device_seconds"] == pytest.approx(logged[name].seconds, abs=1e-7)


def test_every_other_kind_of_command_has_its_bytes_and_does_what_it_did(sepia):
    program = WORKLOADS / "rare_commands"
    result = trace(sepia, program)
    assert result.process.stdout == subprocess.run([program], capture_output=True, text=True, check=True).stdout
    rows = by_name(result)
    assert {name.removeprefix("clEnqueue"): row["bytes"] for name, row in rows.items()} == {
        "FillImage": 1024, "CopyBufferToImage": 100, "CopyImage": 144, "CopyImageToBuffer": 36, "ReadImage": 64,
        "MapImage": 128, "MigrateMemObjects": 6144, "CopyBufferRect": 42, "ReadBufferRect": 20, "SVMMemFill": 1024,
        "SVMMemcpy": 33, "SVMMigrateMem": 512, "SVMMap": 256, "SVMUnmap": 256, "[native kernel]": None}
    assert all(row["calls"] == row["timed_calls"] == 1 for row in rows.values())
    assert "such as clEnqueueCommandBufferKHR" in " ".join(result.process.stderr.split())


def test_each_command_has_the_stack_that_queued_it(plain):
    sites = {(site["name"], site["function"]): site for site in plain.report("gpu")["call_sites"]}
    upload = sites["clEnqueueWriteBuffer", "upload"]
    path, line = upload["source_file"], upload["source_line"]
    assert "ENQUEUE(WriteBuffer" in Path(path).read_text().splitlines()[line - 1]
    assert "main" in upload["stack"] and sites["clBuildProgram", "build_kernels"]["calls"] == 1
    assert counts(plain, "--filter", "stack=first_pass") == {"stir": ("kernel", 3, None)}
    assert counts(plain, "--filter", "gpu-command=b*", "--call-stack-mode", "user-only") == {"bump": KNOWN["bump"]}


def test_the_idle_device_and_the_waiting_host_agree_with_the_programs_clock(plain):
    report, own = plain.report("gpu"), printed_sums(plain)
    # Around what the program timed lie its other statements, and the layer's own work.
    slack = 0.05 + plain.stolen
    assert own["idle"] <= report["nothing_queued_seconds"] <= own["idle"] + slack
    assert report["nothing_queued_seconds"] <= report["device_idle_seconds"]
    finishes = sum(site["wait_seconds"] for site in report["call_sites"] if site["name"] == "clFinish")
    assert own["waited"] - slack <= finishes <= own["waited"] and finishes < report["host_wait_seconds"]
    assert report["idle_work"][0] == {"function": "burn", "cpu_seconds": plain.about(0.3)}


def test_any_report_and_diff_can_weigh_by_the_devices_time(plain, timed):
    due = by_name(plain)
    total = plain.seconds_by_function("total", "--event", "device-time")
    assert total["stir_all"] == pytest.approx(due["stir"]["device_seconds"], abs=1e-6)
    assert total["upload"] == pytest.approx(due["clEnqueueWriteBuffer"]["device_seconds"], abs=1e-6)
    assert plain.stacks("--event", "device-time").through("stir_all").total() == pytest.approx(1e6 * total["stir_all"],
                                                                                               abs=2)
    compared = json.loads(plain.sepia.run("diff", timed.path, plain.path, "--event", "device-time", "--filter",
                                          "gpu-command=bump", "--format", "json", status=None).stdout)
    assert compared["new_seconds"] == pytest.approx(due["bump"]["device_seconds"], abs=1e-6)


def test_on_the_timeline_commands_lie_between_their_calls_and_the_wait(plain):
    events = json.loads(plain.write("export", "trace").read_text())["traceEvents"]

    def slices(name):
        return sorted((event["ts"], event["ts"] + event["dur"]) for event in events
                      if event.get("cat") == "OpenCL" and event["name"] == name)

    launches, runs, waits = slices("launch stir"), slices("stir"), slices("clFinish")
    assert len(runs) == 4 and all(launch[0] <= run[0] for launch, run in zip(launches, runs, strict=True))
    # The host's clock is read a little after the wait has ended, but before the program goes on.
    assert runs[2][1] <= waits[0][1] + 1000 < launches[3][0]
    assert sum(event["ph"] == "s" for event in events) == sum(calls for _, calls, _ in KNOWN.values())
    start = (runs[2][1] + 1) / 1e6
    assert counts(plain, "--time-filter", f"{start + 0.01}:")["stir"] == ("kernel", 1, None)
    between = plain.report("gpu", "--time-filter", f"{start + 0.1:.3f}:{start + 0.2:.3f}")
    assert between["rows"] == [] and between["device_idle_seconds"] == pytest.approx(0.1, abs=0.0011)


def test_the_page_has_the_queue_and_the_report(plain, browser):
    browser.open(plain.write("report", "html", "--event", "device-time"), "view=gpu&tall=1")
    assert " s of device time" in browser.text("#selection")
    assert any(name.startswith("queue 1 of ") for name in browser.texts("#row-names button"))
    assert any(row[-1] == "stir" and row[1] == "4" for row in browser.rows())


def test_the_program_cannot_tell_that_its_queues_are_profiled(ordinary_user):
    program = ordinary_user.copy_workload("offload")
    alone = subprocess.run([program, "inspect"], capture_output=True, text=True, check=True).stdout
    assert alone.count("time -7") == 4 and alone.count("time 0") == 2
    variables = {**os.environ, "POCL_CACHE_DIR": str(ordinary_user.directory / "kernels")}
    result = trace(ordinary_user, program, "inspect", env=variables)
    assert result.process.stdout == alone and "error for 1 call, such as clEnqueueReadBuffer" in result.process.stderr
    assert [(row["calls"], row["timed_calls"]) for row in by_name(result).values()] == [(6, 6)]


def test_a_callback_that_waits_for_the_queueing_thread_is_no_deadlock(sepia):
    result = trace(sepia, OFFLOAD, "callbacks")
    assert result.process.stdout == "state 0\ntime -7\n"
    assert [(row["calls"], row["timed_calls"]) for row in by_name(result).values()] == [(201, 201)]


@pytest.mark.parametrize("backend", ["timer", pytest.param("bpf", marks=slow)])
def test_threads_that_share_a_queue_lose_nothing(sepia, backend):
    if backend == "bpf" and os.geteuid() != 0:
        pytest.skip("the BPF backend takes root")
    # So rare, no sample shows the timer backend where the program's code is.
    result = trace(sepia, OFFLOAD, "many", 1000, options=["--backend", backend, "-F", 1])
    row = by_name(result)["clEnqueueFillBuffer"]
    assert (row["calls"], row["timed_calls"], row["bytes"], row["function"]) == (3000, 3000, 3000 * 64, "fill_many")


def test_without_stacks_no_call_is_charged_to_the_layer(sepia):
    row = by_name(trace(sepia, OFFLOAD, "many", 10, options=["--stacks", "none"]))["clEnqueueFillBuffer"]
    assert (row["calls"], row["function"]) == (30, "[no stack]")


def test_a_program_that_is_killed_in_a_wait_shows_that_wait(sepia):
    result = sepia.start(OFFLOAD, "hang", analysis="gpu-offload")
    pid = int(result.process.stdout.readline().split()[1])
    wait_until(lambda: Path(f"/proc/{pid}/stat").read_text().split()[2] == "S")
    os.kill(pid, signal.SIGKILL)
    said = " ".join(result.process.communicate()[1].split())
    assert "ended within 1 call, such as clFinish" in said and "to finish 1 call, such as clEnqueueFillBuffer" in said
    assert [(row["calls"], row["timed_calls"]) for row in by_name(result).values()] == [(2, 1)]


def test_a_script_that_opens_the_loader_is_traced_with_its_own_frames(sepia):
    (sepia.directory / "send.py").write_text(SCRIPT)
    result = trace(sepia, "/usr/bin/python3", "send.py")
    row = by_name(result)["clEnqueueWriteBuffer"]
    assert (row["calls"], row["timed_calls"], row["bytes"], row["function"]) == (2, 2, 1000, "send")
    assert "send" not in result.report("gpu", "--frames", "native")["call_sites"][0]["stack"]


@pytest.mark.parametrize("library, words", [
    ("libcuda.so.1", "CUDA calls are not traced"), ("libamdhip64.so.6", "HIP calls are not traced"),
    ("libze_loader.so.1", "Level Zero calls are not traced"), ("libOpenCL.so.1", "no OpenCL call came through it")])
def test_what_is_not_traced_gets_a_cpu_profile_and_a_note(sepia, library, words):
    stand_in = shutil.copy("/lib/x86_64-linux-gnu/libresolv.so.2", sepia.directory / library)
    result = trace(sepia, "env", f"LD_PRELOAD={stand_in}", WORKLOADS / "shares-bfd-pie", 0.1)
    assert words in " ".join(result.process.stderr.split()) and "sixty" in result.seconds_by_function()
    assert words in " ".join(sepia.run("report", "gpu", "-r", result.path).stdout.split())
    assert result.report("gpu")["rows"] == [] and result.report("gpu")["device_idle_seconds"] is None


def test_the_result_of_another_analysis_is_refused_with_the_fix(sepia):
    result = sepia.collect("true")
    assert "collect gpu-offload" in sepia.run("report", "gpu", "-r", result.path, status=None).stderr


@slow
@pytest.mark.skipif(not shutil.which("clpeak"), reason="clpeak is not installed")
def test_clpeak_agrees_with_pocls_own_log(sepia):
    log = sepia.directory / "pocl.log"
    variables = {**os.environ, **pocl_log.variables(log), "POCL_MEMORY_LIMIT": "1"}
    rows = by_name(trace(sepia, "clpeak", "--transfer-bandwidth", "--kernel-latency", env=variables))
    logged = pocl_log.read(log)
    assert rows.keys() == logged.keys()
    for name, row in rows.items():
        assert (row["calls"], row["device_seconds"]) == (logged[name].calls, pytest.approx(logged[name].seconds))
        assert logged[name].bytes in (0, row["bytes"])
