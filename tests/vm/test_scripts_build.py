"""build-driver, the installation and the DKMS package, as far as they can be tried on the host."""

import os
import shutil
import struct
import subprocess

import pytest

from driver_builds import KERNELS
from guest import ROOT, kernel_headers
from script_copies import DRIVERLESS, SCRIPTS, copy_checkout, install, module, release, run, succeed

pytestmark = pytest.mark.skipif(not shutil.which("apt-get"), reason="Debian's kernel headers come by apt")
ENVIRONMENT = os.environ | {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}


@pytest.fixture
def checkout(tmp_path):
    return copy_checkout(tmp_path)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("installed"))


def build(checkout, *options):
    return run(checkout / "build-driver", f"--kernel-src-dir={kernel_headers('6.1')}", *options, cwd="/")


@pytest.mark.parametrize("script", SCRIPTS)
def test_scripts_have_help_in_the_checkout_and_installed(script, prefix):
    for program in (ROOT / script, ROOT / "scripts" / script, prefix / "bin" / script):
        assert succeed(program, "--help", cwd="/").startswith("Usage: " + script.rstrip("3"))


@pytest.mark.parametrize("words, complaint", [
    ("build-driver --kernel", "unknown option '--kernel'"),
    ("build-driver --install-dir", "--install-dir needs a value"),
    ("build-driver --kernel-version=../6", "not a kernel version"),
    ("build-driver --sign-key=key", "go together"),
    ("insmod-sep -g", "-g needs a value"),
    ("insmod-sep -g a|b", "not a group name"),
    ("insmod-sep -p rw", "three octal digits"),
    ("insmod-sep -p4777", "three octal digits"),
    ("rmmod-sep now", "unknown option 'now'"),
    ("boot-script", "give one of"),
    ("boot-script --install --uninstall", "give one of"),
])
def test_bad_options_are_named(words, complaint):
    script, *options = words.split()
    done = run(ROOT / script, *options)
    assert done.returncode == 2 and complaint in done.stderr


def test_builds_for_the_kernel_of_the_headers_and_leaves_the_source_clean():
    assert succeed("modinfo", "-F", "vermagic", module(), env=ENVIRONMENT).split()[0] == release()
    assert [*ROOT.glob("driver/*.o"), *ROOT.glob("*.ko"), *ROOT.glob("Kbuild")] == []


def test_compiles_again_only_after_a_change_and_keeps_the_module_if_that_fails(checkout):
    assert build(checkout).stdout.startswith("Up to date")
    with open(checkout / "Makefile.kbuild", "a") as kbuild:
        kbuild.write("$(error this kernel is too strange)\n")
    done = build(checkout)
    assert done.returncode == 1 and "too strange" in done.stderr and DRIVERLESS in done.stderr
    assert (checkout / module().relative_to(ROOT)).read_bytes() == module().read_bytes()


def test_passes_on_the_compiler_and_makes_words_and_fills_the_directory_asked_for(checkout, tmp_path):
    (checkout / "Makefile.kbuild").write_text(
        "obj-m := sepia.o\nsepia-y := driver/tiny.o\n$(info $(CC) $(ONE) $(TWO))\n")
    (checkout / "driver" / "tiny.c").write_text(
        'static const char text[] __attribute__((used, section(".modinfo"))) = "license=GPL";\n')
    done = build(checkout, "-ni", "--c-compiler=gcc", "--make-args=ONE=1 TWO=2",
                 f"--install-dir={tmp_path}/my modules")
    assert done.returncode == 0 and "gcc 1 2" in done.stdout.splitlines()
    assert succeed("modinfo", "-F", "license", tmp_path / "my modules/sepia.ko", env=ENVIRONMENT) == "GPL\n"


@pytest.mark.parametrize("options, complaint", [
    (["--kernel-version=6.99.0-9-amd64"], "Install the package linux-headers-6.99.0-9-amd64"),
    (["--kernel-src-dir=/no/such"], "does not exist"),
    (["--kernel-src-dir=/usr"], "not a configured kernel tree"),
    (["--c-compiler=gcc-0"], "no compiler 'gcc-0'"),
])
def test_names_what_is_missing(options, complaint):
    done = run(ROOT / "build-driver", *options)
    assert done.returncode == 1 and complaint in done.stderr and DRIVERLESS in done.stderr


def test_refuses_the_headers_of_another_version():
    assert f"those of Linux {release()}, not 6.2" in build(ROOT, "--kernel-version=6.2").stderr


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_names_the_kernel_options_that_are_off(tmp_path, line_end):
    headers = kernel_headers("6.1")
    shutil.copytree(headers / "include/generated", tmp_path / "include/generated")
    shutil.copy(headers / "Makefile", tmp_path)
    options = (headers / ".config").read_text().replace("CONFIG_TRACEPOINTS=y", "")
    (tmp_path / ".config").write_text(options, newline=line_end)
    done = run(ROOT / "build-driver", f"--kernel-src-dir={tmp_path}")
    assert "built without CONFIG_TRACEPOINTS, which" in done.stderr and DRIVERLESS in done.stderr


def assert_refuses_in_one_line(done, reason):
    why, way_out = done.stderr.splitlines()
    assert done.returncode == 1 and reason in why and way_out.startswith(DRIVERLESS)


def test_names_an_interface_that_the_kernel_is_too_old_for(tmp_path):
    headers = kernel_headers("6.1")
    subprocess.run(["cp", "-a", headers.parents[1], tmp_path], check=True)
    [signal] = tmp_path.glob("usr/src/*-common/include/linux/sched/signal.h")
    signal.write_text(signal.read_text().replace("exec_update_lock", "exec_update_mutex"))
    done = run(ROOT / "build-driver", f"--kernel-src-dir={tmp_path}/usr/src/{headers.name}", "--c-compiler=gcc",
               f"--install-dir={tmp_path}")
    assert_refuses_in_one_line(done, "this kernel lacks exec_update_lock, which the driver needs")


@pytest.mark.parametrize("kernel", ["5.10", "newest"])
def test_names_a_symbol_that_the_kernel_does_not_export(checkout, kernel):
    (checkout / "driver/sepia.c").write_text("""
        static const char text[] __attribute__((used, section(".modinfo"))) = "license=GPL\\0description=A test";
        extern char kept_inside;
        static void *address __attribute__((used)) = &kept_inside;""")
    done = run(checkout / "build-driver", f"--kernel-src-dir={kernel_headers(kernel)}")
    assert_refuses_in_one_line(done, "this kernel does not export kept_inside, which the driver needs")


def test_openssl_accepts_the_signature_after_signing_twice(checkout, tmp_path):
    key, certificate = tmp_path / "my key", tmp_path / "my certificate"
    succeed("openssl", "req", "-new", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=Test",
            "-keyout", key, "-out", certificate)
    for _ in range(2):
        assert "mokutil --import" in build(checkout, f"--sign-key={key}", f"--sign-cert={certificate}").stdout

    # The module, a PKCS #7 signature, twelve bytes that end in its length, and a marker.
    body, marker, rest = (checkout / module().relative_to(ROOT)).read_bytes().partition(b"~Module signature")
    assert marker + rest == b"~Module signature appended~\n"
    start = -12 - struct.unpack(">I", body[-4:])[0]
    (tmp_path / "content").write_bytes(body[:start])
    (tmp_path / "signature").write_bytes(body[start:-12])
    succeed("openssl", "cms", "-verify", "-binary", "-inform", "DER", "-in", "signature", "-noverify",
            "-content", "content", "-certfile", certificate, "-out", os.devnull, cwd=tmp_path)


def build_with_dkms(prefix, tmp_path, kernel):
    succeed("bash", "-c", 'source "$0" && need_packages "test the DKMS package" dkms',
            ROOT / "scripts/lib/packages.sh")
    package = succeed(prefix / "share/sepia/packaging/build-dkms-package", tmp_path).strip()
    assert succeed("dpkg-deb", "--show", package) == "sepia-dkms\t9.8.7\n"
    succeed("dpkg-deb", "--extract", package, tmp_path)
    assert (tmp_path / "lib/udev/rules.d/60-sepia.rules").exists()
    (tmp_path / "dkms").mkdir()
    succeed("dkms", "build", "sepia/9.8.7", "-k", release(kernel), "--kernelsourcedir", kernel_headers(kernel),
            "--sourcetree", tmp_path / "usr/src", "--dkmstree", tmp_path / "dkms", env=ENVIRONMENT)
    [built] = (tmp_path / "dkms/sepia/9.8.7" / release(kernel)).glob("*/module/sepia.ko*")
    assert "warning" not in (built.parents[1] / "log/make.log").read_text().lower()
    return built


@pytest.mark.parametrize("kernel", [pytest.param(kernel, marks=[] if kernel == "6.1" else [pytest.mark.slow])
                                    for kernel in KERNELS])
def test_dkms_builds_from_an_installed_copys_package_what_build_driver_builds(prefix, tmp_path, kernel):
    modules = build_with_dkms(prefix, tmp_path, kernel), module(kernel)
    for field in ("srcversion", "vermagic"):
        values = [succeed("modinfo", "-F", field, path, env=ENVIRONMENT).strip() for path in modules]
        assert values[0] == values[1] != ""
