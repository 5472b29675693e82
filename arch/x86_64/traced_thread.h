// The registers that the tracer of a counting run changes, and the few instructions that it plants.
#pragma once

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>

namespace sepia::arch {

inline constexpr std::string_view kSystemCallCode = "\x0f\x05";

class TracedRegisters {
public:
    explicit TracedRegisters(pid_t tid) : tid_(tid) { ::ptrace(PTRACE_GETREGS, tid, 0, &values_); }

    void store() const { ::ptrace(PTRACE_SETREGS, tid_, 0, &values_); }

    bool is_64_bit() const { return values_.cs == 0x33; }  // Nor is one that was killed.
    uint64_t pc() const { return values_.rip; }
    uint64_t sp() const { return values_.rsp; }
    int64_t result() const { return values_.rax; }
    bool has_returned_from_handler() const {
        return values_.orig_rax == UINT64_MAX;
    }  // At the end of a call.

    void set_pc(uint64_t pc) { values_.rip = pc; }
    void set_counters(uint64_t address) { values_.gs_base = address; }

    // `site` holds kSystemCallCode.
    void prepare_call(uint64_t site, uint64_t number, const std::array<uint64_t, 6>& arguments) {
        user_regs_struct& r = values_;
        std::tie(r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9) = std::tuple_cat(arguments);
        r.rax = number;
        r.orig_rax = UINT64_MAX;
        r.rip = site;
    }

    // Of a thread that has just made another, or a process.
    uint64_t clone_flags() const {
        if (values_.orig_rax == SYS_clone3) return ::ptrace(PTRACE_PEEKDATA, tid_, values_.rdi, 0);
        return values_.orig_rax == SYS_clone ? values_.rdi : values_.orig_rax == SYS_vfork ? CLONE_VM : 0;
    }

private:
    pid_t tid_;
    user_regs_struct values_{};
};

// A function that traps unless the low 30 bits at `futex` are zero. The thread then stops at its last byte.
inline std::string trapping_function(uint64_t futex) {
    // push rax; mov eax, [futex]; test eax, 0x3fffffff; pop rax; jz 1f; int3; 1: ret
    return "\x50\xa1" + std::string(reinterpret_cast<const char*>(&futex), sizeof futex) +
           "\xa9\xff\xff\xff\x3f\x58\x74\x01\xcc\xc3";
}

// The bytes of a function that does nothing, if `code` starts with one; else 0.
inline size_t size_of_empty_function(std::string_view code) {
    for (const std::string_view body : {"\xc3", "\xf3\xc3", "\xf3\x0f\x1e\xfa\xc3"}) {
        if (code.starts_with(body)) return body.size();
    }
    return 0;
}

}  // namespace sepia::arch
