#include "collector/managed/living_target.h"

#include <sys/uio.h>

#include <cerrno>

namespace sepia::collector::managed {

bool LivingTarget::copy(RuntimeAddress address, char* into, size_t size) {
    const iovec local{into, size};
    const iovec remote{reinterpret_cast<void*>(address), size};
    const ssize_t count = ::process_vm_readv(static_cast<pid_t>(pid_), &local, 1, &remote, 1, 0);
    if (count < 0 && errno != EFAULT && errno != ENOMEM && errno != EINVAL) failure_ = errno;
    return count == static_cast<ssize_t>(size);
}

std::string LivingTarget::read(RuntimeAddress address, size_t size) {
    constexpr RuntimeAddress kLowestMapping = 4096;
    if (failure_ != 0 || size == 0 || size > kLargestRead || address < kLowestMapping) return "";
    const uint64_t offset = address % kBlockBytes;
    if (offset + size > kBlockBytes) {
        std::string bytes(size, '\0');
        if (!copy(address, bytes.data(), size)) bytes.clear();
        return bytes;
    }
    Block& block = blocks_[address / kBlockBytes % kBlocks];
    if (block.start != address - offset)
        block.start = copy(address - offset, block.bytes.data(), kBlockBytes) ? address - offset : 0;
    return block.start != 0 ? std::string(block.bytes.data() + offset, size) : "";
}

void LivingTarget::look_afresh() {
    now_ = os::now();
    for (Block& block : blocks_) block.start = 0;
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
