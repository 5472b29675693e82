#include "collector/launch/environment.h"

#include <cstdlib>

namespace sepia::collector {
namespace {

bool lists(const std::string& list, const std::string& item, char separator) {
    return (separator + list + separator).find(separator + item + separator) != std::string::npos;
}

}  // namespace

void Environment::set(const std::vector<std::string>& entries) {
    for (const std::string& entry : entries) {
        const size_t equals = entry.find('=');
        values_[entry.substr(0, equals)] = entry.substr(equals + 1);
    }
}

std::string Environment::value_of(const std::string& name) const {
    if (const auto own = values_.find(name); own != values_.end()) return own->second;
    const char* inherited = std::getenv(name.c_str());
    return inherited != nullptr ? inherited : "";
}

void Environment::put_first(const std::string& name, const std::string& addition, char separator) {
    const std::string former = value_of(name);
    if (addition.empty() || lists(former, addition, separator)) return;
    values_[name] = former.empty() ? addition : addition + separator + former;
}

void Environment::put_last(const std::string& name, const std::string& addition, char separator) {
    const std::string former = value_of(name);
    if (addition.empty() || lists(former, addition, separator)) return;
    values_[name] = former.empty() ? addition : former + separator + addition;
}

std::vector<std::string> Environment::entries() const {
    std::vector<std::string> entries;
    entries.reserve(values_.size());
    for (const auto& [name, value] : values_) entries.emplace_back(name).append("=").append(value);
    return entries;
}

// No agent and no file: a JVM that cannot read an agent refuses to start.
std::string java_options(const Plan& plan) {
    if (!plan.reads_managed_frames()) return "";
    // Without it, the compilers note the inlined method and the line only where a thread can be stopped.
    const std::string options = "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints";
    return plan.stacks == result::StackMode::frame_pointers ? options + " -XX:+PreserveFramePointer"
                                                            : options;
}

void arrange_runtimes(const Plan& plan, Environment& environment) {
    environment.put_first("JAVA_TOOL_OPTIONS", java_options(plan), ' ');  // The user's own then prevail.
}

}  // namespace sepia::collector
