// The records that pass from the heap's backend to its ledger.
#pragma once

#include <cstring>
#include <optional>
#include <span>

#include "runtime/heap/messages.h"

namespace sepia::collector::heap {

// The backend's own kind, beside the shim's. Its payload is a features::Resident.
inline constexpr uint32_t kResidentKind = SEPIA_HEAP_KINDS;

// Removes it from the payload. Nothing where that is too short: a target can send anything.
template <class Value>
std::optional<Value> take_value(std::span<const std::byte>& payload) {
    if (payload.size() < sizeof(Value)) return std::nullopt;
    Value value;
    std::memcpy(&value, payload.data(), sizeof value);
    payload = payload.subspan(sizeof value);
    return value;
}

}  // namespace sepia::collector::heap
