#include "collector/managed/v8/functions.h"

#include <fmt/format.h>

namespace sepia::collector::managed::v8 {
namespace {

constexpr Nanoseconds kBetweenLooksForPositions = 50 * kMillisecond;
constexpr size_t kLongestSource = 32 << 20;
constexpr size_t kMostLinesKept = 16 << 20;
constexpr size_t kLinesWorthAScript = 256;
constexpr size_t kMostOwners = 100'000;

constexpr uint32_t kSharedData = 8;
constexpr uint32_t kWrappedBytecode = 8;
constexpr uint32_t kDebugInfoScript = 24;
constexpr uint32_t kScriptLineOffset = 24;
constexpr uint32_t kScopeSlots = 8;
constexpr uint32_t kScopeLocalCountIndex = 2;
constexpr uint32_t kScopeStartIndex = 3;  // Where that comes before the variables.
constexpr int32_t kNoSlot = -1;
constexpr uint64_t kFewestHashedLocals = 75;

}  // namespace

uint32_t Function::line_at(int32_t character) const {
    if (character < 0 || !script->line_starts) return 0;
    const std::vector<uint32_t>& starts = *script->line_starts;
    const int64_t before =
        std::ranges::upper_bound(starts, static_cast<uint32_t>(character)) - starts.begin();
    return static_cast<uint32_t>(std::max<int64_t>(script->first_line + before, 0));
}

Functions::Functions(Target& target, Heap& heap, const Layout& layout, ScriptPlaces& places)
    : target_(target), heap_(heap), layout_(layout), places_(places) {}

std::shared_ptr<const Script> Functions::script_of(Tagged shared) {
    Tagged script = heap_.field(shared, layout_.shared_script);
    uint32_t type = heap_.type_of(script);
    if (type == layout_.debug_info_type) type = heap_.type_of(script = heap_.field(script, kDebugInfoScript));
    if (type != layout_.script_type) return nullptr;

    const Tagged source = heap_.field(script, layout_.script_source);
    const std::string name = heap_.name_of(heap_.field(script, layout_.script_name));
    if (lines_kept_ > kMostLinesKept) {
        scripts_.clear();
        lines_kept_ = 0;
    }
    // The word after a string's map has its length.
    auto& known = scripts_[{script, source, heap_.field(source, sizeof source) >> 32, name}];
    if (known) return known;
    Script read{file_of_script(name), int64_t{integer_of(heap_.field(script, kScriptLineOffset))} + 1};
    LineStarts lines;
    if (heap_.visit_text(source, kLongestSource, [&](std::u16string_view piece) { lines.add(piece); }))
        read.line_starts = std::move(lines.starts);
    lines_kept_ += kLinesWorthAScript + (read.line_starts ? read.line_starts->size() : 0);
    return known = std::make_shared<const Script>(std::move(read));
}

// After its variables, a function's ScopeInfo has its name, a slot's number, and the name that was inferred
// from where it is assigned.
std::pair<std::string, int32_t> Functions::name_and_start_of(Tagged shared) {
    const Tagged scope = heap_.field(shared, layout_.shared_name);
    if (heap_.type_of(scope) != layout_.scope_info_type) return {heap_.name_of(scope), -1};
    const auto slot = [&](uint64_t index) { return heap_.field(scope, kScopeSlots + index * sizeof scope); };
    const uint64_t locals = static_cast<uint32_t>(integer_of(slot(kScopeLocalCountIndex)));
    const uint64_t after =
        layout_.first_scope_variable + locals + (locals < kFewestHashedLocals ? locals : 1);
    const std::string name = heap_.name_of(slot(after));
    if (!is_integer(slot(after + 1)) || (name.empty() && integer_of(slot(after + 1)) != kNoSlot))
        return {"", 0};  // A script's own code.
    const Tagged start = slot(layout_.first_scope_variable > kScopeStartIndex ? kScopeStartIndex : after + 3);
    return {name.empty() ? heap_.name_of(slot(after + 2)) : name, is_integer(start) ? integer_of(start) : -1};
}

std::optional<Function> Functions::describe(Tagged shared) {
    if (heap_.type_of(shared) != layout_.shared_type) return std::nullopt;
    Function function{.script = script_of(shared)};
    if (!function.script) return std::nullopt;
    auto [name, start] = name_and_start_of(shared);
    if (target_.is_out_of_reach()) return std::nullopt;
    if (name.empty()) name = "(anonymous)";
    function.first_line = function.line_at(start);
    function.id = places_.function(
        {name, fmt::format("{}:{}", name, function.first_line), function.script->file, function.first_line});
    return function;
}

Tagged Functions::bytecode_in(Tagged data) {
    uint32_t type = heap_.type_of(data);
    if (type == layout_.code_type) type = heap_.type_of(data = heap_.field(data, layout_.code_data));
    if (type == layout_.interpreter_data_type)
        type = heap_.type_of(data = heap_.field(data, kWrappedBytecode));
    return type == layout_.bytecode_array_type ? data : 0;
}

// Unlike an address, it is never another script's.
Tagged Functions::script_number_of(Tagged shared) {
    return heap_.field(heap_.field(shared, layout_.shared_script), layout_.script_number);
}

std::optional<Bytecode> Functions::read_bytecode(Tagged array, Tagged shared) {
    if (bytecode_in(heap_.field(shared, kSharedData)) != array) return std::nullopt;
    std::optional<Function> function = describe(shared);
    if (!function) return std::nullopt;
    if (last_owners_.size() >= kMostOwners) last_owners_.clear();
    last_owners_[array] = shared;
    return Bytecode{array,
                    array + 1,
                    function->id,
                    std::move(*function),
                    shared,
                    script_number_of(shared),
                    heap_.length_of(array)};
}

CodeByTime<Bytecode>::Found Functions::find(Tagged array, Tagged closure, Nanoseconds time) {
    if (!is_object(array)) return {};
    bool is_anothers = false;
    const auto seems_unchanged = [&](const Bytecode& known) {
        return bytecode_in(heap_.field(known.shared, kSharedData)) == array &&
               script_number_of(known.shared) == known.script_number;
    };
    const auto read = [&] {
        auto bytecode = read_bytecode(array, heap_.field(closure, layout_.closure_shared));
        // A young closure is soon gone.
        if (const auto last = last_owners_.find(array); !bytecode && last != last_owners_.end())
            bytecode = read_bytecode(array, last->second);
        is_anothers = !bytecode && heap_.type_of(array) == layout_.bytecode_array_type;
        return bytecode;
    };
    const auto found = bytecodes_.find(array, time, target_, read, seems_unchanged);
    if (found.code == nullptr || !is_anothers) return found;
    bytecodes_.forget(array, target_.now());
    return {};
}

std::vector<PositionStart> Functions::positions_in(Tagged array) {
    const Tagged table = heap_.field(array, layout_.bytecode_positions);
    if (heap_.type_of(table) != layout_.byte_array_type || bytecode_in(array) == 0) return {};
    return decode_positions(heap_.bytes_of(table));
}

std::vector<PositionStart> Functions::positions_of(Tagged shared) {
    return positions_in(bytecode_in(heap_.field(shared, kSharedData)));
}

ScriptPlaceId Functions::place_in(Bytecode& bytecode, std::optional<uint32_t> offset, Nanoseconds time) {
    if (bytecode.positions.empty() && time >= bytecode.next_look_for_positions) {
        bytecode.next_look_for_positions = time + kBetweenLooksForPositions;
        bytecode.positions = positions_in(bytecode.start);
    }
    const Function& function = bytecode.function;
    return places_.place(
        function.id,
        offset ? function.line_at(position_at(bytecode.positions, *offset).character) : function.first_line);
}

}  // namespace sepia::collector::managed::v8
