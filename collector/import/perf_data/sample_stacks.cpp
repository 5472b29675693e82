#include "collector/import/perf_data/sample_stacks.h"

#include "arch/perf_registers.h"
#include "collector/perf_records/sample_parts.h"
#include "common/symbols/byte_reader.h"

namespace sepia::collector::perf_data {
namespace {

using symbols::ByteReader;

void take_calls(std::string_view branches, RecordBatch& batch, SampleStacks& stacks) {
    std::vector<RuntimeAddress> chain;
    for (ByteReader in(branches); !in.empty();) {
        const auto [from, to, flags] = in.read<perf_records::Branch>();
        if (chain.empty()) chain.push_back(stacks.user_chain.empty() ? to : stacks.user_chain.front());
        chain.push_back(from + 1);  // As a return address, it stands for the byte before it.
    }
    if (chain.empty() && !stacks.user_chain.empty()) chain.push_back(stacks.user_chain.front());
    stacks.user_chain = batch.copy(std::span<const RuntimeAddress>(chain));
    stacks.chain_origin = ChainOrigin::branches;
}

}  // namespace

bool has_stack_dumps(const perf_event_attr& attributes) {
    return (attributes.sample_type & PERF_SAMPLE_STACK_USER) != 0 &&
           (attributes.sample_type & PERF_SAMPLE_REGS_USER) != 0;
}

bool has_branch_stacks(const perf_event_attr& attributes) {
    return (attributes.sample_type & PERF_SAMPLE_BRANCH_STACK) != 0 &&
           (attributes.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0;
}

bool has_stacks(const perf_event_attr& attributes) {
    return (attributes.sample_type & PERF_SAMPLE_CALLCHAIN) != 0 || has_stack_dumps(attributes) ||
           has_branch_stacks(attributes);
}

SampleStacks* decode_stacks(const perf_records::SampleTail& sample, const perf_event_attr& attributes,
                            bool is_native, std::string_view deferred, RecordBatch& batch) {
    SampleStacks& stacks = *batch.new_stacks();
    perf_records::copy_chain(sample.chain, batch, stacks);
    if (!deferred.empty()) {
        stacks.user_chain = perf_records::copy_addresses(deferred, batch);
        stacks.chain_origin = ChainOrigin::frame_pointers;
    }
    const bool lacks_user_side =
        has_stack_dumps(attributes) && sample.user_registers.abi == PERF_SAMPLE_REGS_ABI_NONE;
    if (has_stack_dumps(attributes) && is_native && !sample.user_registers.words.empty() &&
        (attributes.sample_regs_user & arch::kNeededRegisters) == arch::kNeededRegisters) {
        perf_records::copy_user_state(sample, attributes.sample_regs_user, batch, stacks);
    } else if (has_branch_stacks(attributes)) {
        take_calls(sample.branches, batch, stacks);
    } else if (attributes.exclude_callchain_user && !lacks_user_side) {
        stacks.chain_origin = ChainOrigin::left_out;
    }
    return &stacks;
}

}  // namespace sepia::collector::perf_data
