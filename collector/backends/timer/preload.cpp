#include "collector/backends/timer/preload.h"

#include <fmt/format.h>

#include "common/elf/elf_file.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/os/installed.h"

namespace sepia::collector::timer {

std::string find_agent() {
    return os::installed_library("libsepia-agent.so");
}

void preload(const std::string& library, Environment& environment) {
    if (library.find_first_of(":;$") != std::string::npos)
        throw Error(fmt::format("the loader cannot take its path, {}, which holds ':', ';' or '$'", library));
    // AddressSanitizer otherwise refuses to start behind a preloaded library.
    environment.put_last("ASAN_OPTIONS", "verify_asan_link_order=0", ':');
    // The loader splits LD_PRELOAD at spaces too, but not its search path.
    const bool has_space = library.find(' ') != std::string::npos;
    if (has_space) environment.put_last("LD_LIBRARY_PATH", os::directory_name(library), ':');
    environment.put_last("LD_PRELOAD", has_space ? os::base_name(library) : library, ':');
}

std::vector<std::string> preload_environment(const std::string& agent) {
    Environment environment;
    preload(agent, environment);
    return environment.entries();
}

std::string why_it_cannot_load_the_agent(const std::string& program) {
    const elf::SharedImage image = elf::open_image(program);
    if (!image) return "";
    try {
        const elf::ElfFile file(image);
        const GElf_Phdr* interpreter = file.find_segment(PT_INTERP);
        if (interpreter == nullptr) return "is statically linked";
        if (!file.is_64_bit()) return "is a 32-bit program";
        const std::string loader = file.read(ElfAddress{interpreter->p_vaddr}, interpreter->p_filesz);
        return loader.find("ld-musl") != std::string::npos ? "is linked with musl" : "";
    } catch (const Error&) {
        return "";
    }
}

}  // namespace sepia::collector::timer
