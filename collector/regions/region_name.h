// A function's name as it was typed after --region, and which functions it means.
#pragma once

#include <string>
#include <string_view>

#include "common/symbols/function.h"
#include "common/symbols/script_place.h"

namespace sepia::collector {

// Outer scopes, template arguments and parameters may be left out, and then any match. A leading "::" allows
// no further scope.
class RegionName {
public:
    explicit RegionName(std::string typed);

    const std::string& typed() const { return typed_; }
    bool has_parameters() const { return has_parameters_; }

    // The last word before the parameters: "render" for "Scene::render<int>(int)". Empty for an operator.
    const std::string& identifier() const { return identifier_; }

    // Also for the compiler's clones of it, and the parallel parts that OpenMP takes out of it.
    bool matches_symbol(std::string_view symbol) const;
    bool matches(const symbols::Function& function) const;
    bool matches(const symbols::ScriptFunction& function) const;  // Whose scopes end in a dot.

private:
    bool ends(std::string_view name) const;

    std::string typed_;
    std::string wanted_;  // Without spaces.
    std::string identifier_;
    bool is_anchored_ = false;
    bool has_parameters_ = false;
};

}  // namespace sepia::collector
