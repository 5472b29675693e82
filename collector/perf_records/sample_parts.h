// Copies the stacks and the memory access of a parsed sample into a batch.
#pragma once

#include "arch/perf_registers.h"
#include "collector/perf_records/sample.h"
#include "collector/records/records.h"
#include "common/symbols/other_systems.h"

namespace sepia::collector::perf_records {

// The copy is aligned.
inline std::span<const RuntimeAddress> copy_addresses(std::string_view words, RecordBatch& batch) {
    const auto kept = batch.copy(std::as_bytes(std::span(words)));
    return {reinterpret_cast<const RuntimeAddress*>(kept.data()), kept.size() / kWord};
}

// The sections of a guest or a hypervisor are passed over.
inline void copy_chain(std::string_view words, RecordBatch& batch, SampleStacks& stacks) {
    const auto chain = copy_addresses(words, batch);
    const auto is_marker = [](uint64_t entry) { return entry >= static_cast<uint64_t>(PERF_CONTEXT_MAX); };
    for (auto marker = chain.begin(); marker != chain.end();) {
        const auto end = std::find_if(marker + 1, chain.end(), is_marker);
        if (*marker == static_cast<uint64_t>(PERF_CONTEXT_KERNEL)) stacks.kernel_chain = {marker + 1, end};
        if (*marker == static_cast<uint64_t>(PERF_CONTEXT_USER)) stacks.user_chain = {marker + 1, end};
        if (*marker == perf_abi::kContextUserDeferred) stacks.chain_origin = ChainOrigin::left_out;
        marker = end;
    }
}

// `mask` is the event's, and of this machine's architecture.
inline void copy_user_state(const SampleTail& tail, uint64_t mask, RecordBatch& batch, SampleStacks& stacks) {
    if (tail.user_registers.words.empty()) return;
    unwind::UserState& user = stacks.user;
    stacks.has_user_state = true;
    if (mask == arch::kSampledRegisters) {  // As a constant, it leaves just the moves.
        arch::read_perf_registers(arch::kSampledRegisters, tail.user_registers.words, user.registers);
    } else {
        arch::read_perf_registers(mask, tail.user_registers.words, user.registers);
    }
    user.is_32_bit = tail.user_registers.abi == PERF_SAMPLE_REGS_ABI_32;
    user.stack_start = user.stack_pointer();
    user.stack_was_cut = tail.stack_was_cut;
    if (!tail.stack.empty()) batch.copy_stack(std::as_bytes(std::span(tail.stack)), user);
}

// The addresses of a guest or a hypervisor mean nothing in this system. The stacks, if any, are those of the
// thread that runs the guest, and stay. `mode` is the record's.
inline void mark_other_system(unsigned mode, SampleRecord& sample) {
    sample.address = mode == PERF_RECORD_MISC_HYPERVISOR ? symbols::kHypervisorCode : symbols::kGuestCode;
    if (sample.details == nullptr) return;
    sample.details->data_address = 0;
    sample.details->branches = {};
}

inline SampleDetails* copy_memory_access(const SampleHead& head, const SampleTail& tail, RecordBatch& batch) {
    SampleDetails* details = batch.new_details();
    details->latency = static_cast<uint32_t>(tail.weight);  // Other latencies may be above it.
    details->data_address = head.data_address;
    details->data_source = tail.data_source;
    return details;
}

}  // namespace sepia::collector::perf_records
