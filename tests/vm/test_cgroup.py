"""--cgroup, which needs a machine whose cgroups the test may change."""

from guest import Machine, in_guest

RESTARTED_SERVICE = """
PATH=$PWD/build/bin:$PWD/build/tests/workloads:$PATH
cd "$(mktemp -d)" && mkdir groups && mount -t cgroup2 none groups
serve() { sh -c 'echo $$ >groups/service/cgroup.procs; sleep 1; exec stacks-bfd "$0" 1' "$1"; }

echo +pids >groups/cgroup.subtree_control  # As systemd does. Until then, no cgroup has perf events.
mkdir groups/service
collect hotspots -q -F 100 --backend perf --cgroup groups/service -r result &
until [ -e result/result.db ]; do kill -0 $! || exit 1; sleep 0.5; done
serve large
rmdir groups/service
stacks-bfd recursion 0.3
mkdir groups/service
serve realigned
sepia control stop -r result >&2
wait
rmdir groups/service
umount groups
sepia export folded -r result --weight samples
"""


@in_guest(RESTARTED_SERVICE, on=[Machine()], timeout=120)
def test_a_cgroup_is_followed_across_a_restart_and_nothing_outside_it(guest):
    def samples_under(frames):
        return sum(int(line.split()[-1]) for line in guest.output.splitlines() if frames in line)

    assert samples_under(";main;large_frame;burn") > 30
    assert samples_under(";main;realigned;realign;burn") > 30
    assert samples_under("recursion") == 0
