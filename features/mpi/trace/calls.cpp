// A chunk is four varints (the rank, the thread, and the sizes of the two streams) and a zstd frame of each
// stream. docs/result-format.md has their layout.
#include "features/mpi/trace/calls.h"

#define ZSTD_STATIC_LINKING_ONLY  // For the name of one parameter.
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <utility>

namespace sepia::features::mpi {
namespace {

constexpr size_t kLongestVarint = 10;
constexpr size_t kLongestItem = 8 * kLongestVarint;  // A call without its messages, or a message.
constexpr size_t kMostPlainBytes = 64 << 20;         // Room for a call with a million messages.
constexpr Nanoseconds kLatestTime = Nanoseconds{1} << 60;

enum CallFlags : uint64_t { kIdle = 1, kUnfinished = 2, kHasBytes = 4, kMessageCountShift = 3 };
enum MessageFlags : uint64_t { kStepMask = 15, kHasRequest = 16, kHasReceivedBytes = 32 };

[[noreturn]] void throw_damaged_calls() {
    throw Error("a chunk of MPI calls is malformed");
}

inline char* put(char* out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
    *out++ = static_cast<char>(value);
    return out;
}

inline uint64_t folded(uint64_t step) {
    return (step << 1) ^ (0 - (step >> 63));
}

inline uint64_t unfolded(uint64_t code) {
    return (code >> 1) ^ (0 - (code & 1));
}

// The caller has seen to it that kLongestVarint bytes can be read.
inline uint64_t take(const char*& in) {
    uint64_t value = static_cast<uint8_t>(*in++);
    if (value < 0x80) [[likely]]
        return value;
    value &= 0x7f;
    for (unsigned shift = 7; shift < 64; shift += 7) {
        const auto byte = static_cast<uint8_t>(*in++);
        value |= uint64_t{byte & 0x7fU} << shift;
        if (byte < 0x80) return value;
    }
    throw_damaged_calls();
}

struct Preamble {
    ChunkHead head;
    uint64_t shape_bytes = 0;
    uint64_t time_bytes = 0;
    std::string_view frame;
};

Preamble preamble_of(std::string_view bytes) {
    char padded[4 * kLongestVarint] = {};
    bytes.copy(padded, sizeof padded);
    const char* in = padded;
    const uint64_t rank = take(in);
    const uint64_t thread = take(in);
    const uint64_t shape_bytes = take(in);
    const uint64_t time_bytes = take(in);
    const auto used = static_cast<size_t>(in - padded);
    if (used >= bytes.size() || rank >= kMostRanks || thread > UINT32_MAX || shape_bytes > kMostPlainBytes ||
        time_bytes > kMostPlainBytes)
        throw_damaged_calls();
    return {{static_cast<uint32_t>(rank), static_cast<result::ThreadId>(thread)},
            shape_bytes,
            time_bytes,
            bytes.substr(used)};
}

// A frame each, so that neither stream spoils the entropy tables of the other.
void append_frame(std::string& out, std::string_view plain, bool repeats) {
    thread_local const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
    if (!context) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
    // Where little repeats, it looks for matches only now and then, and still codes the bytes by frequency.
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_targetLength, repeats ? 0 : 1000);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_literalCompressionMode, 1);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
    const size_t start = out.size();
    out.resize(start + ZSTD_compressBound(plain.size()));
    const size_t size =
        ZSTD_compress2(context.get(), out.data() + start, out.size() - start, plain.data(), plain.size());
    if (ZSTD_isError(size) != 0) throw Error(std::string("zstd: ") + ZSTD_getErrorName(size));
    out.resize(start + size);
}

}  // namespace

inline char* CallEncoder::Stream::room_for(size_t more) {
    if (size + more > bytes.size()) [[unlikely]]
        bytes.resize(2 * (size + more));
    return bytes.data() + size;
}

void CallEncoder::add(const Call& call) {
    const Nanoseconds enter = std::max(call.enter, last_leave_);
    const Nanoseconds leave = std::max(call.leave, enter);
    char* out = times_.room_for(kLongestItem);
    out = put(put(out, enter - last_leave_), leave - enter);
    if (call.is_idle) out = put(put(out, call.count), std::min(call.inside, leave - enter));
    times_.size = out - times_.bytes.data();
    last_leave_ = leave;

    out = shapes_.room_for((1 + call.messages.size()) * kLongestItem);
    out = put(out, call.site);
    out = put(out, call.messages.size() << kMessageCountShift | (call.is_idle ? +kIdle : 0) |
                       (call.is_unfinished ? +kUnfinished : 0) | (call.bytes != 0 ? +kHasBytes : 0));
    if (call.bytes != 0) out = put(out, call.bytes);
    for (const Message& message : call.messages) {
        out = put(out, static_cast<uint64_t>(message.step) | (message.request != 0 ? +kHasRequest : 0) |
                           (message.received_bytes != 0 ? +kHasReceivedBytes : 0));
        out = put(out, message.communicator);
        out = put(out, static_cast<uint32_t>(message.peer - kNoRank));
        out = put(out, static_cast<uint32_t>(message.tag) + 1);
        out = put(out, message.bytes ^ call.bytes);
        if (message.received_bytes != 0) out = put(out, message.received_bytes);
        if (message.request == 0) continue;
        out = put(put(out, folded(message.request - last_request_)), message.site);
        last_request_ = message.request;
    }
    shapes_.size = out - shapes_.bytes.data();
    ++calls_;
}

result::Chunk CallEncoder::take(ChunkHead head) {
    char preamble[4 * kLongestVarint];
    char* end = put(put(put(put(preamble, head.rank), head.thread), shapes_.size), times_.size);
    std::string bytes(preamble, end);
    append_frame(bytes, {shapes_.bytes.data(), shapes_.size}, true);
    append_frame(bytes, {times_.bytes.data(), times_.size}, false);
    bytes.shrink_to_fit();
    shapes_.size = times_.size = 0;
    last_leave_ = last_request_ = 0;
    return {std::exchange(calls_, 0), std::move(bytes)};
}

ChunkHead head_of(const result::Chunk& chunk) {
    return preamble_of(chunk.bytes).head;
}

bool CallReader::open_next_chunk() {
    if (next_chunk_ == chunks_.size()) return false;
    const result::Chunk& chunk = *chunks_[next_chunk_++];
    const Preamble preamble = preamble_of(chunk.bytes);
    const size_t size = preamble.shape_bytes + preamble.time_bytes;
    if (chunk.rows == 0 || chunk.rows > size) throw_damaged_calls();
    thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
    if (!context) throw std::bad_alloc();
    // With this padding, an item needs one check of its start rather than one of each byte.
    plain_.reserve(size + kLongestItem);
    plain_.resize(size + kLongestItem);
    if (ZSTD_decompressDCtx(context.get(), plain_.data(), size, preamble.frame.data(),
                            preamble.frame.size()) != size)
        throw_damaged_calls();
    shapes_at_ = 0;
    times_at_ = preamble.shape_bytes;
    calls_left_ = chunk.rows;
    last_leave_ = last_request_ = 0;
    return true;
}

inline void CallReader::read_messages(Call& call, uint64_t count) {
    if (count > messages_.size()) [[unlikely]] {
        if (count > plain_.size() / 5) throw_damaged_calls();
        messages_.resize(count);
    }
    const char* in = plain_.data() + shapes_at_;
    const char* const end = plain_.data() + plain_.size() - kLongestItem;
    for (Message& message : std::span(messages_).first(count)) {
        if (in >= end) throw_damaged_calls();
        const uint64_t flags = take(in);
        const uint64_t communicator = take(in);
        const uint64_t peer = take(in);
        message.tag = static_cast<int32_t>(take(in) - 1);
        message.bytes = take(in) ^ call.bytes;
        message.received_bytes = (flags & kHasReceivedBytes) != 0 ? take(in) : 0;
        const bool has_request = (flags & kHasRequest) != 0;
        message.request = has_request ? last_request_ += unfolded(take(in)) : 0;
        const uint64_t site = has_request ? take(in) : call.site;
        if ((flags & kStepMask) > static_cast<uint64_t>(Step::awaits_collective) ||
            communicator >= limits_.communicators || peer >= kMostRanks - kNoRank || site >= limits_.sites)
            throw_damaged_calls();
        message.step = static_cast<Step>(flags & kStepMask);
        message.communicator = static_cast<uint32_t>(communicator);
        message.peer = static_cast<int32_t>(peer) + kNoRank;
        message.site = static_cast<uint32_t>(site);
    }
    shapes_at_ = in - plain_.data();
    call.messages = {messages_.data(), count};
}

inline void CallReader::read_call(Call& call) {
    if (std::max(shapes_at_, times_at_) + kLongestItem >= plain_.size()) throw_damaged_calls();
    const char* shape = plain_.data() + shapes_at_;
    const uint64_t site = take(shape);
    const uint64_t flags = take(shape);
    call.bytes = (flags & kHasBytes) != 0 ? take(shape) : 0;
    shapes_at_ = shape - plain_.data();
    call.site = static_cast<uint32_t>(site);
    call.is_idle = (flags & kIdle) != 0;
    call.is_unfinished = (flags & kUnfinished) != 0;

    const char* time = plain_.data() + times_at_;
    const uint64_t gap = take(time);
    const uint64_t length = take(time);
    call.count = call.is_idle ? take(time) : 1;
    call.inside = call.is_idle ? take(time) : length;
    times_at_ = time - plain_.data();
    call.enter = last_leave_ + gap;
    call.leave = last_leave_ = call.enter + length;
    if (site >= limits_.sites || (gap | length | call.leave) >= kLatestTime || call.inside > length)
        throw_damaged_calls();
    read_messages(call, flags >> kMessageCountShift);
}

bool CallReader::next(Call& call) {
    while (calls_left_ != 0 || open_next_chunk()) {
        read_call(call);
        --calls_left_;
        // A call that was still going on at a commit is stored again later.
        if (!call.is_unfinished || (calls_left_ == 0 && next_chunk_ == chunks_.size())) return true;
    }
    plain_ = std::vector<char>();
    return false;
}

}  // namespace sepia::features::mpi
