#include "features/branches/exports/bolt.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/os/error.h"
#include "features/branches/exports/executed_code.h"

namespace sepia::analyzer::branch_records {
namespace {

using arch::Flow;
using Edges = std::map<AddressPair, Taken>;

// BOLT numbers local symbols, even those that have no namesake.
std::string bolt_location(const ExecutedCode& code, uint64_t address) {
    const SymbolFunction* function = code.function_at(address);
    if (function == nullptr) return "0 [unknown] 0";
    std::string name;
    for (const char letter : function->name) {
        if (letter == ' ' || letter == '\\') name += '\\';
        name += letter;
    }
    if (function->local_number != 0) name += fmt::format("/{}", function->local_number);
    return fmt::format("1 {} {:x}", name, address - function->start);
}

// BOLT drops a function's whole profile for one edge that its code cannot have, such as an interrupt's.
Edges taken_edges(const ModuleProfile& profile, const ExecutedCode& code) {
    Edges edges;
    for (const auto& [ends, taken] : profile.branches) {
        auto [from, to] = ends;
        const SymbolFunction* source = code.function_at(from);
        const SymbolFunction* target = code.function_at(to);
        if (source != nullptr) {
            const SeenInstruction* branch = source->branch_at(from);
            if (branch == nullptr || branch->target.value_or(to) != to) continue;
            from = branch->address;
        }
        if (target != nullptr ? target->instruction_at(to) == nullptr : source == nullptr) continue;
        Taken& sum = edges[{source != nullptr ? from : kElsewhere, target != nullptr ? to : kElsewhere}];
        sum.count += taken.count;
        sum.mispredicted += taken.mispredicted;
    }
    return edges;
}

// By address, how often a call came back there.
std::map<uint64_t, uint64_t> returns_among(const Edges& edges, const ExecutedCode& code) {
    std::map<uint64_t, uint64_t> returns;
    for (const auto& [ends, taken] : edges) {
        const SymbolFunction* source = code.function_at(ends.first);
        if (source == nullptr || source->instruction_at(ends.first)->flow == Flow::stop)
            returns[ends.second] += taken.count;
    }
    return returns;
}

// The CPU records no branch that is not taken, but BOLT wants every edge between its basic blocks. Those end
// before a label, and after a conditional branch unless a jump follows it.
void add_fall_throughs(const SymbolFunction& function, const std::map<uint64_t, uint64_t>& returns,
                       Edges& edges) {
    for (size_t id = 1; id < function.instructions.size(); ++id) {
        const SeenInstruction& last = function.instructions[id - 1];
        const SeenInstruction& next = function.instructions[id];
        const bool is_direct_jump =
            next.flow == Flow::jump && next.target && *next.target - function.start < function.size;
        if (!next.is_label && (last.flow != Flow::branch || is_direct_jump)) continue;
        const auto returned = last.flow == Flow::call ? returns.find(next.address) : returns.end();
        const uint64_t count = returned != returns.end() ? returned->second : last.continued;
        if (count != 0) edges[{last.address, next.address}].count += count;
    }
}

void write_edges(const ModuleProfile& profile, const ExecutedCode& code, Output& output) {
    Edges edges = taken_edges(profile, code);
    const std::map<uint64_t, uint64_t> returns = returns_among(edges, code);
    for (const SymbolFunction& function : code.functions()) add_fall_throughs(function, returns, edges);
    for (const auto& [ends, taken] : edges) {
        output.write(fmt::format("{} {} {} {}\n", bolt_location(code, ends.first),
                                 bolt_location(code, ends.second), taken.mispredicted, taken.count));
    }
}

// BOLT looks for "cycles" or "instructions" in the event's name, and then divides a block's samples by its
// length to estimate how often it ran. That is as right for time as for cycles.
std::string event_for_bolt(const result::Event& event) {
    if (event.measures_cpu_time) return "cycles";
    std::string name = event.name;
    std::ranges::replace_if(
        name, [](unsigned char letter) { return letter <= ' ' || letter == '\\'; }, '_');
    return name;
}

void write_samples(const ModuleProfile& profile, const ExecutedCode& code, Output& output) {
    output.write(fmt::format("no_lbr {}:\n", event_for_bolt(profile.event)));
    for (const SymbolFunction& function : code.functions()) {
        for (const SeenInstruction& instruction : function.instructions) {
            if (instruction.count != 0)
                output.write(
                    fmt::format("{} {}\n", bolt_location(code, instruction.address), instruction.count));
        }
    }
}

}  // namespace

void write_bolt(const Parts& parts, const Profile& whole, Output& output, const ModuleOptions& options) {
    const ModuleProfile profile = profile_of_module(parts, whole, options);
    const elf::ElfFile binary(profile.binary);
    if (binary.has_section(".note.bolt_info"))
        throw Error(profile.module.name +
                    " has been through BOLT already. Profile the binary that the linker wrote.");
    if (!binary.has_section(".symtab"))
        throw Error(profile.module.name +
                    " is stripped, and BOLT needs its symbols. Profile it before it is stripped.");
    const ExecutedCode code(profile, binary);
    judge_matches(profile, code.matched() == 0 ? 0 : code.matched() + code.in_stubs(),
                  "they do not fit the instructions of any function that has a symbol with a size.");
    profile.blocks.empty() ? write_samples(profile, code, output) : write_edges(profile, code, output);
}

}  // namespace sepia::analyzer::branch_records
