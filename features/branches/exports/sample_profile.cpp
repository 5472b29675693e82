#include "features/branches/exports/sample_profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace sepia::analyzer::branch_records {
namespace {

// A field is one set bit for 0. Any other is a clear bit, five bits of the value, and a flag for seven more.
uint32_t take_field(uint32_t& packed) {
    const uint32_t bits = packed;
    if ((bits & 1) != 0) {
        packed >>= 1;
        return 0;
    }
    const bool is_long = (bits & 0x40) != 0;
    packed >>= is_long ? 14 : 7;
    return ((bits >> 1) & 0x1f) | (is_long ? ((bits >> 7) & 0x7f) << 5 : 0);
}

std::string line_start(size_t depth, LineInFunction line) {
    return fmt::format("{:{}}{}{}:", "", depth, line.offset,
                       line.discriminator == 0 ? "" : fmt::format(".{}", line.discriminator));
}

void write_body(const FunctionSamples& function, size_t depth, Output& output) {
    for (const auto& [line, samples] : function.lines) {
        output.write(fmt::format("{} {}", line_start(depth, line), samples.count));
        for (const auto& [callee, count] : samples.callees)
            output.write(fmt::format(" {}:{}", callee, count));
        output.write("\n");
    }
    for (const auto& [call, callee] : function.inlined) {
        output.write(fmt::format("{} {}:{}\n", line_start(depth, call.first), call.second, callee.total));
        write_body(callee, depth + 1, output);
    }
}

}  // namespace

Discriminator unpack_discriminator(uint32_t packed) {
    const uint32_t base = take_field(packed);
    return {base, std::max(take_field(packed), 1U)};
}

void write_sample_profile(const SampleProfile& profile, Output& output) {
    std::vector<const SampleProfile::value_type*> order;
    for (const auto& entry : profile) {
        if (entry.second.total != 0) order.push_back(&entry);
    }
    std::ranges::stable_sort(order, std::greater{}, [](const auto* entry) { return entry->second.total; });
    for (const auto* entry : order) {
        const auto& [name, function] = *entry;
        output.write(fmt::format("{}:{}:{}\n", name, function.total, function.entries));
        write_body(function, 1, output);
    }
}

}  // namespace sepia::analyzer::branch_records
