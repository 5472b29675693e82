#include "collector/stacks/frame.h"

namespace sepia::collector {
namespace {

SharedModule module_without_file(result::ModuleKind kind) {
    return std::make_shared<CodeModule>(finalize::CodeSource{.kind = kind});
}

}  // namespace

FrameMaker::FrameMaker(const Announcements& announced, SharedModule kernel)
    : announced_(announced),
      kernel_(kernel != nullptr ? std::move(kernel) : module_without_file(result::ModuleKind::kernel)),
      unmapped_(module_without_file(result::ModuleKind::unknown)),
      nowhere_(module_without_file(result::ModuleKind::unknown)) {}

Frame FrameMaker::synthetic(std::string_view name) {
    auto found = synthetic_names_.find(name);
    if (found == synthetic_names_.end()) {
        const uint64_t serial = synthetic_names_.size();
        const symbols::JitEntry entry{serial, 1, std::string(name), serial};
        found = synthetic_names_.emplace(name, std::make_shared<symbols::JitEntry>(entry)).first;
    }
    return {FrameKind::synthetic, nowhere_.get(), found->second->start, found->second};
}

}  // namespace sepia::collector
