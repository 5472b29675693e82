#include "collector/backends/bpf/lane_reader.h"

#include <atomic>
#include <cstring>

#include "arch/saved_registers.h"
#include "common/os/error.h"

namespace sepia::collector::bpf {
namespace {

// In place of a page that is not in memory. No code has such an address, and 0 would look like a stack's end.
constexpr int kAbsentByte = 0xff;

void require(bool is_well_formed) {
    if (!is_well_formed) throw Error("a ring of the BPF backend is damaged. Collect with --backend perf.");
}

template <class Value>
const Value& value_in(const sepia_bpf_part& part) {
    require(part.size == sizeof(Value));
    return *reinterpret_cast<const Value*>(&part + 1);
}

std::span<const RuntimeAddress> addresses_in(const sepia_bpf_part& part) {
    return {reinterpret_cast<const RuntimeAddress*>(&part + 1), part.size / sizeof(RuntimeAddress)};
}

uint64_t load(__u64& shared) {
    return std::atomic_ref(shared).load(std::memory_order_acquire);
}

}  // namespace

LaneReader::LaneReader(sepia_bpf_lane& lane, const sepia_bpf_settings& settings)
    : lane_(&lane),
      ring_(reinterpret_cast<const std::byte*>(&lane + 1)),
      ring_bytes_(settings.ring_bytes),
      work_to_wake_(settings.room_for_stacks / (settings.room_for_stacks == settings.ring_bytes ? 2 : 8)),
      shadow_(-1, settings.shadow_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS) {
    if (!shadow_) throw_errno("cannot map memory for stacks");
    release();
}

const sepia_bpf_record* LaneReader::next(Nanoseconds horizon) {
    if (position_ == head_ && position_ == (head_ = load(lane_->head))) return nullptr;
    const auto* record = reinterpret_cast<const sepia_bpf_record*>(at(position_));
    return record->time <= horizon ? record : nullptr;
}

std::byte* LaneReader::in_shadow(const Assembly& stack, size_t offset) const {
    return shadow_.data() + ((stack.first_block + offset + stack.shift) & (shadow_.size() - 1));
}

LaneReader::Assembly LaneReader::begin_stack(const sepia_bpf_stack& stack, size_t limit,
                                             unwind::UserState& user, RecordBatch& batch) {
    require(stack.size <= SEPIA_BPF_LARGEST_STACK && stack.shift % SEPIA_BPF_PAGE == 0);
    const size_t before = stack.start % SEPIA_BPF_BLOCK;
    Assembly assembly{stack.start - before, stack.shift};
    user.stack_start = stack.start;
    user.stack_was_cut = stack.was_cut != 0 || stack.size > limit;
    if (limit == 0 || stack.size == 0) return assembly;
    batch.losses.shortened_stacks += stack.size > limit ? 1 : 0;
    assembly.bytes = batch.new_bytes(before + std::min<size_t>(stack.size, limit));
    user.stack = assembly.bytes.subspan(before);
    return assembly;
}

void LaneReader::fill_from_shadow(Assembly& stack, size_t end) const {
    for (end = std::min(end, stack.bytes.size()); stack.done < end;) {
        const std::byte* from = in_shadow(stack, stack.done);
        const size_t size = std::min<size_t>(end - stack.done, shadow_.data() + shadow_.size() - from);
        std::memcpy(stack.bytes.data() + stack.done, from, size);
        stack.done += size;
    }
}

// In the writer's order: a stack may be larger than the shadow, and then overwrites its own inner pages
// there.
void LaneReader::apply(const sepia_bpf_part& part, Assembly& stack) const {
    const size_t rest_of_page = SEPIA_BPF_PAGE - (stack.first_block + part.offset) % SEPIA_BPF_PAGE;
    require(part.offset >= stack.done && part.size <= rest_of_page);
    fill_from_shadow(stack, part.offset);
    if (part.kind == SEPIA_BPF_CHANGED) {
        std::memcpy(in_shadow(stack, part.offset), &part + 1, part.size);
    } else if (stack.done < stack.bytes.size()) {
        const size_t size = std::min(rest_of_page, stack.bytes.size() - stack.done);
        std::memset(stack.bytes.data() + stack.done, kAbsentByte, size);
        stack.done += size;
    }
}

void LaneReader::read(Contents& contents, size_t stack_limit, RecordBatch& batch) {
    const sepia_bpf_record& record = *reinterpret_cast<const sepia_bpf_record*>(at(position_));
    require(record.length >= sizeof record && record.length % 8 == 0 && record.length <= head_ - position_);
    contents.record = &record;
    if ((record.flags & SEPIA_BPF_OVERFLOWED) != 0) stack_limit = 0;
    const uint64_t end = position_ + record.length;
    Assembly stack;
    python_.clear();
    for (position_ += sizeof record; position_ < end;) {
        position_ = SEPIA_BPF_PART_AT(position_);
        const sepia_bpf_part& part = *reinterpret_cast<const sepia_bpf_part*>(at(position_));
        position_ += sizeof part + part.size;
        require(part.size % 8 == 0 && part.size <= SEPIA_BPF_PAGE && position_ <= end);
        switch (part.kind) {
            case SEPIA_BPF_EVENT:
                contents.event = &value_in<sepia_bpf_event>(part);
                break;
            case SEPIA_BPF_REGISTERS: {
                const auto& saved = value_in<arch::SavedRegisters>(part);
                contents.has_user_state = true;
                contents.call = static_cast<int32_t>(saved[SEPIA_SAVED_CALL]);
                contents.user.registers = arch::values_of(saved);
                contents.user.is_32_bit = SEPIA_SAVED_IN_32_BITS(saved[SEPIA_SAVED_CODE_SEGMENT]);
                contents.user.stack_start = contents.user.stack_pointer();
                break;
            }
            case SEPIA_BPF_KERNEL_CHAIN:
                contents.kernel_chain = addresses_in(part);
                break;
            case SEPIA_BPF_USER_CHAIN:
                contents.user_chain = addresses_in(part);
                break;
            case SEPIA_BPF_FILE:
                contents.file = &value_in<__u64>(part);
                break;
            case SEPIA_BPF_DESCRIPTION:
                contents.description = &value_in<sepia_bpf_description>(part);
                break;
            case SEPIA_BPF_NAME:
                require(part.offset <= part.size);
                contents.path.emplace_back(reinterpret_cast<const char*>(&part + 1), part.offset);
                break;
            case SEPIA_BPF_SOCKET:
                contents.socket = &value_in<sepia_bpf_socket>(part);
                break;
            case SEPIA_BPF_WORDS:
                contents.words = value_in<FirstWords>(part);
                break;
            case SEPIA_BPF_CALL:
                contents.transfer = &value_in<sepia_bpf_call>(part);
                break;
            case SEPIA_BPF_STACK:
                stack = begin_stack(value_in<sepia_bpf_stack>(part), stack_limit, contents.user, batch);
                break;
            case SEPIA_BPF_CHANGED:
            case SEPIA_BPF_ABSENT:
                apply(part, stack);
                break;
            case SEPIA_BPF_PYTHON: {
                const auto* item = reinterpret_cast<const std::byte*>(&part + 1);
                python_.insert(python_.end(), item, item + part.size);
                break;
            }
            default:
                break;
        }
    }
    fill_from_shadow(stack, SIZE_MAX);
    if (stack_limit != 0) contents.user.python = batch.copy(python_);
}

void LaneReader::release() {
    std::atomic_ref(lane_->tail).store(position_, std::memory_order_release);
    std::atomic_ref(lane_->wake_at).store(load(lane_->work) + work_to_wake_, std::memory_order_release);
}

uint64_t LaneReader::lost_samples() const {
    return load(lane_->lost_samples);
}

uint64_t LaneReader::lost_switches() const {
    return load(lane_->lost_switches);
}

uint64_t LaneReader::lost_calls() const {
    return load(lane_->lost_calls);
}

}  // namespace sepia::collector::bpf
