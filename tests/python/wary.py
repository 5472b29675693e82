"""Does what a profiler's signals could upset, with work in between, and prints all that it notices."""

import ctypes
import os
import resource
import signal
import subprocess
import sys
import threading
import time

LIBC = ctypes.CDLL(None, use_errno=True)
RT_SIGACTION, RT_SIGPROCMASK = 13, 14
CHILD = "i=0; while [ $i -lt 10000 ]; do i=$((i+1)); done; grep -E 'Sig(Pnd|Blk)' /proc/self/status"


def work(seconds=0.04):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(5000):
            pass


def in_thread(function):
    thread = threading.Thread(target=function)
    thread.start()
    thread.join()


def looks_around():
    work()
    print([signal.getsignal(number) for number in sorted(signal.valid_signals())])
    print(sorted(os.listdir("/proc/self/fd")), os.listdir("/proc/self/task") == [str(os.getpid())])
    print(signal.getitimer(signal.ITIMER_PROF), signal.pthread_sigmask(signal.SIG_BLOCK, []))


def makes_calls_that_nothing_restarts():
    nap = (ctypes.c_long * 2)(0, 1)
    failures = 0
    for _ in range(500):
        failures += LIBC.nanosleep(nap, None) != 0
        work(0.0001)
    print(failures, {len(os.urandom(1 << 20)) for _ in range(5)})


def blocks_everything():
    former = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    in_thread(work)
    work()
    print(signal.sigpending(), signal.sigtimedwait(signal.valid_signals(), 0))
    signal.pthread_sigmask(signal.SIG_SETMASK, former)


def catches_and_resets_everything():
    caught = []
    numbers = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}
    for handler in (lambda number, _: caught.append(number), signal.SIG_DFL):
        for number in numbers:
            signal.signal(number, handler)
        work()
    print(caught)


def goes_round_libc():
    everything, former = ctypes.c_long(-1), ctypes.c_long()
    for number in range(1, 65):
        LIBC.syscall(RT_SIGACTION, number, (ctypes.c_long * 4)(), None, 8)
    LIBC.syscall(RT_SIGPROCMASK, signal.SIG_BLOCK, ctypes.byref(everything), ctypes.byref(former), 8)
    work()
    LIBC.syscall(RT_SIGPROCMASK, signal.SIG_SETMASK, ctypes.byref(former), None, 8)


def closes_descriptors():
    os.closerange(3, resource.getrlimit(resource.RLIMIT_NOFILE)[0])
    work()


def has_small_stacks():
    threading.stack_size(64 << 10)
    in_thread(work)
    threading.stack_size(0)
    work()


def forks():
    sys.stdout.flush()
    if os.fork() == 0:
        work()
        os._exit(7)
    print(os.wait()[1], subprocess.run(["sh", "-c", CHILD], preexec_fn=work, capture_output=True).stdout)


def execs():
    """From one thread, while another is being signalled."""
    threading.Thread(target=work, args=(60,), daemon=True).start()
    work()
    sys.stdout.flush()
    in_thread(lambda: os.execvpe("sh", ["sh", "-c", CHILD], {"PATH": os.environ["PATH"]}))


def forbid(*calls):
    """Arguments for a seccomp filter that kills the process for these. The second only keeps the rules alive."""
    def instruction(code, operand, if_true=0):
        return code | if_true << 16 | operand << 32

    tests = [instruction(0x15, call, len(calls) - index) for index, call in enumerate(calls)]
    rules = (ctypes.c_uint64 * (len(calls) + 3))(
        instruction(0x20, 0), *tests, instruction(0x06, 0x7FFF0000), instruction(0x06, 0x80000000))
    print(LIBC.prctl(38, 1, 0, 0, 0), flush=True)
    return (ctypes.c_uint64 * 2)(len(rules), ctypes.addressof(rules)), rules


def sandboxes_all_threads():
    gettid, sigaltstack, seccomp = 186, 131, 317
    is_sandboxed = threading.Event()
    thread = threading.Thread(target=lambda: (work(), is_sandboxed.wait(), work()))
    thread.start()
    work()
    program, _rules = forbid(gettid, sigaltstack)
    print(LIBC.syscall(seccomp, 1, 1, program))
    is_sandboxed.set()
    thread.join()


def sandboxes_a_static_program():
    access = 21
    program, _rules = forbid(access)
    print(LIBC.prctl(22, 2, program, 0, 0), flush=True)
    os.execv("shares-bfd-static", ["shares", "0"])


def sandboxes_itself():
    """With a filter that kills it for calls which Python never makes."""
    getcpu, perf_event_open, process_vm_readv = 309, 298, 310
    work()
    program, _rules = forbid(getcpu, perf_event_open, process_vm_readv)
    print(LIBC.prctl(22, 2, program, 0, 0))
    in_thread(work)
    work(0.2)
    subprocess.run([sys.executable, "-S", "-c", "for _ in range(500_000): pass"], check=True)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        globals()[name]()
