#include "features/processor_trace/collecting/address_filters.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <set>

#include "collector/backends/perf/probe_sites.h"
#include "collector/regions/region_filter.h"

namespace sepia::collector::pt {
namespace {

struct FileRange {
    int file = -1;
    uint64_t start = 0;
    uint64_t end = 0;
};

// False where each is in a file of its own.
bool join_nearest(std::vector<FileRange>& ranges) {
    std::optional<size_t> best;
    const auto gap_after = [&ranges](size_t index) {
        return ranges[index + 1].start - std::min(ranges[index + 1].start, ranges[index].end);
    };
    for (size_t index = 0; index + 1 < ranges.size(); ++index) {
        if (ranges[index].file == ranges[index + 1].file && (!best || gap_after(index) < gap_after(*best)))
            best = index;
    }
    if (!best) return false;
    ranges[*best].end = std::max(ranges[*best].end, ranges[*best + 1].end);
    ranges.erase(ranges.begin() + *best + 1);
    return true;
}

}  // namespace

AddressFilters filters_for(const std::vector<std::string>& regions, const Target& target, uint32_t most) {
    if (most == 0) return {.why_not = "this CPU has no address filters"};
    AddressFilters filters;
    std::vector<FileRange> ranges;
    std::set<size_t> found;
    std::set<std::pair<dev_t, ino_t>> seen;
    const ScriptPlaces no_scripts;
    RegionFilter finder(regions, target.search_directories, no_scripts);
    for (const std::string& path : perf::files_of(target)) {
        const elf::SharedImage image = elf::open_image(path);
        struct stat status {};
        if (!image || ::fstat(image->descriptor(), &status) != 0 ||
            !seen.emplace(status.st_dev, status.st_ino).second)
            continue;
        CodeModule module({.path = path, .image = image});
        finder.study(module);
        std::vector<RegionRange> own = module.regions.value_or(std::vector<RegionRange>());
        std::ranges::sort(own, {}, &RegionRange::start);
        for (const auto& [start, end, region] : own) {
            found.insert(region);
            const bool is_alias =
                !ranges.empty() && ranges.back().file == image->descriptor() && end <= ranges.back().end;
            if (end > start && !is_alias) ranges.push_back({image->descriptor(), start, end});
        }
        if (!own.empty()) filters.files.push_back(image);
    }
    if (found.size() < regions.size() || ranges.empty())
        return {.why_not = "a region is not in the program or in a library that it starts with"};
    while (ranges.size() > most) {
        if (!join_nearest(ranges))
            return {.why_not =
                        fmt::format("the regions are in more files than the CPU's {} filter(s)", most)};
    }
    // The kernel splits the text at spaces and commas, which a file's own path may have.
    for (const auto& [file, start, end] : ranges) {
        filters.text += fmt::format("{}filter {:#x}/{:#x}@/proc/self/fd/{}", filters.text.empty() ? "" : ",",
                                    start, end - start, file);
    }
    return filters;
}

}  // namespace sepia::collector::pt
