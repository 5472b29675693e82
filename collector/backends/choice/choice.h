// Tries the backends in order of preference.
#pragma once

#include "collector/backends/backend.h"

namespace sepia::collector {

struct ChosenBackend {
    std::unique_ptr<Backend> backend;
    std::string name;
    std::string reason;
    result::Traits traits;
};

// "auto" and each backend's name.
std::vector<std::string> backend_choices();

// Throws Refusal.
std::unique_ptr<Backend> open_named_backend(const std::string& name, const Plan& plan, const Target& target);

// The named backend, or under "auto" the first that accepts. Throws Error with every reason and fix.
ChosenBackend open_backend(const std::string& choice, const Plan& plan, const Target& target);

}  // namespace sepia::collector
