#include "collector/import/perf_data/sample_stacks.h"

#include <array>

#include "arch/perf_registers.h"
#include "common/symbols/byte_reader.h"

namespace sepia::collector::perf_data {
namespace {

using symbols::ByteReader;

constexpr size_t kStackWord = sizeof(uint64_t);
constexpr auto kDeferredContext = static_cast<uint64_t>(-640);

// The copy is aligned.
std::span<const RuntimeAddress> copy_addresses(std::string_view words, RecordBatch& batch) {
    const auto kept = batch.copy(std::as_bytes(std::span(words)));
    return {reinterpret_cast<const RuntimeAddress*>(kept.data()), kept.size() / kStackWord};
}

// The chain is in sections, each opened by a marker. Those of a guest or a hypervisor are passed over.
void split_chain(std::span<const uint64_t> chain, SampleStacks& stacks) {
    const auto is_marker = [](uint64_t entry) { return entry >= static_cast<uint64_t>(PERF_CONTEXT_MAX); };
    for (auto marker = chain.begin(); marker != chain.end();) {
        const auto end = std::find_if(marker + 1, chain.end(), is_marker);
        if (*marker == static_cast<uint64_t>(PERF_CONTEXT_KERNEL)) stacks.kernel_chain = {marker + 1, end};
        if (*marker == static_cast<uint64_t>(PERF_CONTEXT_USER)) stacks.user_chain = {marker + 1, end};
        if (*marker == kDeferredContext) stacks.chain_origin = ChainOrigin::left_out;
        marker = end;
    }
}

void take_calls(std::string_view branches, RecordBatch& batch, SampleStacks& stacks) {
    std::vector<RuntimeAddress> chain;
    for (ByteReader in(branches); !in.empty();) {
        const auto [from, to, flags] = in.read<std::array<uint64_t, 3>>();
        if (chain.empty()) chain.push_back(stacks.user_chain.empty() ? to : stacks.user_chain.front());
        chain.push_back(from + 1);  // As a return address, it stands for the byte before it.
    }
    if (chain.empty() && !stacks.user_chain.empty()) chain.push_back(stacks.user_chain.front());
    stacks.user_chain = batch.copy(std::span<const RuntimeAddress>(chain));
    stacks.chain_origin = ChainOrigin::branches;
}

void take_dump(const SampleFields& sample, uint64_t mask, RecordBatch& batch, SampleStacks& stacks) {
    unwind::UserState& user = stacks.user;
    arch::read_perf_registers(mask, sample.registers, user.registers);
    stacks.has_user_state = true;
    user.is_32_bit = sample.register_abi == PERF_SAMPLE_REGS_ABI_32;
    user.stack_start = user.stack_pointer();
    user.stack_was_cut = sample.stack_was_cut;
    user.stack = batch.copy(std::as_bytes(std::span(sample.stack)));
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

std::optional<uint64_t> deferral_cookie(std::string_view chain) {
    if (chain.size() < 2 * kStackWord) return std::nullopt;
    const auto [marker, cookie] =
        ByteReader(chain.substr(chain.size() - 2 * kStackWord)).read<std::array<uint64_t, 2>>();
    return marker == kDeferredContext ? std::optional(cookie) : std::nullopt;
}

SampleStacks* decode_stacks(const SampleFields& sample, const perf_event_attr& attributes, bool is_native,
                            std::string_view deferred, RecordBatch& batch) {
    SampleStacks& stacks = *batch.new_stacks();
    split_chain(copy_addresses(sample.chain, batch), stacks);
    if (!deferred.empty()) {
        stacks.user_chain = copy_addresses(deferred, batch);
        stacks.chain_origin = ChainOrigin::frame_pointers;
    }
    const bool lacks_user_side =
        has_stack_dumps(attributes) && sample.register_abi == PERF_SAMPLE_REGS_ABI_NONE;
    if (has_stack_dumps(attributes) && is_native && !sample.registers.empty() &&
        (attributes.sample_regs_user & arch::kNeededRegisters) == arch::kNeededRegisters) {
        take_dump(sample, attributes.sample_regs_user, batch, stacks);
    } else if (has_branch_stacks(attributes)) {
        take_calls(sample.branches, batch, stacks);
    } else if (attributes.exclude_callchain_user && !lacks_user_side) {
        stacks.chain_origin = ChainOrigin::left_out;
    }
    return &stacks;
}

}  // namespace sepia::collector::perf_data
