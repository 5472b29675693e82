// What a launched program's environment has beyond the collector's own. Its descendants inherit that, also
// those that run as another user, in another root, or after the collection, so an entry must do no harm
// there.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "collector/plan/plan.h"

namespace sepia::collector {

class Environment {
public:
    // NAME=VALUE entries, each of which replaces its variable.
    void set(const std::vector<std::string>& entries);

    // These two keep what the user or an earlier call has put in the variable, and add nothing twice.
    void put_first(const std::string& name, const std::string& addition, char separator);
    void put_last(const std::string& name, const std::string& addition, char separator);

    // NAME=VALUE, for Child::release.
    std::vector<std::string> entries() const;

private:
    std::string value_of(const std::string& name) const;

    std::map<std::string, std::string> values_;
};

// What arrange_runtimes adds to JAVA_TOOL_OPTIONS. It may be empty.
std::string java_options(const Plan& plan);

// Adds what language runtimes need, whatever the program is: it may start one.
void arrange_runtimes(const Plan& plan, Environment& environment);

}  // namespace sepia::collector
