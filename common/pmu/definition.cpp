#include "common/pmu/definition.h"

#include <fmt/format.h>

#include "common/os/error.h"
#include "common/text/nearest.h"
#include "common/text/split.h"

namespace sepia::pmu {
namespace {

struct Field {
    const char* name;
    unsigned shift;
    unsigned width;
    bool intel_only;
};

// Intel SDM volume 3, IA32_PERFEVTSELx; AMD APM volume 2, PerfEvtSeln.
constexpr Field kFields[] = {
    {"event", 0, 8, false},    {"umask", 8, 8, false}, {"edge", 18, 1, false},  {"pc", 19, 1, true},
    {"any", 21, 1, true},      {"inv", 23, 1, false},  {"cmask", 24, 8, false}, {"in_tx", 32, 1, true},
    {"in_tx_cp", 33, 1, true}, {"eq", 36, 1, true},    {"umask2", 40, 8, true},
};
constexpr unsigned kAmdHighSelectShift = 32;

void set_bits(uint64_t& word, unsigned shift, unsigned width, uint64_t value) {
    const uint64_t mask = ((uint64_t{1} << width) - 1) << shift;
    word = (word & ~mask) | ((value << shift) & mask);
}

// Select 0 is no real event: Linux uses it to name the fixed counters, and from unit mask 0x80 the fields of
// PERF_METRICS, which go with the slots counter.
void allow_intel_fixed_counters(uint64_t config, RegisterEncoding& registers) {
    constexpr unsigned kSlotsCounter = 3;
    if (config == 0xc0) registers.fixed_counters = 1U << 0;
    if (config == 0x3c) registers.fixed_counters = 1U << 1;
    if (registers.select != 0 || registers.unit_mask == 0) return;
    registers.general_counters = 0;
    registers.fixed_counters = 1U << (registers.unit_mask > 16 ? kSlotsCounter : registers.unit_mask - 1);
}

}  // namespace

uint64_t general_code(uint64_t config, std::string_view name) {
    if (text::lower_case(name).find("prec_dist") != std::string::npos) return config;
    constexpr std::pair<uint64_t, uint64_t> kCodes[] = {
        {0x100, 0xc0}, {0x200, 0x3c}, {0x500, 0x73}, {0x600, 0x19c}, {0x700, 0x2c2}};
    for (auto [fixed, general] : kCodes) {
        if ((config & 0xffff) == fixed) return config - fixed + general;
    }
    return config;
}

void apply_term(const Term& term, const CpuModel& cpu, Definition& definition) {
    if (term.name == "config") {
        definition.config = term.value;
        return;
    }
    std::vector<std::string> known{"config"};
    for (const char* name : {"config1", "offcore_rsp", "ldlat", "frontend", "snoop_rsp"}) {
        if (!cpu.is_intel()) break;
        known.emplace_back(name);
        if (term.name != name) continue;
        definition.extra = term.value;
        return;
    }
    for (const Field& field : kFields) {
        if (field.intel_only && !cpu.is_intel()) continue;
        known.emplace_back(field.name);
        if (term.name != field.name) continue;
        const bool wide_select = term.name == "event" && cpu.is_amd();
        const unsigned width = wide_select ? 12 : field.width;
        if (term.value >> width != 0)
            throw Error(fmt::format("{}={:#x} does not fit in {} bit(s)", term.name, term.value, width));
        set_bits(definition.config, field.shift, field.width, term.value);
        if (wide_select) set_bits(definition.config, kAmdHighSelectShift, 4, term.value >> 8);
        return;
    }
    throw Error(text::unknown_name("event field", term.name, known));
}

std::optional<RegisterEncoding> register_encoding(const Definition& definition, const CpuModel& cpu) {
    const uint64_t config = definition.config;
    const uint64_t taken = cpu.is_amd() ? 0xf'ff84'ffff : 0xffa4'ffff;
    if ((config & ~taken) != 0 || !(cpu.is_amd() || cpu.is_intel())) return std::nullopt;
    RegisterEncoding registers{
        .select = static_cast<uint16_t>((config & 0xff) | (config >> kAmdHighSelectShift) << 8),
        .unit_mask = static_cast<uint8_t>(config >> 8),
        .counter_mask = static_cast<uint8_t>(config >> 24),
        .edge = (config >> 18 & 1) != 0,
        .invert = (config >> 23 & 1) != 0,
        .any_thread = (config >> 21 & 1) != 0,
        .extra = definition.extra,
        .general_counters = definition.general_counters};
    if (cpu.is_intel()) allow_intel_fixed_counters(config, registers);
    return registers;
}

}  // namespace sepia::pmu
