#include "features/counting/moving/plan.h"

#include <algorithm>
#include <cstdlib>

#include "common/finalize/file_finder.h"
#include "common/os/error.h"
#include "common/text/split.h"

namespace sepia::counting {
namespace {

using result::NotCounted;

constexpr uint64_t kMostInstructions = 2'000'000;

// Go finds a goroutine's roots by its program counter, and a loader would relocate only the original.
bool needs_code_in_place(const Binary& binary) {
    const elf::ElfFile& file = binary.file();
    if (file.has_section(".go.buildinfo") || file.has_section(".gopclntab") ||
        file.has_section("xray_instr_map"))
        return true;
    const GElf_Phdr* dynamic = file.find_segment(PT_DYNAMIC);
    symbols::ByteReader reader(
        dynamic != nullptr ? binary.bytes_at(dynamic->p_vaddr).substr(0, dynamic->p_filesz) : "");
    while (!reader.empty()) {
        const auto entry = reader.read<Elf64_Dyn>();
        if (entry.d_tag == DT_TEXTREL || (entry.d_tag == DT_FLAGS && (entry.d_un.d_val & DF_TEXTREL) != 0))
            return true;
    }
    return false;
}

// A call that the copy makes would not match its return on a shadow stack.
bool asks_for_shadow_stacks() {
    const char* tunables = std::getenv("GLIBC_TUNABLES");
    return tunables != nullptr && text::lower_case(tunables).find("shstk") != std::string::npos;
}

class Chooser {
public:
    Chooser(const result::Part& part, std::span<const uint64_t> samples,
            const std::vector<std::string>& search_directories)
        : part_(part), search_directories_(search_directories), modules_(part.modules.size()) {
        for (result::LocationId id = 0; id < part.locations.size(); ++id) {
            const result::Location& location = part.locations[id];
            const result::ModuleKind kind = part.modules[location.module].kind;
            if (kind == result::ModuleKind::kernel || kind == result::ModuleKind::script) continue;
            modules_[location.module].samples[location.address] += samples[id];
            wanted_.push_back(id);
        }
        std::vector<uint64_t> by_function(part.functions.size());
        for (const result::LocationId id : wanted_) by_function[part.locations[id].function] += samples[id];
        std::ranges::stable_sort(wanted_, std::greater{},
                                 [&](auto id) { return by_function[part.locations[id].function]; });
    }

    CountingPlan choose() && {
        finalize::FileFinder finder({});
        for (result::ModuleId id = 0; id < modules_.size(); ++id) {
            if (!modules_[id].samples.empty()) open(id, finder);
        }
        std::set<result::FunctionId> done;
        for (const result::LocationId id : wanted_) {
            const result::Location& location = part_.locations[id];
            if (done.contains(location.function)) continue;
            const NotCounted reason = move(modules_[location.module], location.address);
            if (reason == NotCounted::counted) continue;
            done.insert(location.function);
            plan_.refusals.push_back({id, reason});
        }
        // A function that ends in a jump to a clone of itself is on no stack, yet it takes the calls.
        for (const result::LocationId id : wanted_) {
            const result::Location& location = part_.locations[id];
            const result::Function& function = part_.functions[location.function];
            if (function.size != 0 && done.insert(location.function).second)
                move(modules_[location.module], function.start);
        }
        for (PlannedModule& module : plan_.modules) module.copy = write_copy(module.routines, *module.binary);
        return std::move(plan_);
    }

private:
    struct Candidate {
        SamplesByAddress samples;
        PlannedModule* planned = nullptr;
        NotCounted reason = NotCounted::no_file;
        std::map<uint64_t, uint64_t> moved;  // The start of each piece, by its end.

        bool overlaps(uint64_t start, uint64_t end) const {
            const auto next = moved.upper_bound(start);
            return next != moved.end() && next->second < end;
        }
    };

    void open(result::ModuleId id, finalize::FileFinder& finder) {
        const result::Module& module = part_.modules[id];
        const elf::SharedImage image =
            module.kind == result::ModuleKind::file ? finder.find_binary(module) : nullptr;
        if (!image) return;
        try {
            auto binary = std::make_unique<Binary>(module, image, search_directories_);
            is_register_taken_ |= sets_counter_register(binary->file());
            modules_[id].reason =
                needs_code_in_place(*binary) ? NotCounted::inspects_own_code : NotCounted::counted;
            modules_[id].planned = &plan_.modules.emplace_back(PlannedModule{id, module, std::move(binary)});
        } catch (const Error&) {
            modules_[id].reason = NotCounted::no_file;
        }
    }

    NotCounted move(Candidate& module, uint64_t address) {
        if (module.reason != NotCounted::counted) return module.reason;
        if (is_register_taken_) return NotCounted::uses_counter_register;
        if (module.overlaps(address, address + 1)) return NotCounted::counted;
        if (instructions_ > kMostInstructions) return NotCounted::too_much_code;
        Binary& binary = *module.planned->binary;
        auto gathered = gather_routine(binary, address);
        Routine* routine = std::get_if<Routine>(&gathered);
        if (routine == nullptr) return std::get<NotCounted>(gathered);
        for (const Piece& piece : routine->pieces) {
            if (module.overlaps(piece.start, piece.end)) return NotCounted::unusual_flow;
        }
        auto springboards = plan_springboards(*routine, binary);
        if (!springboards || (has_shadow_stacks_ && !springboards->moved_calls.empty()))
            return NotCounted::no_room;
        for (const Piece& piece : routine->pieces) module.moved[piece.end] = piece.start;
        instructions_ += routine->instructions.size();
        module.planned->routines.push_back(
            {lay_out(std::move(*routine), binary, module.samples, plan_.counters), std::move(*springboards)});
        return NotCounted::counted;
    }

    const result::Part& part_;
    const std::vector<std::string>& search_directories_;
    std::vector<Candidate> modules_;
    std::vector<result::LocationId> wanted_;
    CountingPlan plan_;
    uint64_t instructions_ = 0;
    bool is_register_taken_ = false;
    bool has_shadow_stacks_ = asks_for_shadow_stacks();
};

}  // namespace

CountingPlan plan_counting(const result::Part& part, std::span<const uint64_t> samples,
                           const std::vector<std::string>& search_directories) {
    return Chooser(part, samples, search_directories).choose();
}

bool imports(const elf::ElfFile& file, std::string_view function) {
    const elf::Section* table = file.find_section(".dynsym");
    const elf::Section* names = file.find_section(".dynstr");
    if (table == nullptr || names == nullptr) return false;
    const std::string_view texts = file.contents(*names);
    for (symbols::ByteReader reader(file.contents(*table)); !reader.empty();) {
        const auto symbol = reader.read<Elf64_Sym>();
        if (symbol.st_shndx == SHN_UNDEF && symbols::text_at(texts, symbol.st_name) == function) return true;
    }
    return false;
}

bool sets_counter_register(const elf::ElfFile& file) {
    const auto is_imported = [&](std::string_view function) { return imports(file, function); };
    const os::MemoryMap map(file.image()->descriptor(), file.image()->size(), PROT_READ, MAP_PRIVATE);
    const std::string_view bytes(reinterpret_cast<const char*>(map.data()), map.size());
    return std::ranges::any_of(file.segments(), [&](const GElf_Phdr& segment) {
        return segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 &&
               segment.p_offset < bytes.size() &&
               arch::sets_counter_register(bytes.substr(segment.p_offset, segment.p_filesz), is_imported);
    });
}

}  // namespace sepia::counting
