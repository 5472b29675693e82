#include "collector/import/perf_data/descriptions.h"

#include <algorithm>
#include <array>
#include <climits>

#include "common/elf/elf_file.h"
#include "common/os/files.h"
#include "common/pmu/cpu.h"
#include "common/symbols/byte_reader.h"
#include "common/text/split.h"

namespace sepia::collector::perf_data {
namespace {

using symbols::ByteReader;

enum Feature : uint8_t {
    kTracing = 1,
    kBuildIds = 2,
    kHost = 3,
    kRelease = 4,
    kVersion = 5,
    kArchitecture = 6,
    kCpuCount = 7,
    kCpuName = 8,
    kCpuId = 9,
    kCommand = 11,
    kEventNames = 12,
    kTopology = 13,
    kPmus = 16,
    kGroups = 17,
    kStat = 19,
    kSampleTimes = 21,
    kDirectory = 24,
};

constexpr uint16_t kBuildIdHasSize = 1 << 15;
constexpr size_t kLongestBuildId = 20;
constexpr uint64_t kUpdateOfName = 2;

std::string read_string(ByteReader& in) {
    return std::string(text_in(in.bytes(in.read<uint32_t>())));
}

// Calls `read_item` as often as the next word says, while there are bytes.
template <class ReadItem>
void read_list(ByteReader& in, ReadItem read_item) {
    for (auto left = in.read<uint32_t>(); left != 0 && !in.empty(); --left) read_item();
}

std::vector<std::string> read_strings(ByteReader& in) {
    std::vector<std::string> strings;
    read_list(in, [&] { strings.push_back(read_string(in)); });
    return strings;
}

bool is_module_path(std::string_view path) {
    return path.starts_with('[') ? !path.starts_with(kKernelPath)
                                 : path.find(".ko") != std::string_view::npos;
}

void add_build_id(uint16_t misc, std::string_view body, Recording& recording) {
    const unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER) return;
    ByteReader in(body);
    in.read<uint32_t>();  // Which machine.
    std::string_view id = in.bytes(kLongestBuildId);
    const auto size = static_cast<uint8_t>(in.read<uint32_t>());
    if ((misc & kBuildIdHasSize) != 0) id = id.substr(0, size);
    // Older versions pad a short id with zeros.
    while ((misc & kBuildIdHasSize) == 0 && id.ends_with(std::string_view("\0\0\0\0", 4)))
        id.remove_suffix(4);
    std::string path(text_in(in.rest()));
    if (in.failed() || id.empty()) return;
    if (mode == PERF_RECORD_MISC_KERNEL && !is_module_path(path))
        path = kKernelPath;  // It may name a vmlinux.
    recording.build_ids[path].insert(elf::to_hex(id));
}

void read_build_ids(ByteReader in, Recording& recording) {
    while (!in.empty()) {
        const auto header = in.read<perf_event_header>();
        add_build_id(header.misc, in.bytes(header.size - sizeof header), recording);
    }
}

void read_event_names(ByteReader in, Recording& recording) {
    const auto count = in.read<uint32_t>();
    const auto attribute_bytes = in.read<uint32_t>();
    for (size_t index = 0; index < count && !in.empty(); ++index) {
        in.bytes(attribute_bytes);
        const uint64_t ids = in.read<uint32_t>();
        std::string name = read_string(in);
        const auto counter = recording.counters.find(ByteReader(in.bytes(ids * 8)).read<uint64_t>());
        const size_t event = counter != recording.counters.end() ? counter->second.event : index;
        if (!in.failed() && event < recording.events.size()) recording.events[event].name = std::move(name);
    }
}

void read_groups(ByteReader in, Recording& recording) {
    size_t next = 0;
    read_list(in, [&] {
        read_string(in);
        const auto leader = in.read<uint32_t>();
        const size_t end = std::min(size_t{leader} + in.read<uint32_t>(), recording.events.size());
        for (next = std::max<size_t>(next, leader); next < end; ++next)
            recording.events[next].leader = leader;
    });
}

void add_tracepoint(std::string_view system, std::string_view format, Recording& recording) {
    std::string_view rest = format;
    std::string_view name = text::take_until(rest, '\n');
    std::string_view id = text::take_until(rest, '\n');
    if (text::take_until(name, ':') != "name" || text::take_until(id, ':') != "ID") return;
    if (const auto number = text::parse_integer<uint64_t>(text::trim(id))) {
        recording.tracepoints[*number] = {std::string(system) + ":" + std::string(text::trim(name)),
                                          std::string(format)};
    }
}

// As trace-cmd.dat.v6(5) lays it out.
void read_tracing_data(ByteReader in, Recording& recording) {
    if (!in.skip("\x17\x08\x44tracing")) return;
    const auto file = [&in] { return in.bytes(in.read<uint64_t>()); };
    in.text();    // The version,
    in.bytes(6);  // the byte order, and the sizes of a long and of a page.
    for (int header = 0; header < 2; ++header) {
        in.text();
        file();
    }
    read_list(in, [&] { add_tracepoint("ftrace", file(), recording); });
    read_list(in, [&] {
        const std::string_view system = in.text().substr(0, NAME_MAX);
        read_list(in, [&] { add_tracepoint(system, file(), recording); });
    });
}

void read_topology(ByteReader in, Recording& recording) {
    read_strings(in);  // The CPUs of each package.
    const std::vector<std::string> cores = read_strings(in);
    if (!cores.empty() && cores.front().size() < 32)
        recording.threads_per_core = pmu::parse_cpu_list(cores.front()).size();
}

void read_id_index(ByteReader in, Recording& recording) {
    for (auto left = in.read<uint64_t>(); left != 0 && !in.empty(); --left) {
        const auto [id, index, cpu, tid] = in.read<std::array<uint64_t, 4>>();
        const auto counter = recording.counters.find(id);
        if (counter != recording.counters.end() && cpu < INT32_MAX) counter->second.cpu = cpu;
    }
}

}  // namespace

void add_event(std::string_view attributes, std::string_view ids, Recording& recording) {
    const auto index = static_cast<uint32_t>(recording.events.size());
    RecordedEvent& event = recording.events.emplace_back(RecordedEvent{.leader = index});
    attributes.copy(reinterpret_cast<char*>(&event.attributes), sizeof event.attributes);
    event.layout = perf_records::Layout(event.attributes);
    for (ByteReader in(ids); in.rest().size() >= sizeof(uint64_t);)
        recording.counters[in.read<uint64_t>()] = {index};
}

bool is_useful_feature(uint64_t feature) {
    return feature <= kDirectory;
}

void add_feature(uint64_t feature, std::string_view bytes, Recording& recording) {
    static const std::map<uint64_t, std::string Recording::*> kTexts = {
        {kHost, &Recording::host},
        {kRelease, &Recording::kernel_release},
        {kVersion, &Recording::perf_version},
        {kArchitecture, &Recording::architecture},
        {kCpuName, &Recording::cpu_name},
        {kCpuId, &Recording::cpu_id}};
    ByteReader in(bytes);
    if (const auto text = kTexts.find(feature); text != kTexts.end())
        recording.*text->second = read_string(in);
    if (feature == kTracing) read_tracing_data(in, recording);
    if (feature == kBuildIds) read_build_ids(in, recording);
    if (feature == kCommand) recording.command = read_strings(in);
    if (feature == kEventNames) read_event_names(in, recording);
    if (feature == kTopology) read_topology(in, recording);
    if (feature == kGroups) read_groups(in, recording);
    if (feature == kStat) recording.is_of_perf_stat = true;
    if (feature == kDirectory) recording.has_thread_files = true;
    if (feature == kCpuCount) recording.cpu_count = in.read<std::array<uint32_t, 2>>()[1];  // Online.
    if (feature == kSampleTimes) {
        const auto [first, last] = in.read<std::array<Nanoseconds, 2>>();
        recording.duration = last - std::min(first, last);
    }
    if (feature == kPmus) {
        read_list(in, [&] {
            std::string& name = recording.pmus[in.read<uint32_t>()];
            name = read_string(in);
        });
    }
}

void add_description(const Record& record, Recording& recording) {
    ByteReader in(record.body);
    if (record.type == kTracingData) read_tracing_data(in, recording);
    if (record.type == kBuildId) add_build_id(record.misc, record.body, recording);
    if (record.type == kIdIndex) read_id_index(in, recording);

    const auto first_word = in.read<uint64_t>();
    if (record.type == kFeature) add_feature(first_word, in.rest(), recording);
    if (record.type == kEventType)
        recording.tracepoints.try_emplace(first_word, Tracepoint{std::string(text_in(in.rest()))});
    if (record.type == kEventUpdate && first_word == kUpdateOfName) {
        const auto counter = recording.counters.find(in.read<uint64_t>());
        if (counter != recording.counters.end())
            recording.events[counter->second.event].name = text_in(in.rest());
    }
}

// perf writes "GenuineIntel,6,85,4", all in decimal. Other writers spell it as we do.
std::optional<pmu::CpuModel> cpu_model_of(const Recording& recording) {
    const std::vector<std::string_view> parts = text::split(recording.cpu_id, ',');
    if (parts.size() != 4) return pmu::parse_cpu_model(recording.cpu_id);
    const auto number = [&parts](size_t index) { return text::parse_integer<unsigned>(parts[index]); };
    if (!number(1) || !number(2)) return std::nullopt;
    return pmu::CpuModel{std::string(parts[0]), number(1).value_or(0), number(2).value_or(0), number(3)};
}

void add_kernel_mapping(uint64_t start, uint64_t length, uint64_t offset, std::string_view path,
                        const std::string& build_id, Recording& recording) {
    if (path.starts_with(kKernelPath)) {
        recording.kernel_symbol = path.substr(std::string_view(kKernelPath).size());
        recording.kernel_symbol_address = offset;
        if (!build_id.empty()) recording.build_ids[kKernelPath] = {build_id};
    } else if (is_module_path(path)) {
        // As kallsyms spells it.
        std::string name = os::base_name(path.starts_with('[') ? path.substr(1, path.size() - 2) : path);
        name = name.substr(0, name.find(".ko"));
        std::ranges::replace(name, '-', '_');
        recording.kernel_code[start] = {start + length, std::move(name)};
    }
}

}  // namespace sepia::collector::perf_data
