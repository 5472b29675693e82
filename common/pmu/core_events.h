// The events of one kind of core that are known without the machine itself: built in, or in Intel's lists.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/pmu/builtin_core.h"
#include "common/pmu/perfmon_map.h"

namespace sepia::pmu {

class CoreEvents {
public:
    // Reads no Intel list where `perfmon_directory` is empty. Throws Error.
    CoreEvents(const CpuModel& cpu, const std::string& core_type, const std::string& perfmon_directory);

    const CpuModel& cpu() const { return cpu_; }
    const BuiltinCore& builtin() const { return builtin_; }
    const PerfmonFiles& perfmon_files() const { return files_; }
    const std::vector<std::string>& problems() const { return problems_; }

    // By name in lower case.
    const std::map<std::string, Definition>& named() const { return named_; }

    // A vendor's name, a generic one or a raw code, in lower case. An empty name is code 0.
    std::optional<Definition> find(const std::string& name) const;

    // The same text for all ways of writing one event, whatever their modifiers: its code where that is
    // known, else its name and terms.
    std::string identity(const EventSpec& spec) const;

private:
    CpuModel cpu_;
    BuiltinCore builtin_;
    PerfmonFiles files_;
    std::map<std::string, Definition> named_;
    std::map<std::string, Definition> generic_;
    std::vector<std::string> problems_;
};

}  // namespace sepia::pmu
