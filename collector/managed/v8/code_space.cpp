#include "collector/managed/v8/code_space.h"

namespace sepia::collector::managed::v8 {
namespace {

constexpr Nanoseconds kBetweenVainSearches = 20 * kMillisecond;
constexpr uint64_t kSearchedPage = 4096;
constexpr uint64_t kFurthestHeader = 1 << 20;
constexpr uint64_t kInstructionAlignment = 32;
constexpr size_t kMostVainPages = 1 << 16;
constexpr int kMostStrangeWords = 256;
constexpr size_t kInliningBytes = 16;  // A position, and the index of a function.
constexpr size_t kMostInlinings = 1024;
constexpr int kDeepestInlinedCall = 64;
constexpr uint32_t kWrappedShared = 8;
constexpr uint32_t kLongestBytecode = 1 << 20;
constexpr uint64_t kLongestMaglevTable = 1 << 20;

// In deoptimization data, these follow the inlinings. A point has a bytecode, a translation and an exit.
constexpr uint32_t kExitsStartAfterInlinings = 1;
constexpr uint32_t kPointsAfterInlinings = 4;
constexpr size_t kPointBytes = 3 * sizeof(Tagged);

}  // namespace

CodeSpace::CodeSpace(Target& target, Heap& heap, const Layout& layout, Functions& functions,
                     ScriptPlaces& places)
    : target_(target), heap_(heap), layout_(layout), functions_(functions), places_(places) {}

std::optional<Code> CodeSpace::read_code(Tagged holder) {
    const bool is_apart = layout_.instructions_code != 0;
    Code code{.start = address_of(holder) + layout_.instructions,
              .object = is_apart ? heap_.field(holder, layout_.instructions_code) : holder};
    const std::string head = target_.read(address_of(code.object), layout_.code_bytes + sizeof(uint32_t));
    if (heap_.type_by_map(field_of(head, 0)) != layout_.code_type ||
        (is_apart && field_of(head, layout_.code_instructions) != holder))
        return std::nullopt;
    const uint64_t length = field_of(head, layout_.code_bytes, sizeof(uint32_t));
    code.end = code.start + length;
    code.data = field_of(head, layout_.code_data);
    code.identity = {Code::Kind::other, length, 0};
    if (const Tagged bytecode = functions_.bytecode_in(code.data)) {
        code.data = bytecode;
        code.identity = {Code::Kind::baseline, length, bytecode};
    } else if (heap_.length_of(code.data) > layout_.inlinings_index) {
        code.identity = {Code::Kind::optimized, length, heap_.element(code.data, layout_.optimization_index)};
        code.is_maglevs = layout_.maglev_kind != 0 &&
                          (field_of(head, layout_.code_flags, 4) & layout_.kind_mask) == layout_.maglev_kind;
    }
    return target_.is_out_of_reach() ? std::nullopt : std::optional(std::move(code));
}

// Instructions follow the header of their object, whose first word is its map.
std::optional<Code> CodeSpace::search_back(RuntimeAddress address) {
    std::string page;
    RuntimeAddress page_start = 0;
    int strange_words = 0;
    for (RuntimeAddress header = address - address % kInstructionAlignment - layout_.instructions;
         address - header < kFurthestHeader; header -= kInstructionAlignment) {
        if (page.empty() || header < page_start) {
            page_start = header - header % kSearchedPage;
            if (target_.code_at(page_start) != Target::Code::generated) break;
            page = target_.read(page_start, header - page_start + sizeof(Tagged));
            if (page.empty()) break;
        }
        const Tagged word = field_of(page, header - page_start);
        if (holders_map_ == 0 && word % sizeof word == 1 && word >> 47 == 0) {
            if (++strange_words > kMostStrangeWords) break;
            if (heap_.type_by_map(word) == layout_.instructions_type) holders_map_ = word;
        }
        if (word == holders_map_ && word != 0) return read_code(header + 1);
    }
    return std::nullopt;
}

CodeByTime<Code>::Found CodeSpace::find(RuntimeAddress address, Nanoseconds time) {
    if (target_.code_at(address) != Target::Code::generated) return {};
    const auto seems_unchanged = [this](const Code& known) {
        const Tagged holder = known.start - layout_.instructions + 1;
        const std::optional<Code> code =
            heap_.field(holder, 0) == holders_map_ ? read_code(holder) : std::nullopt;
        return code && code->identity == known.identity;
    };
    const auto read = [&]() -> std::optional<Code> {
        if (vain_until_.size() > kMostVainPages) vain_until_.clear();
        Nanoseconds& vain_until = vain_until_.find_or_make(address / kSearchedPage, [] { return 0; });
        if (time < vain_until) return std::nullopt;
        std::optional<Code> code = search_back(address);
        if (!code) vain_until = time + kBetweenVainSearches;
        return code;
    };
    return known_.find(address, time, target_, read, seems_unchanged);
}

void CodeSpace::describe_optimized(Code& code) {
    Tagged shared = heap_.element(code.data, layout_.shared_index);
    if (heap_.type_of(shared) != layout_.shared_type) shared = heap_.field(shared, kWrappedShared);
    code.function = functions_.describe(shared);
    if (!code.function) return;
    code.positions = decode_positions(heap_.bytes_of(heap_.field(code.object, layout_.code_positions)));
    const std::string inlinings = heap_.bytes_of(heap_.element(code.data, layout_.inlinings_index));
    const Tagged literals = heap_.element(code.data, layout_.literals_index);
    const size_t count = std::min(inlinings.size() / kInliningBytes, kMostInlinings);
    std::vector<Tagged> functions;
    for (size_t index = 0; index < count; ++index) {
        const auto function = static_cast<int32_t>(field_of(inlinings, index * kInliningBytes + 8, 4));
        code.inlinings.push_back({unpack_position(field_of(inlinings, index * kInliningBytes)), function});
        // The inlined functions are the first of the literals.
        while (std::ssize(code.inlined) <= function && code.inlined.size() < count) {
            functions.push_back(heap_.element(literals, functions.size()));
            code.inlined.push_back(functions_.describe(functions.back()));
        }
    }
    functions.push_back(shared);
    if (code.is_maglevs) read_maglev_tables(code, functions);
}

void CodeSpace::read_maglev_tables(Code& code, std::span<const Tagged> functions) {
    const auto read = [this](RuntimeAddress address, uint64_t size) {
        return size <= kLongestMaglevTable ? target_.read(address, size) : "";
    };
    MaglevTables& tables = *(code.maglev = std::make_unique<MaglevTables>());
    tables.translations = heap_.bytes_of(heap_.element(code.data, 0));
    const uint64_t first = layout_.inlinings_index + kPointsAfterInlinings;
    const std::string points = read(address_of(code.data) + Heap::kArrayData + first * sizeof(Tagged),
                                    (heap_.length_of(code.data) - first) * sizeof(Tagged));
    for (size_t at = 0; at < points.size(); at += kPointBytes) {
        tables.translation_starts.push_back(integer_of(field_of(points, at + sizeof(Tagged))));
        tables.exits.emplace(integer_of(field_of(points, at + 2 * sizeof(Tagged))), at / kPointBytes);
    }
    tables.calls = points_of_calls(read(code.end, size_of_safepoints(read(code.end, kSafepointsHeadBytes))));
    tables.instructions =
        read(code.start,
             integer_of(heap_.element(code.data, layout_.inlinings_index + kExitsStartAfterInlinings)));
    for (const Tagged function : functions) tables.positions.push_back(functions_.positions_of(function));
}

// A caller's `offset` is just before its return address, which is an exit once V8 has given the code up.
ScriptPlaceId CodeSpace::place_in_maglev(Code& code, uint64_t offset) {
    MaglevTables& tables = *code.maglev;
    uint32_t point = kNoPoint;
    if (const auto call = tables.calls.find(offset + 1); call != tables.calls.end()) {
        point = call->second;
    } else if (const auto exit = tables.exits.find(offset + 1); exit != tables.exits.end()) {
        point = exit->second;
    } else {
        if (!tables.instructions.empty())
            tables.runs = points_of_instructions(std::exchange(tables.instructions, {}), code.start,
                                                 tables.exits, tables.calls);
        if (const auto next = tables.runs.upper_bound(offset); next != tables.runs.begin())
            point = std::prev(next)->second;
    }
    std::vector<InterpreterFrame> frames;
    if (point < tables.translation_starts.size())
        frames = frames_of_translation(tables.translations, tables.translation_starts[point]);
    if (frames.empty())
        return places_.place(code.function->id, point == kNoPoint ? code.function->first_line : 0);
    frames.resize(std::min<size_t>(frames.size(), kDeepestInlinedCall));

    ScriptPlaceId place = ScriptPlaceId::none;
    for (const InterpreterFrame& frame : frames) {
        const bool is_own = place == ScriptPlaceId::none;
        const size_t index = is_own ? code.inlined.size() : static_cast<size_t>(frame.literal);
        if (!is_own && (index >= code.inlined.size() || !code.inlined[index])) continue;
        const Function& function = is_own ? *code.function : *code.inlined[index];
        const Position position = position_at(tables.positions[index], frame.bytecode);
        place = places_.place(function.id, function.line_at(position.character), place);
    }
    return place;
}

ScriptPlaceId CodeSpace::place_of(const Code& code, Position position, int depth) {
    const Function& own = *code.function;
    if (position.inlining < 0) return places_.place(own.id, own.line_at(position.character));
    if (position.inlining >= std::ssize(code.inlinings) || depth == kDeepestInlinedCall)
        return places_.place(own.id, 0);
    const auto [call, index] = code.inlinings[position.inlining];
    const ScriptPlaceId caller = place_of(code, call, depth + 1);
    if (index >= std::ssize(code.inlined) || (index >= 0 && !code.inlined[index])) return caller;
    const Function& function = index >= 0 ? *code.inlined[index] : own;
    return places_.place(function.id, function.line_at(position.character), caller);
}

ScriptPlaceId CodeSpace::place_in_optimized(Code& code, RuntimeAddress address) {
    if (!std::exchange(code.is_described, true)) describe_optimized(code);
    if (!code.function) return ScriptPlaceId::none;
    const auto offset = static_cast<int64_t>(address - code.start);
    return code.places.find_or_make(offset, [&] {
        return code.maglev ? place_in_maglev(code, offset)
                           : place_of(code, position_at(code.positions, offset), 0);
    });
}

ScriptPlaceId CodeSpace::place_in_baseline(Code& code, RuntimeAddress address, Bytecode& bytecode,
                                           Nanoseconds time) {
    const ScriptPlaceId entry = functions_.place_in(bytecode, std::nullopt, time);
    if (bytecode.positions.empty() || layout_.bytecode_sizes.empty())
        return places_.place(bytecode.function.id, 0);
    if (!std::exchange(code.is_described, true))
        code.table = heap_.bytes_of(heap_.field(code.object, layout_.code_positions));
    if (bytecode.bytes.empty())
        bytecode.bytes = target_.read(address_of(bytecode.start) + layout_.bytecodes,
                                      std::min(bytecode.length, kLongestBytecode));
    const auto offset = code.bytecode_offsets.find_or_make(address - code.start, [&] {
        return bytecode_of_baseline(code.table, address - code.start, bytecode.bytes, layout_.bytecode_sizes);
    });
    return offset ? functions_.place_in(bytecode, offset, time) : entry;
}

}  // namespace sepia::collector::managed::v8
