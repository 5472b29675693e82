#include "common/pmu/builtin_core.h"

#include <fmt/format.h>

#include "common/os/error.h"
#include "common/pmu/machine.h"
#include "common/text/split.h"

namespace sepia::pmu {
namespace {

constexpr std::string_view kFolder = "models/";
constexpr std::string_view kExtension = ".model";

unsigned hex(std::string_view digits) {
    const auto number = text::parse_integer<unsigned>(digits, 16);
    if (!number) throw Error(fmt::format("a built-in model has '{}' for a hexadecimal number", digits));
    return *number;
}

// How many parts of "VENDOR[-FAMILY[-MODEL[..MODEL]]][/CORE_TYPE]" there are, if all match; else 0. A
// pattern that names models is for performance cores unless it says otherwise.
size_t match_length(std::string_view pattern, const CpuModel& cpu, const std::string& core_type) {
    const auto halves = text::split(pattern, '/');
    const auto parts = text::split(halves.front(), '-');
    if (parts[0] != cpu.vendor) return 0;
    if (parts.size() > 1 && text::parse_integer<unsigned>(parts[1]) != cpu.family) return 0;
    if (parts.size() > 2) {
        const auto ends = text::split(parts[2], '.');
        if (cpu.model < hex(ends.front()) || cpu.model > hex(ends.back())) return 0;
        if (core_type != (halves.size() > 1 ? halves.back() : "core")) return 0;
    }
    return parts.size();
}

struct Match {
    std::string model = "generic";
    size_t length = 0;
};

Match best_model(const CpuModel& cpu, const std::string& core_type) {
    Match best;
    for (const DataFile& file : data_files()) {
        if (!file.path.starts_with(kFolder)) continue;
        // [core] comes first, and the rest of the file is not needed here.
        const std::string_view head = file.text.substr(0, file.text.find("\n[", file.text.find("[core]")));
        if (head.find("[core]") == std::string_view::npos) continue;
        const std::string patterns = parse_sections({file.path, head}).front().value("cpus");
        for (const std::string_view pattern : text::words(patterns)) {
            const size_t length = match_length(pattern, cpu, core_type);
            if (length <= best.length) continue;
            best = {std::string(file.path.substr(kFolder.size())), length};
            best.model.resize(best.model.size() - kExtension.size());
        }
    }
    return best;
}

uint64_t sample_after(std::string_view how_often) {
    if (how_often == "constantly") return 2 * kCyclesSampleAfter;
    if (how_often == "often") return kCyclesSampleAfter;
    if (how_often == "sometimes") return kCyclesSampleAfter / 4;
    if (how_often == "rarely") return kCyclesSampleAfter / 20;
    throw Error(fmt::format("a built-in model has '{}' for how often an event occurs", how_often));
}

}  // namespace

BuiltinCore::BuiltinCore(const CpuModel& cpu, const std::string& core_type) {
    include(best_model(cpu, core_type).model);
    for (const Section& section : sections_) {
        if (section.kind == "constraints") read_constraints(section);
    }
    for (const Section& section : sections_) {
        if (section.kind == "events") read_events(section, cpu);
    }
}

void BuiltinCore::include(const std::string& model) {
    for (Section& section : read_data_file(fmt::format("{}{}{}", kFolder, model, kExtension))) {
        if (section.kind != "core") {
            sections_.push_back(std::move(section));
            continue;
        }
        const std::string included = section.value("include");
        for (const std::string_view other : text::words(included)) include(std::string(other));
        name_ = section.value("name");
        general_counters_ =
            text::parse_integer<unsigned>(section.value("counters")).value_or(general_counters_);
        const std::string totals = section.value("totals");
        const auto names = text::words(totals);
        if (!names.empty()) totals_.assign(names.begin(), names.end());
    }
}

void BuiltinCore::read_constraints(const Section& section) {
    constraints_.clear();
    for (const auto& [codes, counters] : section.entries) {
        uint32_t mask = 0;
        for (const int counter : parse_cpu_list(counters)) mask |= 1U << counter;
        for (const std::string_view code : text::words(codes)) {
            const auto halves = text::split(code, ':');
            const auto ends = text::split(halves.front(), '-');
            constraints_.push_back({hex(ends.front()), hex(ends.back()),
                                    halves.size() > 1 ? std::optional(hex(halves.back())) : std::nullopt,
                                    mask});
        }
    }
}

void BuiltinCore::read_events(const Section& section, const CpuModel& cpu) {
    for (const auto& [names, row] : section.entries) {
        const auto columns = text::split(row, '|');
        Definition definition{.description = std::string(text::trim(columns.at(2))),
                              .sample_after = sample_after(text::trim(columns.at(1)))};
        for (const Term& term : parse_event_spec(fmt::format("cpu/{}/", columns[0])).terms)
            apply_term(term, cpu, definition);
        definition.general_counters = allowed_counters(definition.config);
        for (const std::string_view name : text::words(names)) {
            definition.name = name;
            events_.push_back(definition);
        }
    }
}

uint32_t BuiltinCore::allowed_counters(uint64_t config) const {
    const unsigned select = config & 0xff;
    const unsigned unit_mask = config >> 8 & 0xff;
    for (const Constraint& rule : constraints_) {
        if (select >= rule.first_select && select <= rule.last_select &&
            rule.unit_mask.value_or(unit_mask) == unit_mask) {
            return rule.counters;
        }
    }
    return ~uint32_t{};
}

std::vector<std::string> core_types(const CpuModel& cpu) {
    std::vector<std::string> types;
    for (const char* type : {"core", "atom", "lowpower"}) {
        if (best_model(cpu, type).length == 3) types.emplace_back(type);
    }
    if (types.empty()) types.push_back(sole_core_type(cpu));
    return types;
}

}  // namespace sepia::pmu
