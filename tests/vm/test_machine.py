"""The guest is a stock Debian system, with the host's files."""

from guest import ROOT, Machine, in_guest

PLAIN = Machine()


@in_guest("echo out; echo err >&2; echo '<4>from the case' >/dev/kmsg; echo kept >$CASE_FILES/note; exit 7")
def test_a_case_gets_its_own_streams_status_log_and_files(guest):
    assert (guest.stdout, guest.stderr, guest.status) == ("out\n", "err\n", 7)
    assert [line.split("] ")[1] for line in guest.kernel_log.splitlines()] == ["from the case"]
    assert (guest.files / "note").read_text() == "kept\n"


@in_guest("cd /proc/sys/kernel; cat perf_event_paranoid nmi_watchdog")
def test_has_debians_settings(guest):
    assert guest.output.split() == ["3", "1"]


@in_guest("pwd; echo guest | tee written-in-guest /etc/written /run/written /tmp/written")
def test_writes_do_not_reach_the_host(guest):
    assert guest.output.splitlines() == [str(ROOT), "guest"]
    assert not (ROOT / "written-in-guest").exists()
