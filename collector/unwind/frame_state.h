// The registers of one frame, and reading the stack copy.
#pragma once

#include <cstring>
#include <optional>

#include "collector/unwind/user_state.h"

namespace sepia::unwind {

// By the DWARF numbers of the thread's own ABI.
struct Registers {
    std::array<uint64_t, arch::kRegisterCount> values{};
    uint32_t known = 0;

    bool has(uint64_t number) const { return number < arch::kRegisterCount && (known >> number & 1) != 0; }
    void set(unsigned number, uint64_t value) {
        values[number] = value;
        known |= 1U << number;
    }
};

class StackMemory {
public:
    explicit StackMemory(const UserState& state)
        : start_(state.stack_start), bytes_(state.stack), word_size_(state.is_32_bit ? 4 : 8) {}

    size_t word_size() const { return word_size_; }
    RuntimeAddress start() const { return start_; }
    RuntimeAddress end() const { return start_ + bytes_.size(); }

    // `size` is at most 8.
    std::optional<uint64_t> read(RuntimeAddress address, size_t size) {
        const uint64_t offset = address - start_;
        if (offset > bytes_.size() || bytes_.size() - offset < size) {
            missed_ = address;
            return std::nullopt;
        }
        uint64_t value = 0;
        std::memcpy(&value, bytes_.data() + offset, size);
        return value;
    }

    std::optional<uint64_t> read_word(RuntimeAddress address) {
        return word_size_ == 8 ? read(address, 8) : read(address, 4);
    }

    // The address of the last read that failed since forget_miss.
    std::optional<RuntimeAddress> missed() const { return missed_; }
    void forget_miss() { missed_.reset(); }

private:
    RuntimeAddress start_;
    std::span<const std::byte> bytes_;
    size_t word_size_;
    std::optional<RuntimeAddress> missed_;
};

}  // namespace sepia::unwind
