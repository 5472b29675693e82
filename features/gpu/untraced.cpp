#include "features/gpu/untraced.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "collector/shims/shim_ledger.h"
#include "common/os/files.h"

namespace sepia::collector::gpu {
namespace {

struct OtherRuntime {
    std::string_view stem;  // Of a library.
    std::string_view name;
    std::string_view tool;
};

constexpr OtherRuntime kOtherRuntimes[] = {{"libcuda", "CUDA", "Nsight Systems"},
                                           {"libcudart", "CUDA", "Nsight Systems"},
                                           {"libamdhip64", "HIP", "rocprof"},
                                           {"libze_loader", "Level Zero", "unitrace"}};

constexpr size_t kMostExtensions = 4;

}  // namespace

void Untraced::see_file(const std::string& path) {
    const std::string file = os::base_name(path);
    // A Python wheel's copy has a hash after a dash.
    const std::string_view stem = std::string_view(file).substr(0, file.find_first_of(".-"));
    if (stem == "libOpenCL") loader_ = path;
    for (const OtherRuntime& runtime : kOtherRuntimes) {
        if (stem != runtime.stem || !other_runtimes_.insert(runtime.name).second) continue;
        notes_.push_back(warning(fmt::format(
            "The program loaded {}, but {} calls are not traced: only OpenCL's are. Its CPU time is "
            "sampled as usual. For {}'s kernels, use {}.",
            file, runtime.name, runtime.name, runtime.tool)));
    }
}

void Untraced::see_extension(const std::string& function) {
    if (extensions_.size() < kMostExtensions) extensions_.insert(function);
}

void Untraced::see_notice(const ShimRecord& record) {
    std::span<const std::byte> payload = record.payload;
    const auto count = [&payload] { return take_value<uint64_t>(payload).value_or(0); };
    if (record.kind == kShimNotLoaded) {
        notes_.push_back(warning(
            fmt::format("OpenCL is not traced, since {}. CPU time is sampled as usual.",
                        std::string_view(reinterpret_cast<const char*>(payload.data()), payload.size()))));
    } else if (record.kind == kShimNameless) {
        notes_.push_back(
            warning(fmt::format("The OpenCL calls of {} of the processes are not traced, since "
                                "those are in another pid namespace. Run the collector in it.",
                                count())));
    } else if (record.kind == kShimSandboxed) {
        notes_.push_back(warning(fmt::format(
            "The OpenCL calls of {} of the processes are traced only until those set a seccomp filter.",
            count())));
    } else {
        return;
    }
    is_explained_ = true;
}

void Untraced::see_end(uint64_t lost_calls) {
    if (!loader_.empty() && !has_layer_ && !is_explained_) {
        notes_.push_back(warning(fmt::format(
            "The program loaded {}, but no OpenCL call came through it. Either it made none, or found no "
            "platform, or that loader takes no layers. ocl-icd does from 2.3.0 on: put such a loader first "
            "in "
            "LD_LIBRARY_PATH.",
            loader_)));
    }
    if (!extensions_.empty()) {
        notes_.push_back(
            fmt::format("The program looked up extensions of OpenCL, such as {}. What it queued "
                        "through them is not traced, and counts as idle time of the device.",
                        fmt::join(extensions_, ", ")));
    }
    if (bare_calls_ != 0) {
        notes_.push_back(
            warning(fmt::format("OpenCL calls came faster than their stacks could be read, so {} of "
                                "them have none. A smaller --stack-size would help.",
                                bare_calls_)));
    }
    if (lost_calls != 0) {
        notes_.push_back(
            warning(fmt::format("OpenCL calls came faster than they could be stored, so the result "
                                "lacks {} of them, and the device seems idler than it was.",
                                lost_calls)));
    }
}

}  // namespace sepia::collector::gpu
