// The places are those of GDB's manual, "Debugging Information in Separate Files".
#include "common/symbols/debug_files.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <sys/stat.h>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/symbols/byte_reader.h"
#include "common/symbols/target_root.h"

namespace sepia::symbols {
namespace {

constexpr const char* kSystemDebugDirectory = "/usr/lib/debug";

std::optional<uint32_t> crc_of(const elf::Image& image) {
    std::vector<std::byte> block(256 << 10);
    uint32_t crc = 0;
    for (uint64_t offset = 0; offset < image.size(); offset += block.size()) {
        block.resize(std::min<uint64_t>(block.size(), image.size() - offset));
        if (!image.read(FileOffset{offset}, block)) return std::nullopt;
        crc = libdeflate_crc32(crc, block.data(), block.size());
    }
    return crc;
}

bool matches(const elf::ElfFile& file, const DebugIdentity& wanted) {
    if (!file.build_id().empty() && !wanted.build_id.empty()) return file.build_id() == wanted.build_id;
    return wanted.crc && crc_of(*file.image()) == wanted.crc;
}

elf::SharedImage open_image_in(const os::Descriptor& root, const std::string& path) {
    struct stat status {};
    if (::fstat(open_in_root(&root, path, O_PATH).get(), &status) != 0 || !S_ISREG(status.st_mode))
        return nullptr;
    try {
        return std::make_shared<const elf::Image>(open_in_root(&root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY),
                                                  path);
    } catch (const Error&) {
        return nullptr;
    }
}

void add_paths_under(const std::string& tree, const DebugIdentity& wanted, std::vector<std::string>& paths) {
    if (const std::string& id = wanted.build_id; id.size() > 2) {
        paths.push_back(tree + "/.build-id/" + id.substr(0, 2) + "/" + id.substr(2) + ".debug");
    }
    if (!wanted.link.empty())
        paths.push_back(tree + "/" + os::directory_name(wanted.path) + "/" + wanted.link);
}

}  // namespace

DebugIdentity debug_identity(const elf::ElfFile& file) {
    DebugIdentity identity{.build_id = file.build_id(), .path = file.image()->path()};
    if (const elf::Section* section = file.find_section(".gnu_debuglink")) {
        ByteReader reader(file.contents(*section));
        const std::string_view link = reader.text();
        reader.bytes(3 - link.size() % 4);
        const auto crc = reader.read<uint32_t>();
        if (reader.failed()) return identity;
        identity.link = link;
        identity.crc = crc;
    }
    return identity;
}

bool has_dwarf(const elf::ElfFile& file) {
    return file.has_section(".debug_info") || file.has_section(".zdebug_info");
}

void DebugFileChoice::offer(const elf::SharedImage& candidate) {
    if (!candidate || has_dwarf_) return;
    try {
        const elf::ElfFile file(candidate);
        // A file that dwz shares between programs may hold only their strings.
        const bool with_dwarf = symbols::has_dwarf(file) || file.has_section(".debug_str");
        const bool helps =
            with_dwarf || (!best_ && (file.has_section(".symtab") || file.has_section(".debug_frame")));
        if (!helps || !matches(file, wanted_)) return;
        best_ = candidate;
        has_dwarf_ = with_dwarf;
    } catch (const Error&) {
        // The next candidate may be sound.
    }
}

void DebugFileChoice::offer_local_files(const std::vector<std::string>& search_directories,
                                        const os::Descriptor* target_root) {
    std::vector<std::string> searched;
    for (const std::string& directory : search_directories) {
        add_paths_under(directory, wanted_, searched);
        if (!wanted_.link.empty()) searched.push_back(directory + "/" + os::base_name(wanted_.link));
        searched.push_back(directory + "/" + os::base_name(wanted_.path));
    }
    std::vector<std::string> usual;
    add_paths_under(kSystemDebugDirectory, wanted_, usual);
    if (wanted_.link.starts_with('/')) {
        usual.push_back(wanted_.link);
    } else if (!wanted_.link.empty()) {
        for (const char* place : {"/", "/.debug/"})
            usual.push_back(os::directory_name(wanted_.path) + place + wanted_.link);
    }

    for (const std::string& path : searched) {
        if (!has_dwarf_) offer(elf::open_image(path));
    }
    for (const std::string& path : usual) {
        if (!has_dwarf_ && target_root != nullptr) offer(open_image_in(*target_root, path));
        if (!has_dwarf_) offer(elf::open_image(path));
    }
}

elf::SharedImage find_local_debug_file(const elf::ElfFile& file,
                                       const std::vector<std::string>& search_directories,
                                       const os::Descriptor* target_root) {
    DebugFileChoice choice(debug_identity(file));
    choice.offer_local_files(search_directories, target_root);
    return choice.best();
}

}  // namespace sepia::symbols
