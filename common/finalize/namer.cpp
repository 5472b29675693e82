#include "common/finalize/namer.h"

#include <sys/stat.h>

#include <deque>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "common/finalize/finalize.h"
#include "common/finalize/function_table.h"
#include "common/finalize/script_names.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/symbols/debug_files.h"
#include "common/symbols/jit_files.h"
#include "common/symbols/kernel_symbols.h"
#include "common/symbols/module_symbols.h"

namespace sepia::finalize {

using result::FunctionId;
using result::Location;
using result::ModuleId;
using result::ModuleKind;
using result::SymbolSource;

namespace {

constexpr const char* kOverwritten = "it was overwritten during the run";
constexpr uint64_t kRoomForCopies = 128 << 20;

std::optional<uid_t> owner_of_process(uint32_t pid) {
    struct stat status {};
    if (::stat(("/proc/" + std::to_string(pid)).c_str(), &status) != 0) return std::nullopt;
    return status.st_uid;
}

std::string module_name(const CodeSource& source) {
    switch (source.kind) {
        case ModuleKind::file:
            return os::base_name(source.path);
        case ModuleKind::vdso:
            return "[vdso]";
        case ModuleKind::jit:
            return "[jit]";
        default:
            return "[unknown]";
    }
}

using FunctionIds = std::unordered_map<const symbols::Function*, FunctionId>;

}  // namespace

struct Namer::Source {
    CodeSource code;
    std::optional<ModuleId> module;
    std::unique_ptr<symbols::ModuleSymbols> symbols;
    FunctionIds function_ids;

    std::optional<uid_t> owner;
    std::unique_ptr<symbols::JitFiles> jit_files;
    std::map<uint64_t, std::string> names_given;  // To JIT addresses; empty for none.
    bool map_grew = false;
    bool met_reuse = false;
};

struct Namer::State {
    std::vector<std::string> search_directories;
    std::deque<Source> sources;
    std::vector<SourceId> jit_sources;
    symbols::KernelSymbols running_kernel;
    std::map<std::string, ModuleId, std::less<>> kernel_modules;

    std::vector<result::Module> modules;
    FunctionTable table;
    ScriptNames scripts{table, [this](result::Module module) { return add_module(std::move(module)); }};
    FunctionIds kernel_function_ids;
    // A program that is copied or built again and again is one module. By path, build id and size.
    std::map<std::tuple<std::string, std::string, uint64_t>, ModuleId> same_programs;
    std::map<ModuleId, elf::SharedImage> copies;
    uint64_t room_for_copies = kRoomForCopies;

    std::set<ModuleId> unwritten_modules;
    size_t files_written = 1;
    size_t functions_written = 0;
    std::vector<std::string> warnings;

    ModuleId add_module(result::Module module) {
        unwritten_modules.insert(modules.size());
        modules.push_back(std::move(module));
        return modules.size() - 1;
    }

    template <class Value>
    void update(ModuleId module, Value result::Module::*field, const Value& value) {
        if (modules[module].*field == value) return;
        modules[module].*field = value;
        unwritten_modules.insert(module);
    }

    FunctionId id_of(ModuleId module, const symbols::Function& function, FunctionIds& ids) {
        const auto [known, is_new] = ids.try_emplace(&function);
        if (is_new) known->second = table.add_function(module, function);
        return known->second;
    }

    // The one row for all that is not known in a module.
    FunctionId nameless(ModuleId module) {
        const std::string& name = modules[module].name;
        return table.add_function(module, symbols::nameless(name.starts_with('[') ? name : "[" + name + "]"));
    }

    void open(SourceId id);
    void read_symbols(Source& source, result::Module& module) const;
    FunctionId name_in_file(Source& source, uint64_t address);
    FunctionId name_in_jit(Source& source, uint64_t address);
    FunctionId name_as(Source& source, const symbols::JitEntry& entry);
    void catch_up(Source& source);
    Location locate_in_kernel(symbols::KernelNames& kernel, uint64_t address);
};

void Namer::State::open(SourceId id) {
    Source& source = sources[id];
    const CodeSource& code = source.code;
    result::Module module{.kind = code.kind,
                          .name = module_name(code),
                          .path = code.path,
                          .build_id = code.build_id,
                          .problem = code.problem};
    if (code.image) read_symbols(source, module);
    if (code.kind == ModuleKind::jit) {
        source.jit_files = std::make_unique<symbols::JitFiles>(
            symbols::PerfMap(code.path, code.root.get(), source.owner), code.jit_dump);
        jit_sources.push_back(id);
    }
    if (!module.build_id.empty() && source.symbols) {
        const auto [same, is_new] =
            same_programs.try_emplace({module.path, module.build_id, module.file_size}, modules.size());
        source.module = same->second;
        if (!is_new) return;
    }
    source.module = add_module(std::move(module));
}

void Namer::State::read_symbols(Source& source, result::Module& module) const {
    const elf::SharedImage& image = source.code.image;
    module.file_size = image->size();
    module.modified = image->modified();
    try {
        const elf::ElfFile file(image);
        if (image->overwritten()) throw Error(kOverwritten);
        module.build_id = file.build_id();
        const elf::SharedImage debug_file =
            file.has_section(".symtab")
                ? nullptr
                : symbols::find_local_debug_file(file, search_directories, source.code.root.get());
        source.symbols = std::make_unique<symbols::ModuleSymbols>(module, image, debug_file);
        module.symbols = source.symbols->source();
        module.problem = source.symbols->problem();
    } catch (const Error& error) {
        module.problem = image->overwritten() ? kOverwritten : error.what();
    }
}

FunctionId Namer::State::name_in_file(Source& source, uint64_t address) {
    try {
        if (source.symbols)
            return id_of(*source.module, source.symbols->function_at(ElfAddress{address}),
                         source.function_ids);
    } catch (const Error& error) {
        update(*source.module, &result::Module::problem, std::string(error.what()));
    }
    return nameless(*source.module);
}

void Namer::State::catch_up(Source& source) {
    if (source.jit_files->refresh()) {
        source.map_grew = true;
        update(*source.module, &result::Module::symbols, SymbolSource::full);
    }
    update(*source.module, &result::Module::problem, source.jit_files->problem(source.met_reuse));
}

FunctionId Namer::State::name_as(Source& source, const symbols::JitEntry& entry) {
    if (entry.name == symbols::kReusedAddress && source.jit_files && !std::exchange(source.met_reuse, true))
        catch_up(source);
    return table.add_function(*source.module, symbols::function_of(entry));
}

FunctionId Namer::State::name_in_jit(Source& source, uint64_t address) {
    catch_up(source);
    const symbols::JitEntry* entry = source.jit_files->find_certain(address);
    source.names_given.try_emplace(address, entry != nullptr ? entry->name : "");
    return entry != nullptr ? name_as(source, *entry) : nameless(*source.module);
}

Location Namer::State::locate_in_kernel(symbols::KernelNames& kernel, uint64_t address) {
    const std::optional<symbols::KernelPlace> place = kernel.find(address);
    const std::string_view name = place ? place->module : symbols::kKernelName;
    auto known = kernel_modules.find(name);
    if (known == kernel_modules.end()) {
        const ModuleId added =
            add_module({.kind = ModuleKind::kernel,
                        .name = std::string(name),
                        .symbols = kernel.problem().empty() ? SymbolSource::full : SymbolSource::none,
                        .problem = kernel.problem()});
        known = kernel_modules.emplace(name, added).first;
    }
    const ModuleId module = known->second;
    if (!place) return {.module = module, .function = nameless(module)};
    return {.module = module,
            .address = place->offset,
            .function = place->function != nullptr ? id_of(module, *place->function, kernel_function_ids)
                                                   : nameless(module)};
}

Namer::Namer(std::vector<std::string> search_directories) : state_(std::make_unique<State>()) {
    state_->search_directories = std::move(search_directories);
}

Namer::~Namer() = default;

Namer::SourceId Namer::add_source(CodeSource source) {
    // The process may be gone by the time of its first location.
    const auto owner = source.kind == ModuleKind::jit ? owner_of_process(source.pid) : std::nullopt;
    state_->sources.push_back({.code = std::move(source), .owner = owner});
    return state_->sources.size() - 1;
}

Location Namer::locate(SourceId id, uint64_t address, const symbols::JitEntry* announced) {
    Source& source = state_->sources.at(id);
    if (source.code.kind == ModuleKind::kernel)
        return state_->locate_in_kernel(source.code.kernel ? *source.code.kernel : state_->running_kernel,
                                        address);
    if (!source.module) state_->open(id);
    if (announced != nullptr) {
        state_->update(*source.module, &result::Module::symbols, SymbolSource::full);
        return {*source.module, address, state_->name_as(source, *announced)};
    }
    const FunctionId function =
        source.jit_files ? state_->name_in_jit(source, address) : state_->name_in_file(source, address);
    return {.module = *source.module, .address = address, .function = function};
}

Location Namer::locate(const symbols::SharedScriptPlace& place) {
    return state_->scripts.locate(place);
}

std::vector<Namer::SourceId> Namer::refresh_jit_names() {
    std::vector<SourceId> changed;
    for (const SourceId id : state_->jit_sources) {
        Source& source = state_->sources[id];
        state_->catch_up(source);
        if (!std::exchange(source.map_grew, false)) continue;
        for (const auto& [address, name] : source.names_given) {
            const symbols::JitEntry* entry = source.jit_files->find_certain(address);
            if (entry == nullptr || entry->name == name) continue;
            changed.push_back(id);
            source.names_given.clear();
            break;
        }
    }
    return changed;
}

void Namer::let_go(SourceId id) {
    Source& source = state_->sources.at(id);
    const elf::SharedImage image = source.code.image;
    if (image && source.module && !state_->copies.contains(*source.module) &&
        image->size() <= state_->room_for_copies) {
        if (elf::SharedImage copy = image->descriptor() < 0 ? image : image->copy_to_memory()) {
            state_->room_for_copies -= copy->size();
            state_->copies[*source.module] = std::move(copy);
        }
    }
    source = {};
}

void Namer::flush(result::PartWriter& writer) {
    State& state = *state_;
    for (const ModuleId module : state.unwritten_modules) writer.put(module, state.modules[module]);
    state.unwritten_modules.clear();
    for (size_t& id = state.files_written; id < state.table.files().size(); ++id)
        writer.put(id, state.table.files()[id]);
    for (size_t& id = state.functions_written; id < state.table.functions().size(); ++id) {
        writer.put(id, state.table.functions()[id]);
    }
    writer.append(state.scripts.take_source_frames());
}

void Namer::finalize(const std::string& part_path, os::Progress& progress) {
    std::map<ModuleId, OpenModule> open_modules;
    for (const auto& [module, copy] : state_->copies) open_modules[module] = {copy};
    for (const Source& source : state_->sources) {
        if (!source.module || (open_modules.contains(*source.module) && source.code.image->overwritten()))
            continue;
        open_modules[*source.module] = {source.code.image, source.code.root.get(), source.jit_files.get(),
                                        source.symbols.get()};
    }
    state_->warnings = finalize_part(part_path, state_->search_directories, open_modules, progress).warnings;
}

const std::vector<std::string>& Namer::warnings() const {
    return state_->warnings;
}

}  // namespace sepia::finalize
