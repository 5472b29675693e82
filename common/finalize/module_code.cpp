#include "common/finalize/module_code.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "arch/instructions.h"
#include "common/symbols/dwarf/source_map.h"
#include "common/symbols/jit_files.h"
#include "common/symbols/module_symbols.h"

namespace sepia::finalize {
namespace {

using result::CodePiece;
using result::ModuleCode;

std::string clipped(const std::string& name) {
    return name.size() <= result::kLongestCodeName ? name
                                                   : name.substr(0, result::kLongestCodeName - 3) + "...";
}

// `read(address, room)` gives the piece that holds the address, or one without bytes.
template <class Read>
void take_pieces(const WantedCode& wanted, ModuleCode& code, Read read) {
    uint64_t room = wanted.most_bytes;
    std::map<uint64_t, uint64_t> taken;  // Starts by end.
    for (const uint64_t address : wanted.addresses) {
        const auto known = taken.upper_bound(address);
        if (known != taken.end() && known->second <= address) continue;
        CodePiece piece = read(address, room);
        if (!piece.holds(address)) continue;
        room -= piece.bytes.size();
        taken[piece.start + piece.bytes.size()] = piece.start;
        code.pieces.push_back(std::move(piece));
    }
}

// `name(address, is_slot)` is empty where nothing is known.
template <class Name>
void name_targets(ModuleCode& code, Name name) {
    std::map<uint64_t, bool> targets;
    for (const CodePiece& piece : code.pieces) {
        for (const auto& instruction : arch::decode_instructions(piece.bytes, piece.start, code.is_64_bit)) {
            if (instruction.slot) targets[*instruction.slot] = true;
            if (instruction.target &&
                (instruction.flow == arch::Flow::call || !piece.holds(*instruction.target)))
                targets[*instruction.target] = false;
        }
    }
    for (const auto& [address, is_slot] : targets) {
        if (const std::string text = name(address, is_slot); !text.empty())
            code.targets.push_back({address, clipped(text)});
    }
}

std::string with_offset(const std::string& name, uint64_t offset) {
    return offset == 0 ? name : fmt::format("{}+{:#x}", name, offset);
}

// Copies from a map of sources what the code uses.
class FrameTable {
public:
    FrameTable(ModuleCode& code, const symbols::SourceMap& sources)
        : code_(code), sources_(sources), functions_(sources.functions.size()), files_(sources.files.size()) {
        code.files.resize(1);
        code.functions.resize(1);
        code.frames.resize(1);
    }

    result::SourceFrameId add(const std::vector<symbols::SourceMap::Frame>& chain) {
        result::SourceFrameId id = result::kNoSourceFrame;
        for (const auto& [function, file, line] : chain) {
            const auto [known, is_new] = frames_.try_emplace({id, function, file, line}, code_.frames.size());
            if (is_new) code_.frames.push_back({add_function(function), add_file(file), line, id});
            id = known->second;
        }
        return id;
    }

private:
    uint32_t add_function(uint32_t id) {
        if (id == 0 || functions_[id] != 0) return functions_[id];
        code_.functions.push_back(clipped(sources_.functions[id].function.name));
        return functions_[id] = code_.functions.size() - 1;
    }

    uint32_t add_file(uint32_t id) {
        if (id == 0 || files_[id] != 0) return files_[id];
        code_.files.push_back({sources_.files[id], sources_.md5s[id]});
        return files_[id] = code_.files.size() - 1;
    }

    ModuleCode& code_;
    const symbols::SourceMap& sources_;
    std::vector<uint32_t> functions_;
    std::vector<uint32_t> files_;
    std::map<std::array<uint32_t, 4>, result::SourceFrameId> frames_;
};

}  // namespace

ModuleCode read_pieces(const elf::SharedImage& binary, symbols::ModuleSymbols& symbols,
                       const WantedCode& wanted) {
    const elf::ElfFile file(binary);
    ModuleCode code{.is_64_bit = file.is_64_bit()};
    take_pieces(wanted, code, [&](uint64_t address, uint64_t room) {
        const symbols::SymbolCode symbol = symbols.code_at(ElfAddress{address});
        if (symbol.size > room) return CodePiece();
        return CodePiece{symbol.start, clipped(symbol.function->name), clipped(std::string(symbol.suffix)),
                         file.read(ElfAddress{symbol.start}, symbol.size)};
    });
    name_targets(code, [&](uint64_t address, bool is_slot) -> std::string {
        if (is_slot) return symbols.name_in_slot(ElfAddress{address});
        if (!file.offset_of(ElfAddress{address})) return {};
        const symbols::SymbolCode symbol = symbols.code_at(ElfAddress{address});
        if (!symbol.function->named && address != symbol.start) return {};
        return with_offset(symbol.function->name + std::string(symbol.suffix), address - symbol.start);
    });
    return binary->overwritten() ? ModuleCode() : code;
}

ModuleCode read_pieces(symbols::JitFiles& files, const WantedCode& wanted) {
    symbols::JitDump* const dump = files.dump();
    if (dump == nullptr) return {};
    ModuleCode code{.is_64_bit = dump->is_64_bit()};
    take_pieces(wanted, code, [&](uint64_t address, uint64_t room) {
        const symbols::JitEntry* entry = dump->find(address);
        if (entry == nullptr || entry->size > room) return CodePiece();
        return CodePiece{entry->start, clipped(symbols::function_of(*entry).name), "", dump->code_of(*entry)};
    });
    name_targets(code, [&](uint64_t address, bool is_slot) {
        const symbols::JitEntry* entry = is_slot ? nullptr : files.find(address);
        return entry == nullptr ? "" : with_offset(symbols::function_of(*entry).name, address - entry->start);
    });
    return code;
}

std::vector<uint64_t> instruction_addresses(const ModuleCode& code) {
    std::vector<uint64_t> addresses;
    for (const CodePiece& piece : code.pieces) {
        for (const auto& instruction : arch::decode_instructions(piece.bytes, piece.start, code.is_64_bit))
            addresses.push_back(instruction.address);
    }
    return addresses;
}

void add_lines(ModuleCode& code, const symbols::SourceMap& sources, std::span<const uint64_t> mapped) {
    FrameTable table(code, sources);
    for (CodePiece& piece : code.pieces) {
        piece.runs.clear();
        const uint64_t end = piece.start + piece.bytes.size();
        for (size_t index = std::ranges::lower_bound(mapped, piece.start) - mapped.begin();
             index < mapped.size() && mapped[index] < end; ++index) {
            const result::SourceFrameId frame = table.add(sources.chains[index]);
            const uint64_t next = index + 1 < mapped.size() ? std::min(mapped[index + 1], end) : end;
            if (piece.runs.empty() || piece.runs.back().frame != frame) piece.runs.push_back({0, frame});
            piece.runs.back().size += next - mapped[index];
        }
    }
}

}  // namespace sepia::finalize
