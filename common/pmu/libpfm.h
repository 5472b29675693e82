// Event names from libpfm4. The library is loaded on first use, as linking it would slow every start.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/pmu/definition.h"

namespace sepia::pmu {

// Has no events where the library is not installed.
class Libpfm {
public:
    Libpfm();

    // The library's name for this machine's cores of one type, such as "skl"; empty where it has none.
    std::string detected_pmu(const std::string& core_type, bool hybrid) const;

    std::optional<Definition> find(const std::string& pmu, const std::string& name) const;

    // With names and descriptions, but no codes.
    std::vector<Definition> list(const std::string& pmu) const;

private:
    void* library_ = nullptr;  // Never unloaded: its state belongs to the process.
};

}  // namespace sepia::pmu
