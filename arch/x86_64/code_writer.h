// Writes the counted copy of a module's functions. A counter is a word at an offset from gs, which Linux
// programs leave unused, so each thread has its own and needs no lock. What is written here changes no
// register, and leaves the 128 bytes below the stack pointer alone.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "arch/types/movable.h"

namespace sepia::arch {

inline constexpr uint64_t kLongJumpBytes = 5;
inline constexpr uint64_t kShortJumpBytes = 2;
inline constexpr uint64_t kShortJumpReach = 126;           // From its start, either way.
inline constexpr uint64_t kLongReach = (1U << 31) - 4096;  // Likewise, of any relative address.

// Bytes that span the gap between a module and its copy, written as if the copy were at the module's address
// 0.
struct SpanningCode {
    std::string bytes;
    std::vector<uint32_t> spans;  // Where each relative address across that gap is.

    // `distance` is how far the other side has moved, as seen from here.
    std::string placed(int64_t distance) const;

    // These overwrite what is at `offset`. `base` is the address of the first byte.
    void put_long_jump(uint64_t offset, uint64_t base, uint64_t to);
    void put_short_jump(uint64_t offset, uint64_t to_offset);
    void redirect_call(uint64_t end_offset, uint64_t base, uint64_t to);
};

enum class Label : uint32_t {};

// A label, or else an address of the module.
struct Destination {
    Destination(Label label) : value(static_cast<uint64_t>(label)), is_label(true) {}
    explicit Destination(uint64_t address) : value(address) {}

    uint64_t value;
    bool is_label = false;
};

// A stretch of the module in which an indirect jump may end, and the table that says where each byte went.
struct JumpMap {
    uint64_t start = 0;
    uint64_t size = 0;
    Label table{};
};

struct MappedPlace {
    uint64_t address = 0;
    uint32_t offset = 0;      // In the copy.
    bool is_landing = false;  // Otherwise the jump has strayed to a plain instruction.
};

struct Stretch {
    uint32_t offset = 0;
    uint32_t size = 0;
};

class CodeWriter {
public:
    Label new_label();
    void bind(Label label);
    uint32_t offset() const { return code_.bytes.size(); }
    uint32_t offset_of(Label label) const { return labels_[static_cast<uint32_t>(label)]; }
    void align();  // Where nothing runs into it.

    // `code` starts with the instruction, here and below. This is for any that has no direct target.
    void copy(const MovableInstruction& instruction, std::string_view code);
    void jump(Destination to);
    void branch(const MovableInstruction& instruction, std::string_view code, Destination to,
                bool is_inverted);
    // Makes a call whose return address is the original's. `callee` is not used for an indirect one.
    void call_from_copy(const MovableInstruction& instruction, std::string_view code, Destination callee);

    void count(uint32_t counter, bool keeps_flags);
    // Around an instruction whose amount is not fixed: adds its active lanes, or its steps.
    void add_amount_before(const MovableInstruction& instruction, std::string_view code, uint32_t counter);
    void add_amount_after(const MovableInstruction& instruction, uint32_t counter);

    // An indirect jump that stays in the copy if a map has its target. It arrives at a `land`, or at `stray`.
    void dispatch(const MovableInstruction& instruction, std::string_view code, std::span<const JumpMap> maps,
                  Label stray, bool keeps_flags);
    void land(bool keeps_flags);
    void stray(uint32_t counter, bool keeps_flags);
    void table(const JumpMap& map, std::span<const MappedPlace> places);

    // Once all labels are bound.
    SpanningCode finish();
    const std::vector<Stretch>& counting() const { return counting_; }
    uint64_t lowest_address() const { return lowest_; }  // Of the module, that the copy must reach.
    uint64_t highest_address() const { return highest_; }

    // What turns a stretch of `counting` off.
    static std::string skipping(Stretch stretch);

private:
    void put(std::string_view bytes) { code_.bytes += bytes; }
    void put_word(uint32_t value);
    void put_relative(Destination to, uint32_t bytes_after = 0);
    void put_counter(std::string_view opcode, uint32_t counter);
    void put_load_of_target(const MovableInstruction& instruction, std::string_view code);

    SpanningCode code_;
    std::vector<uint32_t> labels_;
    std::vector<std::pair<uint32_t, Label>> uses_;
    std::vector<Stretch> counting_;
    uint64_t lowest_ = UINT64_MAX;
    uint64_t highest_ = 0;
};

}  // namespace sepia::arch
