#include "common/symbols/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>

#include "common/os/error.h"
#include "common/text/split.h"

namespace sepia::symbols {
namespace {

constexpr const char* kLibrary = "libdebuginfod.so.1";

// Loaded on first use: linking it would make every start of Sepia load curl and its TLS libraries.
struct Library {
    Library() {
        void* handle = ::dlopen(kLibrary, RTLD_LAZY | RTLD_LOCAL);
        const auto load = [&]<class Function>(Function& function, const char* name) {
            function = handle != nullptr ? reinterpret_cast<Function>(::dlsym(handle, name)) : nullptr;
            if (function == nullptr) complete = false;
        };
        load(begin, "debuginfod_begin");
        load(end, "debuginfod_end");
        load(find_debuginfo, "debuginfod_find_debuginfo");
        load(get_url, "debuginfod_get_url");
        load(get_user_data, "debuginfod_get_user_data");
        load(set_progressfn, "debuginfod_set_progressfn");
        load(set_user_data, "debuginfod_set_user_data");
    }

    bool complete = true;
    decltype(&debuginfod_begin) begin = nullptr;
    decltype(&debuginfod_end) end = nullptr;
    decltype(&debuginfod_find_debuginfo) find_debuginfo = nullptr;
    decltype(&debuginfod_get_url) get_url = nullptr;
    decltype(&debuginfod_get_user_data) get_user_data = nullptr;
    decltype(&debuginfod_set_progressfn) set_progressfn = nullptr;
    decltype(&debuginfod_set_user_data) set_user_data = nullptr;
};

const Library& library() {
    static const Library kLoaded;
    return kLoaded;
}

std::string environment(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? std::string(text::trim(value)) : "";
}

uint64_t seconds_from(const char* variable, uint64_t fallback) {
    const auto seconds = text::parse_integer<int32_t>(environment(variable));
    return !seconds ? fallback : *seconds > 0 ? *seconds : INT32_MAX;
}

struct Transfer {
    Nanoseconds deadline = 0;
    Nanoseconds longest_silence = 0;
    Nanoseconds last_heard = os::now();
    long bytes = 0;
    bool stopped = false;
};

// Called at least once a second. `done` counts bytes only once a server has answered, which sets the URL.
int watch(debuginfod_client* client, long done, long /*total*/) {
    Transfer& transfer = *static_cast<Transfer*>(library().get_user_data(client));
    const Nanoseconds now = os::now();
    if (library().get_url(client) != nullptr && std::exchange(transfer.bytes, done) != done)
        transfer.last_heard = now;
    transfer.stopped = now >= transfer.deadline || now - transfer.last_heard >= transfer.longest_silence;
    return transfer.stopped ? 1 : 0;
}

// The library takes a stopped transfer for "not found", and says so with an empty file in its cache. That
// would fail the next try for ten minutes. The places are in debuginfod-client-config(7).
void forget_miss(const std::string& build_id) {
    const std::string home = environment("HOME");
    const std::string caches = environment("XDG_CACHE_HOME");
    for (const std::string& cache :
         {environment(DEBUGINFOD_CACHE_PATH_ENV_VAR), home + "/.debuginfod_client_cache",
          (caches.empty() ? home + "/.cache" : caches) + "/debuginfod_client"}) {
        const std::string marker = fmt::format("{}/{}/debuginfo", cache, build_id);
        struct stat status {};
        if (!cache.empty() && ::lstat(marker.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
            status.st_size == 0) {
            ::unlink(marker.c_str());
        }
    }
}

}  // namespace

Debuginfod::Debuginfod()
    : enabled_(!environment(DEBUGINFOD_URLS_ENV_VAR).empty()),
      longest_silence_(seconds_from("DEBUGINFOD_TIMEOUT", kLongestSilence)),
      longest_total_(seconds_from("DEBUGINFOD_MAXTIME", kLongestTotal)) {}

elf::SharedImage Debuginfod::fetch(const std::string& build_id) {
    // The id may come from someone else's result, and becomes part of a URL and a path.
    const bool is_hex =
        !build_id.empty() && build_id.find_first_not_of("0123456789abcdef") == std::string::npos;
    if (!enabled_ || !is_hex || build_id.size() > 128 || !problem().empty()) return nullptr;
    const std::unique_ptr<debuginfod_client, decltype(library().end)> client(
        library().complete ? library().begin() : nullptr, library().end);
    if (!client) {
        give_up(fmt::format("{} cannot be loaded. Install libdebuginfod1", kLibrary));
        return nullptr;
    }

    Transfer transfer{start_ + longest_total_ * kSecond, longest_silence_ * kSecond};
    library().set_user_data(client.get(), &transfer);
    library().set_progressfn(client.get(), watch);
    char* path = nullptr;
    const int status = library().find_debuginfo(
        client.get(), reinterpret_cast<const unsigned char*>(build_id.c_str()), 0, &path);
    const std::unique_ptr<char, decltype(&std::free)> owned_path(path, std::free);
    if (status >= 0) return std::make_shared<const elf::Image>(os::Descriptor(status), path);

    if (transfer.stopped || status == -ETIME) {
        forget_miss(build_id);
        give_up(os::now() >= transfer.deadline
                    ? fmt::format("fetching took over {} s. Raise DEBUGINFOD_MAXTIME", longest_total_)
                    : fmt::format("no answer for {} s. Check DEBUGINFOD_URLS or raise DEBUGINFOD_TIMEOUT",
                                  longest_silence_));
    } else if (status != -ENOENT && status != -EFBIG) {
        give_up(errno_text(-status) + ". Check DEBUGINFOD_URLS");
    }
    return nullptr;
}

void Debuginfod::give_up(const std::string& why) {
    const std::lock_guard lock(mutex_);
    if (problem_.empty()) problem_ = "debuginfod: " + why + ", then run 'sepia finalize'.";
}

std::string Debuginfod::problem() const {
    const std::lock_guard lock(mutex_);
    return problem_;
}

}  // namespace sepia::symbols
