#include "collector/managed/v8/layout.h"

#include <fmt/format.h>

#include "collector/managed/runtime/target.h"

namespace sepia::collector::managed::v8 {
namespace {

constexpr std::string_view kMajorVersion = "_ZN2v88internal7Version6major_E";
constexpr std::string_view kMinorVersion = "_ZN2v88internal7Version6minor_E";
constexpr std::string_view kBytecodeSizes = "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE";

// What the constants leave out, for the V8 of each long-term release of Node.js.
struct Release {
    uint32_t major;
    uint32_t minor;
    uint32_t instructions, instructions_code, code_instructions;
    uint32_t code_data, code_positions, code_bytes;
    uint32_t bytecode_positions;
    bool has_known_maglev = false;
};

constexpr Release kReleases[] = {
    {10, 2, 128, 0, 0, 16, 24, 40, 32},       // 18
    {11, 3, 16, 8, 32, 16, 24, 56, 32},       // 20
    {12, 4, 32, 8, 32, 8, 16, 52, 24},        // 22
    {13, 6, 32, 8, 32, 8, 16, 56, 24, true},  // 24
};

class Constants {
public:
    explicit Constants(const Exports& exports) : exports_(exports) {}

    // A field's name ends with its type, which differs between versions, so a name's start is enough.
    std::optional<uint32_t> find(std::string_view start) const {
        const std::string name = "v8dbg_" + std::string(start);
        const auto found = exports_.lower_bound(name);
        if (found == exports_.end() || !found->first.starts_with(name)) return std::nullopt;
        return field_of(found->second.bytes, 0, 4);
    }

    uint32_t get(std::string_view start, std::string_view otherwise = "-") {
        const auto value = find(start) ? find(start) : find(otherwise);
        if (!value) missing_ = start;
        return value.value_or(0);
    }

    const std::string& missing() const { return missing_; }

private:
    const Exports& exports_;
    std::string missing_;
};

Layout layout_of(const Release& release, Constants& constants) {
    const auto slot = [&](std::string_view name) { return static_cast<int32_t>(constants.get(name)); };
    return {.bytecode_array_type = constants.get("type_BytecodeArray__"),
            .code_type = constants.get("type_Code__"),
            .instructions_type = constants.get("type_InstructionStream__", "type_Code__"),
            .shared_type = constants.get("type_SharedFunctionInfo__"),
            .script_type = constants.get("type_Script__"),
            .scope_info_type = constants.get("type_ScopeInfo__"),
            .debug_info_type = constants.get("type_DebugInfo__"),
            .interpreter_data_type = constants.get("type_InterpreterData__"),
            .byte_array_type = constants.get("type_TrustedByteArray__", "type_ByteArray__"),
            .function_slot = slot("off_fp_function"),
            .bytecode_array_slot = slot("off_fp_bytecode_array"),
            .bytecode_offset_slot = slot("off_fp_bytecode_offset"),
            .context_slot = slot("off_fp_context"),
            .closure_shared = constants.get("class_JSFunction__shared__"),
            .shared_name = constants.get("class_SharedFunctionInfo__name_or_scope_info__"),
            .shared_script = constants.get("class_SharedFunctionInfo__script_"),
            .script_source = constants.get("class_Script__source__"),
            .script_name = constants.get("class_Script__name__"),
            .script_number = constants.get("class_Script__line_ends__") + 8,  // The next field.
            .first_scope_variable = constants.get("scopeinfo_idx_first_vars"),
            .bytecodes = constants.get("class_BytecodeArray__data__"),
            .bytecode_positions = release.bytecode_positions,
            .instructions = release.instructions,
            .instructions_code = release.instructions_code,
            .code_instructions = release.code_instructions,
            .code_data = release.code_data,
            .code_positions = release.code_positions,
            .code_bytes = release.code_bytes,
            .literals_index = constants.find("DeoptimizationDataLiteralArrayIndex").value_or(2),
            .optimization_index = constants.find("DeoptimizationDataOptimizationIdIndex").value_or(5),
            .shared_index = constants.find("DeoptimizationDataWrappedSharedFunctionInfoIndex").value_or(6),
            .inlinings_index = constants.find("DeoptimizationDataInliningPositionsIndex").value_or(7)};
}

}  // namespace

std::optional<Layout> read_layout(const elf::ElfFile& file, std::string& problem) {
    Exports exports = read_exports(file, ".dynsym", {"v8dbg_", kMajorVersion, kMinorVersion, kBytecodeSizes});
    Constants constants(exports);
    const auto pointer_bytes = constants.find("TaggedSize");
    if (!pointer_bytes) return std::nullopt;
    if (!exports.contains(kBytecodeSizes))
        exports.merge(read_exports(file, ".symtab", {kMajorVersion, kMinorVersion, kBytecodeSizes}));
    const uint64_t major = field_of(exports[std::string(kMajorVersion)].bytes, 0, 4);
    const uint64_t minor = field_of(exports[std::string(kMinorVersion)].bytes, 0, 4);
    for (const Release& release : kReleases) {
        if (release.major != major || release.minor != minor) continue;
        Layout layout = layout_of(release, constants);
        if (release.has_known_maglev) {
            layout.code_flags = constants.get("class_Code__flags__");
            layout.kind_mask = constants.get("CodeKindFieldMask");
            layout.maglev_kind = constants.get("CodeKindBaseline") + 1;
        }
        layout.bytecode_sizes = exports[std::string(kBytecodeSizes)].bytes;
        if (*pointer_bytes != sizeof(uint64_t)) problem = "its V8 compresses pointers";
        if (!constants.missing().empty()) problem = "its V8 does not describe " + constants.missing();
        return problem.empty() ? std::optional(std::move(layout)) : std::nullopt;
    }
    problem = fmt::format("its V8, {}.{}, is not that of Node.js 18, 20, 22 or 24", major, minor);
    return std::nullopt;
}

}  // namespace sepia::collector::managed::v8
