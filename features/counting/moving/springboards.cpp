#include "features/counting/moving/springboards.h"

#include <algorithm>

#include "arch/code_patterns.h"

namespace sepia::counting {
namespace {

uint64_t end_of_padding(const Piece& piece, const arch::MovableInstruction& last, Binary& binary) {
    if (last.goes_on()) return piece.end;
    const uint64_t aligned = piece.end + -piece.end % arch::kFunctionAlignment;
    for (uint64_t address = piece.end; address < aligned;) {
        const arch::MovableInstruction filler = arch::decode_movable(binary.bytes_at(address), address);
        if (!filler.is_padding || binary.piece_at(address)) return piece.end;
        address = filler.end();
    }
    return aligned;
}

class PiecePlanner {
public:
    PiecePlanner(const Routine& routine, const Piece& piece, uint64_t end, Springboards& plan)
        : routine_(routine),
          piece_(piece),
          end_(end),
          plan_(plan),
          first_(routine.instruction_at(piece.start)) {
        for (last_ = first_; at(last_).end() != piece.end;) ++last_;
        entries_.assign(routine.entries.lower_bound(first_), routine.entries.upper_bound(last_));
    }

    bool plan() {
        for (const uint32_t entry : entries_) {
            if (const uint32_t call = obstacle_after(entry);
                room_of(entry) < arch::kShortJumpBytes && can_move(call))
                plan_.moved_calls.insert(call);
        }
        const size_t planned = plan_.jumps.size();
        for (uint32_t crowded = place_all(); crowded != kNone; crowded = place_all()) {
            plan_.jumps.resize(planned);
            if (!move_call_near(crowded)) return false;
        }
        return true;
    }

private:
    const arch::MovableInstruction& at(uint32_t id) const { return routine_.instructions[id]; }
    bool stays(uint32_t id) const {
        return at(id).flow == arch::Flow::call && !plan_.moved_calls.contains(id);
    }
    bool can_move(uint32_t id) const { return id <= last_ && stays(id) && at(id).can_leave_place; }

    // The first instruction that a jump there must not overwrite, or one that is far enough away.
    uint32_t obstacle_after(uint32_t entry) const {
        uint32_t id = entry;
        while (id <= last_ && id < entry + arch::kLongJumpBytes && !stays(id) &&
               (id == entry || !routine_.entries.contains(id)))
            ++id;
        return id;
    }

    uint64_t room_of(uint32_t entry) const {
        const uint32_t obstacle = obstacle_after(entry);
        return (obstacle > last_ ? end_ : at(obstacle).address) - at(entry).address;
    }

    void take(uint64_t address, uint64_t bytes) { taken_.replace(address - piece_.start, bytes, bytes, 'x'); }

    // Returns an entry that has no room, or kNone.
    uint32_t place_all() {
        taken_.assign(end_ - piece_.start, ' ');
        for (uint32_t id = first_; id <= last_; ++id) {
            if (stays(id)) take(at(id).address, at(id).size);
        }
        std::vector<uint32_t> short_ones;
        for (const uint32_t entry : entries_) {
            const uint64_t room = room_of(entry);
            if (room >= arch::kLongJumpBytes) {
                take(at(entry).address, arch::kLongJumpBytes);
                plan_.jumps.push_back({entry, at(entry).address});
            } else if (room >= arch::kShortJumpBytes) {
                take(at(entry).address, arch::kShortJumpBytes);
                short_ones.push_back(entry);
            } else if (routine_.starts_function(entry) || !can_run_in_place(entry)) {
                return entry;
            } else {
                take(at(entry).address, room);
            }
        }
        const std::string space(arch::kLongJumpBytes, ' ');
        for (const uint32_t entry : short_ones) {
            const uint64_t offset = at(entry).address - piece_.start;
            size_t found = taken_.find(space, offset);
            if (found - offset > arch::kShortJumpReach) {
                found = taken_.rfind(space, offset);
                if (found == std::string::npos || offset - found > arch::kShortJumpReach) return entry;
            }
            take(piece_.start + found, arch::kLongJumpBytes);
            plan_.jumps.push_back({entry, piece_.start + found});
        }
        return kNone;
    }

    // One byte, such as a `ret`, after which nothing of the routine runs but another entry. It goes
    // uncounted.
    bool can_run_in_place(uint32_t entry) const {
        return room_of(entry) == 1 && (entry == last_ || routine_.entries.contains(entry + 1));
    }

    bool move_call_near(uint32_t entry) {
        const uint64_t address = at(entry).address;
        uint32_t call = obstacle_after(entry);
        for (uint32_t id = entry;
             !can_move(call) && id <= last_ && at(id).end() <= address + arch::kShortJumpReach;)
            call = id++;
        for (uint32_t id = entry;
             !can_move(call) && id > first_ && at(id - 1).address + arch::kShortJumpReach >= address;)
            call = --id;
        return can_move(call) && plan_.moved_calls.insert(call).second;
    }

    const Routine& routine_;
    const Piece& piece_;
    uint64_t end_;
    Springboards& plan_;
    uint32_t first_;
    uint32_t last_ = 0;
    std::vector<uint32_t> entries_;
    std::string taken_;  // A character for each byte.
};

}  // namespace

std::optional<Springboards> plan_springboards(const Routine& routine, Binary& binary) {
    Springboards plan;
    for (const Piece& piece : routine.pieces) {
        const auto after =
            std::ranges::lower_bound(routine.instructions, piece.end, {}, &arch::MovableInstruction::address);
        plan.ends.push_back(end_of_padding(piece, after[-1], binary));
        if (!PiecePlanner(routine, piece, plan.ends.back(), plan).plan()) return std::nullopt;
    }
    return plan;
}

}  // namespace sepia::counting
