// One file's unwind rules, worked out the first time that each address is asked for.
#pragma once

#include "collector/unwind/cfi_decoder.h"
#include "collector/unwind/code_tracer.h"
#include "common/containers/flat_map.h"
#include "common/symbols/go_table.h"
#include "common/symbols/unwind_ranges.h"

namespace sepia::unwind {

// Keyed by exact offset, as the ranges that libdw 0.188 gives for a rule can be wrong.
class RuleCache {
public:
    RuleCache(const elf::ElfFile& file, std::vector<std::string> search_directories)
        : file_(file), decoder_(file, std::move(search_directories)), go_(file) {}

    FrameRule rule_at(FileOffset offset) {
        return rules_.find_or_make(raw(offset), [&] { return work_out_rule(offset); });
    }

    CallSite call_before(FileOffset offset) {
        return call_sites_.find_or_make(raw(offset), [&] { return read_call_site(offset); });
    }

    std::optional<FrameShape> frame_shape_at(FileOffset offset) {
        return shapes_.find_or_make(raw(offset), [&] { return work_out_shape(offset); });
    }

    // `point` is at a file offset.
    std::optional<arch::TracedFrame> traced_frame_at(arch::CodePoint point) {
        return traced_.find_or_make(point.key(), [&] { return trace_frame(point); });
    }

    // How far from `offset` the direct call that ends there leads.
    std::optional<int32_t> direct_call_before(FileOffset offset) const;

    // These decode nothing, so any number of threads may call them. Null where nobody has asked yet.
    const FrameRule* known_rule_at(FileOffset offset) const { return rules_.find(raw(offset)); }
    const CallSite* known_call_before(FileOffset offset) const { return call_sites_.find(raw(offset)); }
    const std::optional<arch::TracedFrame>* known_traced_frame_at(arch::CodePoint point) const {
        return traced_.find(point.key());
    }

private:
    FrameRule work_out_rule(FileOffset offset);
    FrameRule rule_of_go(const symbols::GoFunction& function, ElfAddress address) const;
    std::optional<FrameRule> rule_of_trampoline(ElfAddress address) const;
    std::optional<arch::TracedFrame> trace_frame(arch::CodePoint point);
    FrameRule infer_from_code(ElfAddress address);
    bool is_entry_code(ElfAddress address);
    CallSite read_call_site(FileOffset offset);
    std::optional<FrameShape> work_out_shape(FileOffset offset);

    const elf::ElfFile& file_;
    CfiDecoder decoder_;
    symbols::GoTable go_;
    FlatMap<FrameRule> rules_;
    FlatMap<CallSite> call_sites_;
    std::optional<symbols::UnwindRanges> functions_;
    FlatMap<std::optional<FrameShape>> shapes_;
    std::optional<CodeTracer> tracer_;
    FlatMap<std::optional<arch::TracedFrame>> traced_;
};

}  // namespace sepia::unwind
