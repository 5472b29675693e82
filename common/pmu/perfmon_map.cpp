#include "common/pmu/perfmon_map.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <cerrno>
#include <cstdlib>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::pmu {
namespace {

enum Column : size_t { kModel, kVersion, kPath, kKind, kCoreType, kNativeModel, kRole, kColumns };

std::vector<std::string> columns_of(std::string_view line) {
    const size_t separator = line.find_first_of(",;\t");
    if (separator == std::string_view::npos) return std::vector<std::string>(kColumns);
    std::vector<std::string> columns;
    for (std::string_view field : text::split(line, line[separator])) {
        field = text::trim(field);
        if (field.size() > 1 && field.front() == '"' && field.back() == '"')
            field = field.substr(1, field.size() - 2);
        columns.emplace_back(field);
    }
    columns.resize(kColumns);
    return columns;
}

// "GenuineIntel-6-55-[01234]". Without a stepping, the first row for the model is taken.
bool names_cpu(const std::string& pattern, const CpuModel& cpu) {
    const size_t steppings = pattern.find("-[");
    const auto named = parse_cpu_model(pattern.substr(0, steppings));
    if (!named || named->vendor != cpu.vendor || named->family != cpu.family || named->model != cpu.model)
        return false;
    if (steppings == std::string::npos || !cpu.stepping) return true;
    return fnmatch(&pattern[steppings + 1], fmt::format("{:X}", *cpu.stepping).c_str(), FNM_CASEFOLD) == 0;
}

}  // namespace

std::string perfmon_directory(const std::string& given) {
    const char* setting = std::getenv("SEPIA_PERFMON_DIR");
    return given.empty() && setting != nullptr ? setting : given;
}

PerfmonFiles find_perfmon_files(const std::string& directory, const CpuModel& cpu,
                                const std::string& core_type) {
    if (directory.empty()) return {};
    const std::string path = directory + "/mapfile.csv";
    const auto map = os::read_file(path, size_t{16} << 20);
    if (!map) {
        throw Error(
            fmt::format("cannot read {}: {}. --perfmon-dir and SEPIA_PERFMON_DIR name a copy of "
                        "https://github.com/intel/perfmon.",
                        path, errno_text(errno)));
    }

    PerfmonFiles files;
    const std::string role = core_type == "lowpower" ? "lowpower_atom" : core_type;
    for (const std::string_view line : text::lines(*map)) {
        const std::vector<std::string> columns = columns_of(line);
        if (!names_cpu(columns[kModel], cpu)) continue;
        if (!columns[kRole].empty() && text::lower_case(columns[kRole]) != role) continue;
        const std::string kind = text::lower_case(columns[kKind]);
        const std::string file = directory + (columns[kPath].starts_with('/') ? "" : "/") + columns[kPath];
        if ((kind == "core" || kind == "hybridcore") && files.events.empty()) files.events = file;
        if (kind == "metrics" && files.metrics.empty()) files.metrics = file;
        if (kind == "retire latency") files.retire_latencies = file;
    }
    if (files.events.empty() && cpu.is_intel())
        files.problem = fmt::format("{} names no files for {}.", path, cpu.text());
    for (std::string* file : {&files.retire_latencies, &files.metrics, &files.events}) {
        if (file->empty() || os::exists(*file)) continue;
        files.problem = fmt::format("{} names {}, which is not there.", path, *file);
        file->clear();
    }
    return files;
}

}  // namespace sepia::pmu
