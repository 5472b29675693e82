#include "collector/managed/living_target.h"

#include <cerrno>

namespace sepia::collector::managed {

std::string LivingTarget::read(RuntimeAddress address, size_t size) {
    constexpr RuntimeAddress kLowestMapping = 4096;
    if (failure_ != 0 || size == 0 || size > kLargestRead || address < kLowestMapping) return "";
    std::string bytes(size, '\0');
    if (memory_.read(address, bytes.data(), size)) return bytes;
    if (errno != EFAULT && errno != ENOMEM && errno != EINVAL) failure_ = errno;
    return "";
}

void LivingTarget::look_afresh() {
    now_ = os::now();
    memory_.turn_to(pid_);
}

bool LivingTarget::is_forbidden() const {
    return failure_ != 0 && failure_ != ESRCH;
}

Target::Code LivingTarget::code_at(RuntimeAddress address) {
    const Mapping* mapping = code_.find(address);
    if (mapping == nullptr) return Code::none;
    if (mapping->module->source().kind == result::ModuleKind::jit) return Code::generated;
    return mapping->module.get() == library_ ? Code::runtime : Code::other_file;
}

bool LivingTarget::follows_call(RuntimeAddress address) {
    return code_.call_before(address) != unwind::CallSite::none;
}

}  // namespace sepia::collector::managed
