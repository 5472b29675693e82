#include "common/os/processes.h"

#include <fmt/core.h>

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

std::optional<ProcessStatus> status_of(uint32_t pid) {
    // After the name, which may hold anything, come fields 3 on of proc(5).
    const std::string stat = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
    const auto fields = text::words(std::string_view(stat).substr(stat.rfind(')') + 1));
    if (fields.size() < 20) return std::nullopt;
    const auto field = [&](size_t number) {
        return text::parse_integer<uint64_t>(fields[number - 3]).value_or(0);
    };
    const Nanoseconds tick = kSecond / ::sysconf(_SC_CLK_TCK);
    return ProcessStatus{.parent = static_cast<uint32_t>(field(4)),
                         .has_ended = (fields[0] == "Z" || fields[0] == "X") && field(20) <= 1,
                         .started = field(22),
                         .user_time = (field(14) + field(16)) * tick,
                         .system_time = (field(15) + field(17)) * tick};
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
