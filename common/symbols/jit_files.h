// The files in which one process names its generated code: a perf map, and perhaps a jitdump file.
#pragma once

#include "common/symbols/jit_dump.h"
#include "common/symbols/perf_map.h"

namespace sepia::symbols {

// Its methods are those of the two, and the jitdump file has the first word.
class JitFiles {
public:
    explicit JitFiles(PerfMap map, const std::shared_ptr<const os::Descriptor>& dump = nullptr)
        : map_(std::move(map)) {
        if (dump) dump_.emplace(dump);
    }

    bool refresh() {
        const bool dump_grew = dump_ && dump_->refresh();
        return map_.refresh() || dump_grew;
    }

    void finish() {
        map_.finish();
        if (dump_) dump_->finish();
    }

    const JitEntry* find(uint64_t address) const {
        const JitEntry* entry = dump_ ? dump_->find(address) : nullptr;
        return entry != nullptr ? entry : map_.find(address);
    }

    // For a sample whose time is not at hand: the address's only name, else kReusedAddress. Null for none.
    const JitEntry* find_certain(uint64_t address) const {
        const bool is_in_dump = dump_ && dump_->find(address) != nullptr;
        return (is_in_dump ? dump_->is_reused(address) : map_.is_reused(address)) ? &reused_ : find(address);
    }

    JitDump* dump() { return dump_ ? &*dump_ : nullptr; }

    // `met_reuse` says that some sample has got kReusedAddress.
    std::string problem(bool met_reuse) const {
        if (dump_ && !dump_->problem().empty()) return dump_->problem();
        if (!map_.problem().empty() || !met_reuse) return map_.problem();
        return "its runtime put several functions at one address, without telling in time when. Have it "
               "write "
               "each name at once, best to a jitdump file, while 'sepia collect' runs";
    }

private:
    PerfMap map_;
    std::optional<JitDump> dump_;
    JitEntry reused_{.name = std::string(kReusedAddress)};
};

}  // namespace sepia::symbols
