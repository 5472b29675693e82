#include "features/counting/moving/routine.h"

#include <algorithm>
#include <utility>

namespace sepia::counting {
namespace {

using arch::Mention;
using arch::MovableInstruction;
using arch::Reference;
using result::NotCounted;

constexpr size_t kMostPieces = 64;
constexpr uint64_t kLargestPiece = 1 << 20;
constexpr size_t kMostLabelBases = 8;

NotCounted reason_for(arch::Obstacle obstacle) {
    constexpr NotCounted kReasons[] = {NotCounted::counted,     NotCounted::not_decoded,
                                       NotCounted::holds_data,  NotCounted::unusual_flow,
                                       NotCounted::system_call, NotCounted::uses_counter_register};
    return kReasons[static_cast<size_t>(obstacle)];
}

std::vector<MovableInstruction> decode_piece(const Binary& binary, const Piece& piece, uint64_t up_to) {
    std::vector<MovableInstruction> instructions;
    const std::string_view code = binary.bytes_at(piece.start).substr(0, piece.end - piece.start);
    for (uint64_t address = piece.start; address < up_to; address = instructions.back().end())
        instructions.push_back(arch::decode_movable(code.substr(address - piece.start), address));
    return instructions;
}

class Gatherer {
public:
    explicit Gatherer(Binary& binary) : binary_(binary) {}

    std::variant<Routine, NotCounted> gather(const Piece& first) && {
        add(first);
        while (!waiting_.empty() && is_sound()) {
            while (!waiting_.empty() && is_sound()) study_next_piece();
            find_labels();
        }
        if (std::ranges::all_of(routine_.pieces, &Piece::is_part)) refuse(NotCounted::unusual_flow);
        if (is_sound()) find_entries();
        if (!is_sound()) return reason_;
        return std::move(routine_);
    }

private:
    bool is_sound() const { return reason_ == NotCounted::counted; }
    void refuse(NotCounted reason) { reason_ = is_sound() ? reason : reason_; }
    bool has(uint64_t address) const { return routine_.piece_of(address) != kNone; }

    void add(const Piece& piece) {
        const auto next = std::ranges::upper_bound(routine_.pieces, piece.start, {}, &Piece::start);
        if (has(piece.start) || (next != routine_.pieces.end() && next->start < piece.end) ||
            routine_.pieces.size() == kMostPieces)
            return refuse(NotCounted::unusual_flow);
        if (piece.end - piece.start > kLargestPiece) return refuse(NotCounted::too_much_code);
        routine_.pieces.insert(next, piece);
        waiting_.push_back(piece);
    }

    // A jump to the start of a function is a call.
    void follow(uint64_t target) {
        const auto piece = has(target) ? std::nullopt : binary_.piece_at(target);
        if (piece && (piece->is_part || target != piece->start)) add(*piece);
    }

    void study_next_piece() {
        const Piece piece = waiting_.back();
        waiting_.pop_back();
        const std::vector<MovableInstruction> decoded = decode_piece(binary_, piece, piece.end);
        for (const MovableInstruction& instruction : decoded) refuse(reason_for(instruction.obstacle));
        if (!is_sound()) return;
        auto& all = routine_.instructions;
        all.insert(std::ranges::lower_bound(all, piece.start, {}, &MovableInstruction::address),
                   decoded.begin(), decoded.end());
        for (const MovableInstruction& instruction : decoded) {
            if (instruction.target != 0 && instruction.flow != arch::Flow::call) follow(instruction.target);
        }
        const auto handlers = binary_.handlers_of(piece);
        if (!handlers) return refuse(NotCounted::unknown_handlers);
        for (const Handler& handler : *handlers) follow(handlers_.emplace_back(handler).landing);
        for (const Mention& mention : binary_.mentions_of(piece)) heed(mention, piece);
    }

    void heed(const Mention& mention, const Piece& piece) {
        if (mention.target == piece.start && !piece.is_part) return;
        if (mention.kind != Mention::Kind::jump) return mentions_.push_back(mention);
        if (has(mention.source) || routine_.instruction_at(mention.target) == kNone) return;
        const auto source = binary_.piece_at(mention.source);
        if (!source || source->end - source->start > kLargestPiece) return mentions_.push_back(mention);
        const auto before = decode_piece(binary_, *source, mention.source + 1);
        const auto is_unread = [](const auto& one) { return one.obstacle == arch::Obstacle::not_decoded; };
        if (before.back().target == mention.target) {
            add(*source);
        } else if (std::ranges::any_of(before, is_unread)) {
            mentions_.push_back(mention);
        }
    }

    bool names_address(const MovableInstruction& instruction) const {
        return instruction.reference == Reference::address ||
               (instruction.reference == Reference::constant && binary_.has_fixed_addresses() &&
                (!has(instruction.referenced) || routine_.instruction_at(instruction.referenced) != kNone));
    }

    // Up to the first entry that cannot be one, or to the next table. `base` is 0 for whole addresses.
    std::set<uint32_t> read_table(uint64_t table, uint64_t base, const std::set<uint64_t>& tables) {
        const auto next = tables.upper_bound(table);
        symbols::ByteReader reader(
            binary_.bytes_at(table).substr(0, next != tables.end() ? *next - table : SIZE_MAX));
        std::set<uint32_t> targets;
        while (!reader.empty()) {
            const uint64_t target = base == 0 ? reader.read<uint64_t>() : base + reader.read<int32_t>();
            if (const uint32_t id = routine_.instruction_at(target); id != kNone) {
                targets.insert(id);
            } else if (has(target)) {
                break;
            } else if (!has(target - 1)) {  // Clang points cases that cannot be at the function's end.
                const auto other = binary_.piece_at(target);
                if (!other || !other->is_part || targets.empty()) break;
                if (target == other->start) add(*other);
            }
        }
        return targets;
    }

    // What is missed here costs the function its counts, but does no harm: see CodeWriter::dispatch.
    void find_labels() {
        routine_.labels.clear();
        routine_.table_of_jump.clear();
        routine_.tables.assign(1, {});  // The first is for the jumps that name no table just before.
        const std::vector<MovableInstruction>& all = routine_.instructions;
        if (std::ranges::none_of(all, &MovableInstruction::is_indirect_jump)) return;
        std::set<uint64_t> starts;
        std::set<uint64_t> bases;
        for (const MovableInstruction& instruction : all) {
            if (names_address(instruction) || instruction.reference == Reference::table)
                (has(instruction.referenced) ? bases : starts).insert(instruction.referenced);
        }
        routine_.takes_own_address = !bases.empty();
        std::map<uint64_t, uint32_t> table_at;
        for (const uint64_t start : starts) {
            std::set<uint32_t> targets = read_table(start, start, starts);
            if (targets.empty() && binary_.has_fixed_addresses()) targets = read_table(start, 0, starts);
            for (auto base = bases.begin(); base != bases.end() && bases.size() <= kMostLabelBases; ++base)
                routine_.tables[0].merge(read_table(start, *base, starts));
            if (targets.empty()) continue;
            table_at[start] = routine_.tables.size();
            routine_.tables.push_back(std::move(targets));
        }
        match_jumps_with_tables(table_at);
        for (const std::set<uint32_t>& table : routine_.tables)
            routine_.labels.insert(table.begin(), table.end());
        for (const Mention& mention : mentions_) {
            if (mention.kind == Mention::Kind::pointer) bases.insert(mention.target);
        }
        for (const uint64_t address : bases) {
            const uint32_t id = routine_.instruction_at(address);
            if (id != kNone && !routine_.starts_function(id) && routine_.labels.insert(id).second)
                routine_.tables[0].insert(id);
        }
    }

    void match_jumps_with_tables(const std::map<uint64_t, uint32_t>& table_at) {
        uint32_t latest = 0;
        std::set<uint32_t> matched{0};
        for (uint32_t id = 0; id < routine_.instructions.size(); ++id) {
            const MovableInstruction& instruction = routine_.instructions[id];
            if (const auto table = table_at.find(instruction.referenced); table != table_at.end())
                latest = table->second;
            if (!instruction.is_indirect_jump()) continue;
            // One through a fixed slot, where nothing points into the routine, is a call of another function.
            if (instruction.reference == Reference::access && mentions_.empty() &&
                !routine_.takes_own_address)
                continue;
            matched.insert(routine_.table_of_jump[id] = std::exchange(latest, 0));
        }
        for (uint32_t table = 0; table < routine_.tables.size(); ++table) {
            if (!matched.contains(table)) routine_.tables[0].merge(routine_.tables[table]);
        }
    }

    void enter_at(uint64_t address, NotCounted otherwise = NotCounted::counted) {
        if (const uint32_t id = routine_.instruction_at(address); id != kNone) {
            routine_.entries.insert(id);
        } else if (has(address)) {
            refuse(otherwise);
        }
    }

    void check_reference(const MovableInstruction& instruction) {
        const uint64_t address = instruction.referenced;
        const uint32_t piece = routine_.piece_of(address);
        if (instruction.reference == Reference::address && sequences_ != nullptr &&
            sequences_->holds(ElfAddress{address}))
            refuse(NotCounted::inspects_own_code);
        if (piece == kNone) return;
        if (instruction.reference == Reference::access) refuse(NotCounted::holds_data);
        if (!names_address(instruction) || address == routine_.pieces[piece].start) return;
        if (routine_.table_of_jump.empty() && instruction.reference == Reference::address)
            refuse(NotCounted::holds_data);
        enter_at(address, NotCounted::holds_data);
    }

    // What nothing known leads to is a label, if there is an indirect jump. Otherwise it is data, or is
    // entered in a way of its own: a split stack's function goes on behind the `ret` after a call.
    void check_unreached() {
        const std::vector<MovableInstruction>& all = routine_.instructions;
        std::set<uint32_t> targets = routine_.labels;
        for (const MovableInstruction& instruction : all) targets.insert(routine_.target_of(instruction));
        bool is_reached = false;
        for (uint32_t id = 0; id < all.size(); ++id) {
            is_reached |= targets.contains(id) || routine_.entries.contains(id);
            if (!is_reached && (all[id].is_padding || all[id].flow == arch::Flow::stop)) continue;
            if (!is_reached) {
                const bool follows_call =
                    id >= 2 && all[id - 1].size == 1 && all[id - 2].flow == arch::Flow::call;
                if (routine_.table_of_jump.empty() || follows_call) return refuse(NotCounted::holds_data);
                routine_.labels.insert(id);
                routine_.tables[0].insert(id);
            }
            is_reached = all[id].goes_on();
        }
    }

    void find_entries() {
        for (const Piece& piece : routine_.pieces) enter_at(piece.start);
        for (const MovableInstruction& instruction : routine_.instructions) {
            check_reference(instruction);
            if (instruction.flow == arch::Flow::call) {
                enter_at(instruction.end());
                enter_at(instruction.target, NotCounted::unusual_flow);
            } else if (has(instruction.target) && routine_.target_of(instruction) == kNone) {
                refuse(NotCounted::unusual_flow);
            }
        }
        for (const Handler& handler : handlers_) enter_at(handler.landing, NotCounted::unknown_handlers);
        check_unreached();
        for (const Mention& mention : mentions_) {
            const bool is_for_own_jumps = mention.kind == Mention::Kind::pointer &&
                                          !routine_.table_of_jump.empty() &&
                                          !binary_.is_exported_from(mention.source);
            if (!is_for_own_jumps && !has(mention.source)) enter_at(mention.target);
        }
        const std::vector<MovableInstruction>& all = routine_.instructions;
        for (const Handler& handler : handlers_) {
            const uint32_t landing = routine_.instruction_at(handler.landing);
            for (auto call = std::ranges::lower_bound(all, handler.start, {}, &MovableInstruction::address);
                 landing != kNone && call != all.end() && call->address < handler.end; ++call) {
                if (call->flow == arch::Flow::call) routine_.throws.emplace_back(call - all.begin(), landing);
            }
        }
    }

    Binary& binary_;
    // The kernel restarts these sequences by their addresses. See rseq(2).
    const elf::Section* sequences_ = binary_.file().find_section("__rseq_cs");
    Routine routine_;
    NotCounted reason_ = NotCounted::counted;
    std::vector<Piece> waiting_;
    std::vector<Handler> handlers_;
    std::vector<Mention> mentions_;
};

}  // namespace

uint32_t Routine::instruction_at(uint64_t address) const {
    const auto found = std::ranges::lower_bound(instructions, address, {}, &MovableInstruction::address);
    return found != instructions.end() && found->address == address ? found - instructions.begin() : kNone;
}

// glibc skips a lock prefix while there is one thread. Taking the lock anyway does the same.
uint32_t Routine::target_of(const MovableInstruction& instruction) const {
    if (instruction.target == 0) return kNone;
    if (const uint32_t id = instruction_at(instruction.target); id != kNone) return id;
    const uint32_t locked = instruction_at(instruction.target - 1);
    return locked != kNone && instructions[locked].is_locked ? locked : kNone;
}

uint32_t Routine::piece_of(uint64_t address) const {
    const auto next = std::ranges::upper_bound(pieces, address, {}, &Piece::start);
    return next != pieces.begin() && next[-1].holds(address) ? next - pieces.begin() - 1 : kNone;
}

bool Routine::starts_function(uint32_t instruction) const {
    const Piece& piece = pieces[piece_of(instructions[instruction].address)];
    return !piece.is_part && piece.start == instructions[instruction].address;
}

std::variant<Routine, NotCounted> gather_routine(Binary& binary, uint64_t address) {
    if (binary.file().in_plt(ElfAddress{address})) return NotCounted::linkage_stub;
    // V8 runs copies of these that it makes itself.
    if (binary.function_at(address).name.starts_with("Builtins_")) return NotCounted::inspects_own_code;
    const auto piece = binary.piece_at(address);
    if (!piece) return NotCounted::unknown_bounds;
    return Gatherer(binary).gather(*piece);
}

}  // namespace sepia::counting
