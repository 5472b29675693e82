#include "collector/python/live_reader.h"

#include <elf.h>
#include <fmt/format.h>

#include <cstring>

#include "arch/address_space.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::collector::python {
namespace {

constexpr size_t kMostTasksRemembered = 1 << 14;

}  // namespace

bool LiveReader::read_directly(void* to, RuntimeAddress address, size_t bytes) const {
    return os::copy_from_process(tid, address, to, bytes) == bytes;
}

bool LiveReader::read(void* to, RuntimeAddress address, size_t bytes) {
    return bytes == 0 || memory_.read(address, to, bytes);
}

uint32_t LiveReader::own_id_of_thread() {
    if (own_ids_.size() == kMostTasksRemembered) own_ids_.clear();
    const auto [known, is_new] = own_ids_.try_emplace(tid, tid);
    const std::string status = is_new ? os::read_file(fmt::format("/proc/{}/status", tid)).value_or("") : "";
    for (const std::string_view line : text::lines(status)) {
        if (line.starts_with("NSpid:"))
            known->second = text::parse_integer<uint32_t>(text::words(line).back()).value_or(tid);
    }
    return known->second;
}

bool LiveReader::is_thread(RuntimeAddress pthread) {
    if (thread_pointer_) return pthread == *thread_pointer_;
    uint32_t id = 0;
    return read_directly(&id, pthread + arch::kIdInGlibcThread, sizeof id) && id == own_id_of_thread();
}

bool LiveReader::turn_to(uint32_t pid, uint32_t thread) {
    tid = thread;
    could_read_ = false;
    now = os::now();
    memory_.turn_to(thread);
    if (programs_.size() == kMostTasksRemembered) programs_.clear();
    Program& program = programs_[pid];
    if (program.random == 0 || !read_directly(&image, program.random, sizeof image) ||
        image != program.image) {
        program = {};
        const std::string vector = os::read_file(fmt::format("/proc/{}/auxv", thread)).value_or("");
        Elf64_auxv_t entry{};
        for (size_t at = 0; at + sizeof entry <= vector.size(); at += sizeof entry) {
            std::memcpy(&entry, vector.data() + at, sizeof entry);
            if (entry.a_type == AT_PHDR) program.headers = entry.a_un.a_val;
            if (entry.a_type == AT_RANDOM) program.random = entry.a_un.a_val;
        }
        if (!read_directly(&program.image, program.random, sizeof program.image)) return false;
    }
    image = program.image;
    program_headers = program.headers;
    could_read_ = true;
    return true;
}

std::string LiveReader::frames_of(uint32_t pid, uint32_t thread,
                                  std::optional<RuntimeAddress> thread_pointer) {
    thread_pointer_ = thread_pointer;
    return turn_to(pid, thread) ? walker_.frames(*this) : "";
}

std::string LiveReader::describe(uint32_t pid, uint32_t thread, const WantedCode& code) {
    return turn_to(pid, thread) ? walker_.describe(*this, code) : "";
}

bool LiveReader::finds_interpreter(uint32_t pid, uint32_t thread) {
    return turn_to(pid, thread) && walker_.finds_interpreter(*this);
}

}  // namespace sepia::collector::python
