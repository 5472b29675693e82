#include "collector/backends/perf/probe_sites.h"

#include <fmt/format.h>

#include <cstdio>
#include <filesystem>
#include <set>

#include "collector/regions/file_symbols.h"
#include "collector/regions/region_name.h"
#include "collector/tracking/proc_maps.h"
#include "common/os/files.h"
#include "common/symbols/demangle.h"
#include "common/text/nearest.h"
#include "common/text/shell.h"
#include "common/text/split.h"

namespace sepia::collector::perf {
namespace {

using Paths = std::vector<std::string>;

constexpr size_t kMostSites = 64;

std::string interpreter_of(const std::string& program) {
    try {
        const elf::SharedImage image = elf::open_image(program);
        if (!image) return "";
        const elf::ElfFile file(image);
        const GElf_Phdr* segment = file.find_segment(PT_INTERP);
        if (segment == nullptr) return "";
        const std::string bytes =
            file.read(ElfAddress{segment->p_vaddr}, std::min<uint64_t>(segment->p_filesz, 4096));
        return bytes.substr(0, bytes.find('\0'));
    } catch (const Error&) {
        return "";  // A script.
    }
}

// The dynamic linker knows best where it will find them.
void add_libraries(const std::string& program, Paths& files) {
    const std::string linker = interpreter_of(program);
    if (linker.empty()) return;
    const std::string command = fmt::format("{} --list {} 2>/dev/null </dev/null", text::shell_word(linker),
                                            text::shell_word(program));
    const std::unique_ptr<FILE, int (*)(FILE*)> listing(::popen(command.c_str(), "re"), ::pclose);
    for (char line[8192]; listing && std::fgets(line, sizeof line, listing.get()) != nullptr;) {
        std::string_view path = text::trim(line);
        if (const size_t arrow = path.find(" => "); arrow != std::string_view::npos)
            path.remove_prefix(arrow + 4);
        path = path.substr(0, path.rfind(" (0x"));
        if (path.find('/') != std::string_view::npos) files.emplace_back(path);
    }
}

// A path, or a file of the target by the start of its name: "libc" for libc.so.6, but not for libcrypto.so.3.
Paths files_named(const std::string& typed, const Target& target) {
    Paths files;
    if (typed.find('/') == std::string::npos) files = files_of(target);
    std::erase_if(files, [&typed](const std::string& path) {
        const std::string name = os::base_name(path);
        return name != typed && !name.starts_with(typed + ".") && !name.starts_with(typed + "-");
    });
    if (!files.empty()) return files;
    if (os::exists(typed)) return {std::filesystem::absolute(typed)};
    throw Error(
        fmt::format("cannot probe in {}: it is no file, nor a library that the program starts with. "
                    "Give its path, as in uprobe:/usr/lib/plugin.so:FUNCTION",
                    typed));
}

// The compiler moves pieces of a function to symbols of their own, which no caller calls.
bool is_piece(std::string_view symbol) {
    return symbol.find(".cold") != std::string_view::npos ||
           symbol.find(".part.") != std::string_view::npos ||
           symbol.find("._omp_fn.") != std::string_view::npos;
}

std::vector<uint64_t> entries_in(const FileSymbols& file, const RegionName& name) {
    std::set<uint64_t> offsets;
    for (const symbols::Symbol& symbol : file.list.symbols) {
        if (!name.matches_symbol(symbol.name) || (is_piece(symbol.name) && symbol.name != name.typed()))
            continue;
        if (symbol.kind == symbols::SymbolKind::resolver) {
            throw Error(
                fmt::format("cannot probe {}: it only picks one of several versions when the program loads. "
                            "Probe the one that "
                            "'collect hotspots' shows for this CPU.",
                            name.typed()));
        }
        if (const auto offset = file.binary.offset_of(ElfAddress{symbol.start})) offsets.insert(raw(*offset));
    }
    if (offsets.size() > kMostSites) {
        throw Error(
            fmt::format("cannot probe {}: it names {} functions, and the limit is {}. Add its scope, its "
                        "template arguments or its parameters.",
                        name.typed(), offsets.size(), kMostSites));
    }
    return {offsets.begin(), offsets.end()};
}

std::unique_ptr<FileSymbols> symbols_of(const std::string& path, const Paths& search_directories) {
    try {
        const finalize::CodeSource source{.path = path, .image = elf::open_image(path)};
        return source.image ? std::make_unique<FileSymbols>(source, search_directories) : nullptr;
    } catch (const Error&) {
        return nullptr;
    }
}

std::string did_you_mean(const std::string& typed, const std::set<std::string>& known) {
    const std::vector<std::string> close = text::nearest(typed, {known.begin(), known.end()});
    return close.empty() ? "" : fmt::format(" Did you mean {}?", text::join(close, ", "));
}

Error unknown_function(const RegionName& name, const Paths& files, const Paths& search_directories) {
    std::set<std::string> known;
    for (const std::string& path : files) {
        const auto file = symbols_of(path, search_directories);
        for (size_t index = 0; file && index < file->list.symbols.size(); ++index) {
            const auto function = symbols::demangle(symbols::origin_name(file->list.symbols[index].name));
            known.insert(name.has_parameters() ? function.full_name : function.name);
        }
    }
    const std::string where = files.empty()       ? "any known file"
                              : files.size() == 1 ? files.front()
                                                  : files.front() + " or its libraries";
    return Error(
        fmt::format("cannot probe {}: there is no such function in {}.{} It may be inlined or stripped "
                    "(--search-dir DIR finds "
                    "debug files). For a file that is loaded or run later, write uprobe:PATH:FUNCTION",
                    name.typed(), where, did_you_mean(name.typed(), known)));
}

}  // namespace

Paths files_of(const Target& target) {
    Paths files;
    for (const uint32_t pid : target.processes) {
        const std::string maps = os::read_file(fmt::format("/proc/{}/maps", pid)).value_or("");
        for (const MappingRecord& mapping : executable_mappings(maps)) {
            if (mapping.path.starts_with('/'))
                files.push_back(fmt::format("/proc/{}/root{}", pid, mapping.path));
        }
    }
    if (!target.program.empty()) {
        std::error_code ignored;
        files.push_back(std::filesystem::canonical(target.program, ignored));
        add_libraries(files.back(), files);
    }
    return files;
}

ProbeSites find_probe_sites(const pmu::Trace& probe, const Target& target) {
    const Paths& search_directories = target.search_directories;
    if (probe.kind == pmu::Trace::Kind::kernel_function) return {probe.function};
    const RegionName name(probe.function);
    const Paths files = probe.file.empty() ? files_of(target) : files_named(probe.file, target);
    for (const std::string& path : files) {
        const auto file = symbols_of(path, search_directories);
        if (!file) continue;
        if (auto offsets = entries_in(*file, name); !offsets.empty()) return {path, std::move(offsets)};
    }
    throw unknown_function(name, files, search_directories);
}

Error unknown_kernel_function(const std::string& function) {
    const std::string table = os::read_file("/proc/kallsyms").value_or("");
    std::set<std::string> known;
    for (const std::string_view line : text::lines(table)) {
        const auto words = text::words(line);
        if (words.size() >= 3 && (words[1] == "t" || words[1] == "T") && !words[2].starts_with("__pfx_"))
            known.emplace(words[2]);
    }
    if (known.contains(function)) {
        return Error(
            fmt::format("cannot probe {}: the kernel forbids probes there, or has several functions of "
                        "that name. Probe one of its callers.",
                        function));
    }
    return Error(
        fmt::format("cannot probe {}: the kernel has no such function.{} It may have been inlined; "
                    "/proc/kallsyms lists the others.",
                    function, did_you_mean(function, known)));
}

}  // namespace sepia::collector::perf
