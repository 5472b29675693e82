#include "collector/import/perf_data/recorded_modules.h"

#include <fmt/format.h>

#include "collector/import/perf_data/recorded_kernel.h"
#include "collector/tracking/live_process.h"
#include "collector/tracking/module_registry.h"
#include "common/os/files.h"

namespace sepia::collector::perf_data {
namespace {

using result::ModuleKind;

bool is_anonymous(std::string_view path) {
    constexpr std::string_view kStarts[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "/memfd:"};
    return !path.starts_with('/') ||
           std::ranges::any_of(kStarts, [path](std::string_view start) { return path.starts_with(start); });
}

}  // namespace

RecordedModules::RecordedModules(const Recording& recording,
                                 const std::vector<std::string>& search_directories, std::string kallsyms)
    : recording_(recording),
      search_directories_(search_directories),
      files_(recording, search_directories),
      kernel_(std::make_shared<CodeModule>(finalize::CodeSource{
          .kind = ModuleKind::kernel,
          .kernel = std::make_shared<RecordedKernel>(recording, files_, std::move(kallsyms))})) {}

SharedModule RecordedModules::module_for(const MappingRecord& mapping) {
    const bool is_vdso = mapping.path == "[vdso]";
    if (!is_vdso && is_anonymous(mapping.path)) return nullptr;
    const bool is_32_bit = mapping.start <= UINT32_MAX;
    SharedModule& module =
        modules_[{mapping.path, mapping.build_id, is_vdso ? is_32_bit : mapping.inode, mapping.generation}];
    if (module) return module;

    module = std::make_shared<CodeModule>(
        finalize::CodeSource{.kind = is_vdso ? ModuleKind::vdso : ModuleKind::file,
                             .path = live::mapped_path(mapping)},
        search_directories_);
    module->open_later([this, mapping, is_vdso, is_32_bit](finalize::CodeSource& source) {
        is_vdso ? open_vdso(is_32_bit, source) : open_file(mapping, source);
    });
    return module;
}

void RecordedModules::open_file(const MappingRecord& mapping, finalize::CodeSource& source) {
    source.build_id = mapping.build_id.empty() ? files_.build_id_of(mapping.path) : mapping.build_id;
    MappingRecord wanted = mapping;
    wanted.path = source.path;
    source.image = files_.find_program(wanted, source.build_id, source.problem);
}

void RecordedModules::open_vdso(bool is_32_bit, finalize::CodeSource& source) {
    const bool is_second = is_32_bit && recording_.architecture == arch::kMachineName64;
    source.build_id = files_.build_id_of(is_second ? "[vdso32]" : "[vdso]");
    const elf::SharedImage own = std::make_shared<elf::Image>(own_vdso(), source.path);
    if (source.build_id.empty() ? !is_32_bit && files_.runs_same_kernel()
                                : has_build_id(own, source.build_id)) {
        source.image = own;
        return;
    }
    for (const std::string& path : files_.cached(source.build_id, "vdso")) {
        if (auto image = elf::open_image(path); has_build_id(image, source.build_id)) source.image = image;
    }
    if (!source.image) source.problem = "it is another kernel's";
}

SharedModule RecordedModules::new_jit_module(uint32_t pid, const MappingRecord* dump) {
    finalize::CodeSource source{.kind = ModuleKind::jit};
    if (dump != nullptr) {
        os::Descriptor file = os::open_for_reading(files_.find_jit_file(dump->path, dump->inode));
        if (!file) return nullptr;
        source.jit_dump = std::make_shared<os::Descriptor>(std::move(file));
    }
    source.path = files_.find_jit_file(fmt::format("/tmp/perf-{}.map", pid), 0);
    return std::make_shared<CodeModule>(std::move(source));
}

std::string RecordedModules::cgroup_of(uint32_t pid) {
    const auto id = recording_.cgroup_of_process.find(pid);
    if (id == recording_.cgroup_of_process.end()) return "";
    const auto path = recording_.cgroups.find(id->second);
    return path != recording_.cgroups.end() ? path->second : "";
}

}  // namespace sepia::collector::perf_data
