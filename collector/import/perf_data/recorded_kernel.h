// Names the kernel addresses of a recording, from a list of symbols that is shown to be of the same kernel.
#pragma once

#include "collector/import/perf_data/local_files.h"
#include "common/symbols/kernel_symbols.h"

namespace sepia::collector::perf_data {

class RecordedKernel final : public symbols::KernelNames {
public:
    // `kallsyms` is a copy of the recorded machine's /proc/kallsyms that the user vouches for, or empty.
    RecordedKernel(const Recording& recording, LocalFiles& files, std::string kallsyms)
        : recording_(recording), files_(files), given_list_(std::move(kallsyms)) {}

    std::optional<symbols::KernelPlace> find(uint64_t address) override;
    const std::string& problem() const override { return problem_; }

private:
    void choose_list();
    symbols::KernelPlace find_in(uint64_t start, const KernelCode& code, uint64_t address);

    const Recording& recording_;
    LocalFiles& files_;
    std::string given_list_;
    bool has_chosen_ = false;
    std::optional<symbols::KernelSymbols> symbols_;
    // From the recording's addresses to the list's: each boot puts the kernel elsewhere.
    uint64_t shift_ = 0;
    std::string problem_;
    std::map<uint64_t, symbols::Function> loaded_functions_;
};

}  // namespace sepia::collector::perf_data
