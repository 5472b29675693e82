"""The driver's scripts, typed by users in the test machine."""

import shlex
import shutil

import pytest

from guest import ROOT, Machine, in_guest
from script_copies import DRIVERLESS, install, make_that_copies, release, succeed

# Shell scripts start many processes, which this machine does three times as fast as the default one.
QUICK = Machine(cpus=1, append="mitigations=off")

# `step NAME` divides the output. The trap leaves the machine as it was.
PRELUDE = """
exec 2>&1
step() { echo "@@$1"; }
as() { setpriv --reuid "$1" --regid "$1" --init-groups env PATH="$EXTRA/:/usr/bin:/bin" "${@:2}"; }
state() { stat -c '%G %a' /dev/sepia 2>/dev/null || echo absent; cat /proc/sys/kernel/nmi_watchdog; }
EXTRA=/nonexistent
cp -p /etc/group /etc/gshadow /home/admin
sed -i '/^vtune:/d' /etc/group /etc/gshadow
trap 'rmmod sepia 2>/dev/null || true; echo 1 >/proc/sys/kernel/nmi_watchdog || true; cd /
      mv /home/admin/group /home/admin/gshadow /etc; rm -rf /home/admin/* /run/sepia' EXIT
"""


def owned_by_admin(*directories):
    return f"cp -a {shlex.join(map(str, directories))} /home/admin; chown -R admin: /home/admin/*/\n"


def steps(guest):
    return dict(part.split("\n", 1) for part in guest.output.split("@@")[1:])


def in_checkout(script):
    def prepare(checkout_for_guest):
        return PRELUDE + owned_by_admin(checkout_for_guest) + "cd /home/admin/Sepia*\n" + script
    return prepare


SESSION = in_checkout("""
step first; as admin sh -c './build-driver && ./insmod-sep -g vtune' | tee /home/admin/said
step loaded; state
step advice; as admin sh -c "$(sed -n 's/^Next: //p' /home/admin/said)"
step outsider; as user ./insmod-sep3 -q
step reload; ./insmod-sep -r -g users -p 640 allow_kernel=1
cat /sys/module/sepia/parameters/allow_kernel; state
step misspelt; ./insmod-sep -r allow_kernl=1 || state
step busy; exec 3</dev/sepia; sleep 600 & exec 3<&-; ./rmmod-sep || state; kill $!; wait $! || true
step unload; (cd / && as admin "$OLDPWD/rmmod-sep"); state
step again; ./rmmod-sep; ./insmod-sep -q || echo "status $?"
step offer; echo 0 >/proc/sys/kernel/nmi_watchdog; gpasswd -d admin vtune
echo y | SUDO_USER=admin script -qec ./insmod-sep /dev/null; id -nG admin
step off; ./rmmod-sep; state
step garbage; head -c 5000 build/driver/*/sepia.ko >cut.ko; ./insmod-sep --module cut.ko || true
step unbuilt; rm -r build/driver; ./insmod-sep || true
""")


def session_test(test):
    return in_guest(SESSION, on=QUICK, timeout=600)(test)


@session_test
def test_a_user_with_sudo_builds_and_loads_from_the_checkouts_root(guest):
    said = steps(guest)
    for words in ("Up to date", "Running with sudo", "Created the group vtune", "Paused the NMI watchdog"):
        assert words in said["first"]
    assert said["loaded"] == "vtune 660\n0\n"
    assert guest.kernel_complaints == []


@session_test
def test_the_next_command_works_in_the_same_shell(guest):
    assert steps(guest)["advice"] == "opened for hotspots -- ./app\n"


@session_test
def test_the_caller_is_offered_membership_on_a_terminal(guest):
    said = steps(guest)["offer"]
    assert "Add admin to the group vtune?" in said and "Next: sg vtune -c" in said
    assert "vtune" in said.splitlines()[-1].split()


@session_test
def test_a_query_needs_no_privilege(guest):
    said = steps(guest)
    assert "is loaded" in said["outsider"] and "may not use it" in said["outsider"]
    assert said["again"] == "The driver is not loaded.\n" * 2 + "status 1\n"


@session_test
def test_reloading_takes_a_group_a_mode_and_known_parameters(guest):
    said = steps(guest)
    assert said["reload"].startswith("Unloaded") and said["reload"].endswith("Y\nusers 640\n0\n")
    assert "no parameter allow_kernl" in said["misspelt"] and said["misspelt"].endswith("users 640\n0\n")


@session_test
def test_unloading_a_busy_driver_names_its_user(guest):
    said = steps(guest)["busy"]
    assert "in use by sleep (pid" in said and said.endswith("users 640\n0\n")


@session_test
def test_unloading_leaves_the_watchdog_as_it_was_found(guest):
    said = steps(guest)
    assert said["unload"].endswith("absent\n1\n")
    assert said["off"].endswith("absent\n0\n")


@session_test
def test_a_broken_or_missing_module_is_explained(guest):
    said = steps(guest)
    assert "not a module for the running kernel" in said["garbage"]
    assert "Run: ./build-driver" in said["unbuilt"] and DRIVERLESS in said["unbuilt"]


@in_guest(in_checkout("./insmod-sep || echo status $?"), on=Machine(pmu="none"), timeout=300)
def test_loading_without_a_pmu_says_so(guest):
    assert "no PMU" in guest.output and DRIVERLESS in guest.output and "status 1" in guest.output


@in_guest(in_checkout("""
step unsigned; ./insmod-sep || state
step sign; rm -f /var/lib/dkms/mok.* /var/lib/shim-signed/mok/*; as admin ./build-driver
stat -c 'key %U %a' /var/lib/dkms/mok.key
step unknown; ./insmod-sep || true
"""), on=Machine(cpus=1, append="mitigations=off module.sig_enforce=1"), timeout=600)
def test_a_kernel_that_demands_signatures_gets_one_and_rejections_are_explained(guest):
    said = steps(guest)
    assert "not signed" in said["unsigned"] and "./build-driver --sign" in said["unsigned"]
    assert said["unsigned"].endswith("absent\n1\n")
    assert "sudo mokutil --import /var/lib/dkms/mok.pub" in said["sign"] and "key root 600" in said["sign"]
    assert 'signed by "Module signing key", which is not enrolled' in said["unknown"]


@pytest.mark.skipif(not shutil.which("systemctl"), reason="the host has no systemctl to lend the guest")
@in_guest(in_checkout("""
unit=/etc/systemd/system/multi-user.target.wants/sepia-driver.service
step install; as admin ./boot-script --install -g profilers -p 640; ./boot-script -q
step rule; grep -v '^#' /etc/udev/rules.d/60-sepia.rules
mv scripts moved
step boot; $(sed -n 's/^ExecStart=//p' $unit); state
step stop; $(sed -n 's/^ExecStop=//p' $unit); state
mv moved scripts
step uninstall; ./boot-script --uninstall
step left; find /etc/systemd/system /etc/udev /usr/local/libexec /lib/modules/$(uname -r)/ -name '*sepia*'
"""), on=QUICK, timeout=600)
def test_the_boot_unit_works_without_the_checkout_and_uninstalls_wholly(guest):
    said = steps(guest)
    assert said["install"].endswith("The driver loads at boot.\n")
    assert said["rule"] == 'SUBSYSTEM=="misc", KERNEL=="sepia", GROUP="profilers", MODE="0640"\n'
    assert said["boot"].endswith("profilers 640\n0\n")
    assert said["stop"].endswith("absent\n1\n")
    assert said["left"] == ""


def use_installed_copy(tmp_path_factory):
    prefix = install(tmp_path_factory.mktemp("installed"))
    tools = make_that_copies(tmp_path_factory.mktemp("installed-tools", numbered=False))
    return PRELUDE + owned_by_admin(prefix, tools) + """
        cd /; EXTRA='/home/admin/installed-tools:/home/admin/my prefix/bin'
        step load; as admin sh -c 'build-driver -ni && insmod-sep'; state
        rm -r /lib/modules/$(uname -r)/extra; depmod"""


@in_guest(use_installed_copy, on=QUICK, timeout=600)
def test_an_installed_copy_puts_the_module_where_modprobe_finds_it(guest):
    said = steps(guest)["load"]
    assert f"Loaded /lib/modules/{release()}/extra/sepia.ko" in said
    assert "my prefix/bin/collect" in said and said.endswith("vtune 660\n0\n")


def install_dkms_package(tmp_path_factory):
    succeed("bash", "-c", 'source "$0" && need_packages "test the DKMS package" dkms udev',
            ROOT / "scripts/lib/packages.sh")
    package = succeed(ROOT / "packaging/build-dkms-package", tmp_path_factory.mktemp("package")).strip()
    tools = make_that_copies(tmp_path_factory.mktemp("tools"))
    return PRELUDE + f"""
        # The host's package database names groups that the guest lacks.
        mkdir -p /home/admin/dpkg/updates; touch /home/admin/dpkg/status
        export DPKG_ADMINDIR=/home/admin/dpkg DEBIAN_FRONTEND=noninteractive SYSTEMD_IGNORE_CHROOT=1
        step install; PATH={shlex.quote(str(tools))}:$PATH dpkg --force-depends -i {shlex.quote(package)}
        /lib/systemd/systemd-udevd --daemon
        step load; modprobe sepia; udevadm settle; state; modinfo -n sepia
        step remove; rmmod sepia; udevadm control --exit; dpkg -r sepia-dkms; modinfo -n sepia || true"""


@pytest.mark.slow  # dpkg and dkms take minutes under emulation.
@in_guest(install_dkms_package, on=QUICK, timeout=3000)
def test_the_dkms_package_installs_a_module_that_udev_gives_to_the_group(guest):
    said = steps(guest)
    assert said["load"] == f"vtune 660\n1\n/lib/modules/{release()}/updates/dkms/sepia.ko\n"
    assert "Module sepia not found" in said["remove"]
