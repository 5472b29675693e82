#include "collector/backends/timer/leak_checkers.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "collector/backends/timer/proc_files.h"
#include "common/elf/elf_file.h"
#include "common/os/error.h"

namespace sepia::collector::timer {
namespace {

bool names_leak_checker(std::string_view text) {
    return text.find("libasan.so") != text.npos || text.find("liblsan.so") != text.npos ||
           text.find("libclang_rt.asan") != text.npos;
}

}  // namespace

bool is_built_with_leak_checker(const std::string& program) {
    const elf::SharedImage image = elf::open_image(program);
    if (!image) return false;
    try {
        const elf::ElfFile file(image);
        const auto contents = [&file](std::string_view name) {
            const elf::Section* section = file.find_section(name);
            return section != nullptr ? file.contents(*section) : "";
        };
        // Few programs but sanitized ones have that section. Clang links the checker in, with its messages.
        return file.has_section(".preinit_array") &&
               (names_leak_checker(contents(".dynstr")) ||
                contents(".rodata").find("LeakSanitizer") != std::string_view::npos);
    } catch (const Error&) {
        return false;
    }
}

bool LeakCheckers::runs_in(uint32_t pid) {
    const std::string path = fmt::format("/proc/{}/exe", pid);
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) return false;
    if (!programs_.contains(pid))
        std::erase_if(programs_, [](const auto& old) { return !thread_exists(old.first); });
    Program& program = programs_[pid];
    if (program.inode != status.st_ino) program = {status.st_ino, is_built_with_leak_checker(path)};
    return program.has_checker;
}

void LeakCheckers::see_mappings(uint32_t pid, const std::vector<MappingRecord>& mappings) {
    for (const MappingRecord& mapping : mappings) {
        if (names_leak_checker(mapping.path)) programs_[pid].has_checker = true;
    }
}

}  // namespace sepia::collector::timer
