#include "common/pmu/libpfm.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <perfmon/pfmlib.h>

#include <algorithm>

// The library's function of that name, with its own prototype.
#define LIBPFM(library, function) reinterpret_cast<decltype(&(function))>(dlsym(library, #function))

namespace sepia::pmu {
namespace {

// The privilege, interrupt and enable bits are the backend's business.
constexpr uint64_t kControlBits = 0x530000;

std::vector<pfm_pmu_info_t> core_pmus(void* library) {
    std::vector<pfm_pmu_info_t> pmus;
    // A newer library knows more PMUs than the header that this was built with.
    for (int number = 0; library != nullptr && number < 2 * PFM_PMU_MAX; ++number) {
        pfm_pmu_info_t info{};
        info.size = sizeof info;
        const auto get_info =
            reinterpret_cast<int (*)(int, pfm_pmu_info_t*)>(dlsym(library, "pfm_get_pmu_info"));
        if (get_info(number, &info) == PFM_SUCCESS && info.type == PFM_PMU_TYPE_CORE) pmus.push_back(info);
    }
    return pmus;
}

}  // namespace

Libpfm::Libpfm() : library_(dlopen("libpfm.so.4", RTLD_LAZY | RTLD_LOCAL)) {
    if (library_ != nullptr && LIBPFM(library_, pfm_initialize)() != PFM_SUCCESS) library_ = nullptr;
}

std::string Libpfm::detected_pmu(const std::string& core_type, bool hybrid) const {
    for (const pfm_pmu_info_t& info : core_pmus(library_)) {
        const std::string_view name = info.name;
        if (!info.is_present || name == "ix86arch") continue;
        const bool atom = name.ends_with("_grt") || name.ends_with("_cmt") || name.ends_with("_skt");
        if (!hybrid || core_type == (atom ? "atom" : "core")) return info.name;
    }
    return "";
}

std::optional<Definition> Libpfm::find(const std::string& pmu, const std::string& name) const {
    if (library_ == nullptr || pmu.empty()) return std::nullopt;
    // Intel's A.B.C is the library's A:B_C.
    std::string joined = name;
    const size_t first_dot = std::min(name.find('.'), name.size() - 1);
    std::replace(joined.begin() + first_dot + 1, joined.end(), '.', '_');

    for (const std::string& spelling : {name, joined}) {
        uint64_t codes[8] = {};
        pfm_pmu_encode_arg_t encoding{.codes = codes, .size = sizeof encoding, .count = std::size(codes)};
        const std::string qualified = fmt::format("{}::{}", pmu, spelling);
        if (LIBPFM(library_, pfm_get_os_event_encoding)(qualified.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_NONE,
                                                        &encoding) != PFM_SUCCESS) {
            continue;
        }
        Definition event{.name = name, .config = codes[0] & ~kControlBits};
        if (!pmu.starts_with("amd")) event.config = general_code(event.config, name);
        if (encoding.count > 1) event.extra = codes[1];
        for (char& letter : event.name) letter = static_cast<char>(std::toupper(letter));
        return event;
    }
    return std::nullopt;
}

std::vector<Definition> Libpfm::list(const std::string& pmu) const {
    std::vector<Definition> events;
    for (const pfm_pmu_info_t& info : core_pmus(library_)) {
        if (pmu != info.name) continue;
        for (int index = info.first_event; index != -1; index = LIBPFM(library_, pfm_get_event_next)(index)) {
            pfm_event_info_t event{};
            event.size = sizeof event;
            if (LIBPFM(library_, pfm_get_event_info)(index, PFM_OS_NONE, &event) != PFM_SUCCESS) continue;
            const size_t before = events.size();
            for (int number = 0; number < event.nattrs; ++number) {
                pfm_event_attr_info_t mask{};
                mask.size = sizeof mask;
                if (LIBPFM(library_, pfm_get_event_attr_info)(index, number, PFM_OS_NONE, &mask) ==
                        PFM_SUCCESS &&
                    mask.type == PFM_ATTR_UMASK) {
                    events.push_back({.name = fmt::format("{}.{}", event.name, mask.name),
                                      .description = mask.desc == nullptr ? "" : mask.desc});
                }
            }
            if (events.size() == before) events.push_back({.name = event.name, .description = event.desc});
        }
    }
    return events;
}

}  // namespace sepia::pmu
