#include "common/os/processes.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::os {
namespace {

std::vector<uint32_t> numbers_in(const std::string& directory) {
    std::vector<uint32_t> numbers;
    for (const std::string& name : list_directory(directory)) {
        if (const auto number = text::parse_integer<uint32_t>(name)) numbers.push_back(*number);
    }
    return numbers;
}

}  // namespace

// The second field is the name, which may hold anything.
StatLine::StatLine(std::string_view text) : fields_(text::words(text.substr(text.rfind(')') + 1))) {}

uint64_t StatLine::number(size_t field) const {
    return field - 3 < fields_.size() ? text::parse_integer<uint64_t>(fields_[field - 3]).value_or(0) : 0;
}

Nanoseconds StatLine::time(size_t field) const {
    return number(field) * (kSecond / ::sysconf(_SC_CLK_TCK));
}

std::optional<ProcessStatus> status_of(uint32_t pid) {
    const std::string text = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
    if (text.empty()) return std::nullopt;
    const StatLine stat(text);
    constexpr uint64_t kForkedWithoutExec = 0x40;   // PF_FORKNOEXEC
    constexpr uint64_t kKernelThread = 0x00200000;  // PF_KTHREAD
    const size_t name_start = text.find('(') + 1;
    std::string name = text.substr(name_start, text.rfind(')') - name_start);
    // Where its code and its arguments start. A reader without the right to trace it is told 1 and 0.
    const uint64_t code = stat.number(26);
    const uint64_t image = (stat.number(9) & kForkedWithoutExec) != 0 || code == 0 ? 0
                           : code == 1 ? std::hash<std::string>{}(name)
                                       : code * 31 + stat.number(48);
    return ProcessStatus{.parent = static_cast<uint32_t>(stat.number(4)),
                         .has_ended = (stat.state() == 'Z' || stat.state() == 'X') && stat.number(20) <= 1,
                         .started = stat.number(22),
                         .user_time = stat.time(14) + stat.time(16),
                         .system_time = stat.time(15) + stat.time(17),
                         .name = std::move(name),
                         .image = image,
                         .is_kernels = (stat.number(9) & kKernelThread) != 0};
}

Nanoseconds ProcessStatus::start_time() const {
    const Nanoseconds since_boot = started * (kSecond / ::sysconf(_SC_CLK_TCK));
    const Nanoseconds awake = now();
    const Nanoseconds suspended = std::max(read_clock(CLOCK_BOOTTIME), awake) - awake;
    return since_boot - std::min(since_boot, suspended);
}

bool has_untaken_stop(uint32_t child, int options) {
    siginfo_t event{};
    return ::waitid(P_PID, child, &event, WSTOPPED | WNOHANG | WNOWAIT | options) == 0 &&
           event.si_code == CLD_STOPPED;
}

std::vector<uint32_t> all_processes() {
    return numbers_in("/proc");
}

std::vector<uint32_t> threads_of(uint32_t pid) {
    return numbers_in(fmt::format("/proc/{}/task", pid));
}

std::vector<uint32_t> with_descendants(std::vector<uint32_t> roots) {
    std::multimap<uint32_t, uint32_t> children;
    for (const uint32_t pid : all_processes()) {
        if (const auto status = status_of(pid)) children.emplace(status->parent, pid);
    }
    std::set<uint32_t> seen;
    std::erase_if(roots, [&](uint32_t pid) { return !seen.insert(pid).second; });
    for (size_t next = 0; next < roots.size(); ++next) {
        for (auto [child, end] = children.equal_range(roots[next]); child != end; ++child) {
            if (seen.insert(child->second).second) roots.push_back(child->second);
        }
    }
    return roots;
}

}  // namespace sepia::os
