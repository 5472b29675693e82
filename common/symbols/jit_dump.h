// The names in a jitdump file, jit-PID.dump. Linux's tools/perf/Documentation/jitdump-specification.txt
// describes the format.
#pragma once

#include <functional>
#include <string_view>

#include "common/os/descriptor.h"
#include "common/symbols/jit_code.h"

namespace sepia::symbols {

bool is_jit_dump_path(std::string_view path);

class JitDump {
public:
    static constexpr size_t kLongestName = 64 << 10;

    explicit JitDump(std::shared_ptr<const os::Descriptor> file) : file_(std::move(file)) {}

    // The time is by the JIT's clock, which should be CLOCK_MONOTONIC; 0 where the file says that it is not.
    using Visit = std::function<void(const JitEntry& entry, uint64_t time)>;

    // Reads the whole records that were added, and shows `visit` the code that they name. True if there is
    // any.
    bool refresh(const Visit& visit = nullptr);

    // For when the writer has gone, and a record that is still not whole never will be.
    void finish();

    // The latest entry that covers the address, or null.
    const JitEntry* find(uint64_t address) const { return code_.find(address).get(); }
    bool is_reused(uint64_t address) const { return code_.is_reused(address); }

    // As it was loaded. Empty for code that was moved there.
    std::string code_of(const JitEntry& entry) const;
    bool is_64_bit() const { return is_64_bit_; }

    // The damage that cost names, or empty.
    const std::string& problem() const { return problem_; }

private:
    std::string_view read(uint64_t offset, size_t size);
    bool read_header();
    JitEntry load(std::string_view body, uint64_t body_size);  // These two give an empty one for damage.
    JitEntry move(std::string_view body);
    void note_damage();

    std::shared_ptr<const os::Descriptor> file_;
    uint64_t size_ = 0;    // Of the file, when last looked at.
    uint64_t offset_ = 0;  // Of the next record; 0 before the header.
    bool has_ended_ = false;
    bool is_64_bit_ = true;
    bool counts_cycles_ = false;
    std::string window_;
    uint64_t window_offset_ = 0;
    std::string problem_;
    JitCode code_;  // An entry's serial is where its code is in the file.
};

}  // namespace sepia::symbols
