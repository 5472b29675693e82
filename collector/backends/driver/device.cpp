#include "collector/backends/driver/device.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <cerrno>
#include <filesystem>

#include "arch/cpu_identity.h"
#include "collector/backends/backend.h"
#include "collector/backends/driver/side_process.h"
#include "common/os/capabilities.h"
#include "common/os/files.h"
#include "common/pmu/machine.h"
#include "common/text/split.h"

namespace sepia::collector::driver {
namespace {

constexpr const char* kLoadedModule = "/sys/module/sepia";

std::string kernel_release() {
    utsname system{};
    ::uname(&system);
    return system.release;
}

// Where build-driver and DKMS install it.
bool is_installed() {
    for (const char* folder : {"extra", "updates/dkms", "updates", "weak-updates"}) {
        for (const char* suffix : {"", ".xz", ".zst", ".gz"}) {
            if (os::exists(fmt::format("/lib/modules/{}/{}/sepia.ko{}", kernel_release(), folder, suffix)))
                return true;
        }
    }
    return false;
}

// The directory above this program's, which in a checkout is build/.
std::filesystem::path prefix() {
    std::error_code ignored;
    return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
}

// An installed copy has its scripts on the PATH, beside this program.
std::string script(const std::string& name) {
    const std::string in_checkout = prefix().parent_path() / "scripts" / name;
    if (!os::exists(in_checkout)) return name;
    return in_checkout.find(' ') == std::string::npos ? in_checkout : "'" + in_checkout + "'";
}

void load_module(const Plan& plan) {
    require_pmu();
    const std::string load = "Run: " + script("insmod-sep");
    if (!is_installed()) {
        if (os::exists(prefix() / "driver" / kernel_release() / "sepia.ko"))
            throw Refusal("not loaded", load);
        throw Refusal("not built",
                      fmt::format("Run: {} && {}", script("build-driver"), script("insmod-sep")));
    }
    if (!may_set_up_driver(plan)) throw Refusal("not loaded", load);
    if (!SideProcess("PATH=/usr/sbin:/sbin:/usr/bin:/bin; exec modprobe sepia").succeeds()) {
        throw Refusal("not loaded, and modprobe failed", "To see why, run: " + script("insmod-sep"));
    }
    os::write_all(STDERR_FILENO, "sepia: loaded the installed driver. SEPIA_AUTOLOAD=0 turns this off.\n");
}

Refusal refusal_to_open(int error) {
    struct stat device {};
    if (error == ENOENT || ::stat(SEPIA_DEVICE, &device) != 0) {
        return {"loaded, but there is no " SEPIA_DEVICE " here",
                "For a container, add --device " SEPIA_DEVICE " to 'docker run'."};
    }
    if (error != EACCES) {
        return {"cannot open " SEPIA_DEVICE " (" + errno_text(error) + ")",
                "Check the sandbox's or the security module's rules for devices."};
    }
    if (device.st_gid == 0 || (device.st_mode & S_IWGRP) == 0 || ::group_member(device.st_gid) != 0) {
        return {"this user may not open " SEPIA_DEVICE,
                "To give it to a group, run: " + script("insmod-sep")};
    }
    const group* owner = ::getgrgid(device.st_gid);
    const std::string name = owner != nullptr ? owner->gr_name : std::to_string(device.st_gid);
    return {"not in the group " + name,
            fmt::format("Run: sudo usermod -aG {0} $USER, then log in again or use 'sg {0}'.", name)};
}

}  // namespace

void require_pmu() {
    if (!pmu::this_machine().cores.empty()) return;
    const bool advertised = pmu::this_cpu_model().is_intel() ? arch::intel_counters().version != 0
                                                             : arch::amd_counters().has_core_extension;
    if (advertised && arch::is_virtual_machine()) {
        throw Refusal("no PMU: the hypervisor advertises counters that Linux found not to work",
                      "Turn on the virtual PMU in the hypervisor's settings.");
    }
    throw Refusal("no PMU", fmt::format("The driver needs one, and {}.", pmu::no_pmu_explanation()));
}

void require_unshared_pmu() {
    for (const char* module : {"kvm_intel", "kvm_amd"}) {
        const auto setting =
            os::read_file(fmt::format("/sys/module/{}/parameters/enable_mediated_pmu", module));
        if (setting && setting->starts_with('Y')) {
            throw Refusal("KVM hands the PMU to its guests",
                          fmt::format("Use --backend perf, or load {} with enable_mediated_pmu=0.", module));
        }
    }
}

bool may_set_up_driver(const Plan& plan) {
    const char* setting = std::getenv("SEPIA_AUTOLOAD");
    const std::string value = text::lower_case(text::trim(setting != nullptr ? setting : ""));
    const bool off = value == "0" || value == "no" || value == "off" || value == "false";
    return !off && plan.may_load_driver && os::has_capability(CAP_SYS_MODULE);
}

Device open_device(const Plan& plan) {
    if (!os::exists(SEPIA_DEVICE) && !os::exists(kLoadedModule)) load_module(plan);
    Device device{os::Descriptor(::open(SEPIA_DEVICE, O_RDWR | O_CLOEXEC))};
    if (!device.descriptor) throw refusal_to_open(errno);
    if (device.call(SEPIA_IOC_INFO, device.info)) return device;

    const std::string reason = errno == EPROTO
                                   ? fmt::format("the loaded driver has ABI version {}, and this program {}",
                                                 device.info.request.version, SEPIA_ABI_VERSION)
                                   : SEPIA_DEVICE " is not Sepia's driver (" + errno_text(errno) + ")";
    throw Refusal(reason, fmt::format("Run: {} && {} -r", script("build-driver"), script("insmod-sep")));
}

}  // namespace sepia::collector::driver
