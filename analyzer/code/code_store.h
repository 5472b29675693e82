// The machine code that listings need: from the result, or else from the binary that ran.
#pragma once

#include <deque>

#include "analyzer/code/sampled_function.h"
#include "common/result/code.h"

namespace sepia::analyzer {

struct HeldPiece {
    const result::ModuleCode* code = nullptr;
    const result::CodePiece* piece = nullptr;

    explicit operator bool() const { return piece != nullptr; }
};

// Of one module.
class CodeStore {
public:
    // Each reads nothing if all of the functions' addresses are held already.
    void read_from_part(const result::Part& part, result::ModuleId module,
                        std::span<const SampledFunction* const> all_sampled);
    void read_from_binary(std::span<const SampledFunction* const> all_sampled,
                          const std::vector<std::string>& search_directories);

    HeldPiece find(const SampledFunction& sampled, uint64_t address) const;

    // For an address that is not held, with the fix.
    std::string why_missing(const SampledFunction& sampled, uint64_t address) const;

    std::string md5_of(const std::string& path) const;  // Or empty.

private:
    std::vector<uint64_t> missing_addresses(std::span<const SampledFunction* const> all_sampled) const;
    void add(result::ModuleCode code);

    std::deque<result::ModuleCode> codes_;
    std::multimap<uint64_t, HeldPiece> pieces_;  // By end.
    std::string damage_;
    std::optional<bool> has_binary_;
};

}  // namespace sepia::analyzer
