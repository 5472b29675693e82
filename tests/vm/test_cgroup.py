"""--cgroup, which needs a machine whose cgroups the test may change."""

import chance
from guest import UNTHROTTLED, in_guest
from test_machine_pmu import SKYLAKE

RESTARTED_SERVICE = """
PATH=$PWD/build/bin:$PWD/build/tests/workloads:$PATH
cd "$(mktemp -d)" && mkdir groups && mount -t cgroup2 none groups
serve() { sh -c 'echo $$ >groups/service/cgroup.procs; sleep 1; exec stacks-bfd "$0" 0.3' "$1"; }

echo +pids >groups/cgroup.subtree_control  # As systemd does. Until then, no cgroup has perf events.
mkdir groups/service
collect hotspots -q -F 500 --backend perf --cgroup groups/service -r result &
until [ -e result/result.db ]; do kill -0 $! || exit 1; sleep 0.5; done
serve large
rmdir groups/service
stacks-bfd recursion 0.1
mkdir groups/service
serve realigned
sepia control stop -r result >&2
wait
rmdir groups/service
umount groups
sepia export folded -r result
"""


@in_guest(UNTHROTTLED + RESTARTED_SERVICE, on=SKYLAKE)
def test_a_cgroup_is_followed_across_a_restart_and_nothing_outside_it(guest):
    """This machine's clock counts instructions, so a busy host takes nothing from the second that Sepia gets."""
    def samples_under(frames):
        return sum(int(line.split()[-1]) for line in guest.output.splitlines() if frames in line)

    assert samples_under(";main;large_frame;burn") == chance.cpu_time(0.3, 1 / 500, 0) * 500
    assert samples_under(";main;realigned;realign;burn") == chance.cpu_time(0.3, 1 / 500, 0) * 500
    assert samples_under("recursion") == 0
