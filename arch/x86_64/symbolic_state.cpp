#include "arch/x86_64/symbolic_state.h"

#include <algorithm>
#include <bit>

#include "arch/x86_64/calling_convention.h"

namespace sepia::arch {
namespace {

constexpr uint32_t kFirstWordSymbol = SymbolicValue::kUnknown + 1;
// Registers are saved first, so the spills that come after these many can be ignored.
constexpr size_t kMostSlots = 24;

}  // namespace

SymbolicValue SymbolicValue::plus(int64_t amount) const {
    const int64_t sum = offset + amount;
    if (!is_known() || sum != static_cast<int32_t>(sum)) return {};
    return {symbol, static_cast<int32_t>(sum)};
}

SymbolicValue InitialMemory::word_at(SymbolicValue address) {
    if (!address.is_known()) return {};
    const auto [entry, is_new] = symbols_.try_emplace(address, kFirstWordSymbol + addresses_.size());
    if (is_new) addresses_.push_back(address);
    return {entry->second};
}

SymbolicValue InitialMemory::address_of(SymbolicValue word) const {
    if (word.symbol < kFirstWordSymbol || word.offset != 0) return {};
    return addresses_[word.symbol - kFirstWordSymbol];
}

SymbolicState::SymbolicState() {
    for (uint32_t name = 0; name < rip; ++name) registers_[name] = {name};
}

SymbolicValue SymbolicState::load(SymbolicValue address, InitialMemory& memory) const {
    const auto slot = std::ranges::find(slots_, address, &Slot::address);
    return slot != slots_.end() ? slot->value : memory.word_at(address);
}

void SymbolicState::store(SymbolicValue address, SymbolicValue value) {
    if (!address.is_known() || (address.symbol != rsp && address.symbol != registers_[rsp].symbol)) return;
    if (const auto slot = std::ranges::find(slots_, address, &Slot::address); slot != slots_.end()) {
        slot->value = value;
    } else if (slots_.size() < kMostSlots) {
        slots_.push_back({address, value});
    }
}

void SymbolicState::pop(Register to, InitialMemory& memory) {
    const SymbolicValue top = registers_[rsp];
    const SymbolicValue value = load(top, memory);
    std::erase_if(slots_, [&](const Slot& slot) { return slot.address == top; });
    registers_[rsp] = top.plus(8);
    if (to != StackEffect::kNoRegister) registers_[to] = value;
}

void SymbolicState::note_call(SymbolicValue stack_pointer) {
    if (!stack_pointer.is_known()) return;
    if (called_at_.symbol != stack_pointer.symbol || called_at_.offset < stack_pointer.offset)
        called_at_ = stack_pointer;
}

void SymbolicState::apply(const StackEffect& effect, InitialMemory& memory) {
    using Kind = StackEffect::Kind;
    const SymbolicValue source = registers_[effect.from];
    just_pushed_ = {};
    switch (effect.kind) {
        case Kind::move:
            registers_[effect.to] = source.plus(effect.amount);
            break;
        case Kind::load:
            registers_[effect.to] = load(source.plus(effect.amount), memory);
            break;
        case Kind::store:
            store(registers_[effect.to].plus(effect.amount), source);
            break;
        case Kind::push:
            registers_[rsp] = registers_[rsp].plus(-8);
            store(registers_[rsp], just_pushed_ = source);
            break;
        case Kind::pop:
            pop(effect.to, memory);
            break;
        case Kind::leave:
            registers_[rsp] = registers_[rbp];
            pop(rbp, memory);
            break;
        case Kind::call:
            note_call(registers_[rsp]);
            for (int name = 0; name < rip; ++name) {
                if (name != rsp && !is_callee_saved(name, true)) registers_[name] = {};
            }
            break;
        default:
            for (uint32_t left = effect.overwritten; left != 0; left &= left - 1)
                registers_[std::countr_zero(left)] = {};
    }
    has_risen_ |= registers_[rsp].symbol == rsp && registers_[rsp].offset > 0;
}

bool SymbolicState::merge(const SymbolicState& other) {
    bool changed = other.has_risen_ && !has_risen_;
    has_risen_ |= other.has_risen_;
    const auto keep_if_same = [&](SymbolicValue& own, SymbolicValue others) {
        if (!own.is_known() || own == others) return;
        own = {};
        changed = true;
    };
    for (size_t name = 0; name < rip; ++name) keep_if_same(registers_[name], other.registers_[name]);
    keep_if_same(just_pushed_, other.just_pushed_);
    for (Slot& slot : slots_) {
        const auto same = std::ranges::find(other.slots_, slot.address, &Slot::address);
        keep_if_same(slot.value, same != other.slots_.end() ? same->value : SymbolicValue{});
    }
    for (const Slot& slot : other.slots_) {
        if (slots_.size() < kMostSlots && std::ranges::count(slots_, slot.address, &Slot::address) == 0)
            slots_.push_back({slot.address, {}});
    }
    note_call(other.called_at_);
    return changed;
}

SymbolicValue SymbolicState::top_of_stack(InitialMemory& memory) const {
    // V8 drops any number of arguments from under the return address, which it then pushes again.
    return just_pushed_.is_known() ? just_pushed_ : load(registers_[rsp], memory);
}

SymbolicValue SymbolicState::slot_holding(SymbolicValue value) const {
    const auto slot = std::ranges::find(slots_, value, &Slot::value);
    return slot != slots_.end() ? slot->address : SymbolicValue{};
}

}  // namespace sepia::arch
