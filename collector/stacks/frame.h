// One place in some code, apart from any process, and how addresses and names become one.
#pragma once

#include <map>
#include <string>

#include "collector/tracking/task_table.h"

namespace sepia::collector {

enum class FrameKind : uint8_t {
    native,     // `offset` is in the file.
    kernel,     // `offset` is the address; the namer makes it relative.
    jit,        // `offset` is the address.
    unmapped,   // Likewise, but no mapping covers it.
    synthetic,  // No code: a name that stands in for a stack.
};

// It lasts no longer than the mapping that it was made from.
struct Frame {
    FrameKind kind = FrameKind::native;
    CodeModule* code = nullptr;
    uint64_t offset = 0;
    symbols::SharedJitEntry name;  // Of a synthetic frame, and of JIT code that the target announced.
};

class FrameMaker {
public:
    // `kernel` is null for the running one.
    FrameMaker(const Announcements& announced, SharedModule kernel);

    Frame user(TrackedProcess& process, RuntimeAddress address) const {
        const Mapping* mapping = process.code.find(address);
        if (mapping == nullptr) return {FrameKind::unmapped, unmapped_.get(), address};
        CodeModule* code = mapping->module.get();
        if (code->source().kind != result::ModuleKind::jit)
            return {FrameKind::native, code, mapping->offset_of(address)};
        const auto name = announced_.code_at(process.pid, address);
        return {FrameKind::jit, code, mapping->offset_of(address),
                name ? name : process.jit_name_at(code, address)};
    }

    // The same, with no name for generated code.
    Frame plain(AddressSpace& code, RuntimeAddress address) const {
        const Mapping* mapping = code.find(address);
        if (mapping == nullptr) return {FrameKind::unmapped, unmapped_.get(), address};
        const bool is_generated = mapping->module->source().kind == result::ModuleKind::jit;
        return {is_generated ? FrameKind::jit : FrameKind::native, mapping->module.get(),
                mapping->offset_of(address)};
    }

    Frame kernel(RuntimeAddress address) const { return {FrameKind::kernel, kernel_.get(), address}; }

    Frame synthetic(std::string_view name);

private:
    const Announcements& announced_;
    SharedModule kernel_;
    SharedModule unmapped_;
    SharedModule nowhere_;
    std::map<std::string, symbols::SharedJitEntry, std::less<>> synthetic_names_;
};

}  // namespace sepia::collector
