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

    JitDump* dump() { return dump_ ? &*dump_ : nullptr; }

    const std::string& problem() const {
        return dump_ && !dump_->problem().empty() ? dump_->problem() : map_.problem();
    }

private:
    PerfMap map_;
    std::optional<JitDump> dump_;
};

}  // namespace sepia::symbols
