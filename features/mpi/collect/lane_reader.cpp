#include "features/mpi/collect/lane_reader.h"

#include <utility>

namespace sepia::collector::mpi {
namespace {

constexpr uint64_t kKindMask = (1 << SEPIA_MPI_KIND_BITS) - 1;
constexpr size_t kWordsAhead = 128;
constexpr size_t kMostRequestsInCall = 1 << 20;
constexpr size_t kMostCommunicatorsInCall = 1 << 16;

// By SepiaMpiItem; 0 for an unknown one.
constexpr uint8_t kItemWords[kKindMask + 1] = {2, 2, 1, 1, 2, 1, 3, 3, 4, 1, 1, 3, 3, 3};
static_assert(SEPIA_MPI_ITEMS_KNOWN == 14 && SEPIA_MPI_FUNCTIONS <= 1 << SEPIA_MPI_FUNCTION_BITS);

inline Envelope envelope_in(const uint64_t* words) {
    return {words[0] >> SEPIA_MPI_KIND_BITS, static_cast<int32_t>(words[1]),
            static_cast<int32_t>(words[1] >> 32), words[2]};
}

}  // namespace

void LaneReader::keep_rest() {
    std::vector<uint64_t> rest(words_.begin(), words_.end());
    for (const auto piece : std::span(pieces_).subspan(next_piece_))
        rest.insert(rest.end(), piece.begin(), piece.end());
    if (is_damaged_) rest.clear();
    kept_ = std::move(rest);
    words_ = kept_;
    pieces_.clear();
    next_piece_ = 0;
}

inline void LaneReader::clear_details() {
    call_.kinds = 0;
    call_.given.clear();
    call_.statuses.clear();
}

void LaneReader::drop_call() {
    clear_details();
    call_.communicators.clear();
}

[[gnu::noinline]] void LaneReader::read_rare_item(const uint64_t* words) {
    const uint64_t value = words[0] >> SEPIA_MPI_KIND_BITS;
    const auto lower = static_cast<int32_t>(words[1]);
    const auto upper = static_cast<int32_t>(words[1] >> 32);
    if ((words[0] & kKindMask) == SEPIA_MPI_THREAD) {
        task_ = {static_cast<uint32_t>(lower), static_cast<uint32_t>(upper)};
        drop_call();
    } else if ((words[0] & kKindMask) == SEPIA_MPI_MEMBERS) {
        auto& group = value != 0 ? begun_.remote : begun_.local;
        group.push_back({.first = lower, .stride = upper, .count = static_cast<uint32_t>(words[2])});
        is_damaged_ |= group.size() > features::mpi::kMostRanks;
    } else if (words[2] >= SEPIA_MPI_FUNCTIONS || call_.communicators.size() == kMostCommunicatorsInCall) {
        is_damaged_ = true;
    } else {
        begun_.handle = value;
        begun_.parent = words[1];
        begun_.function = static_cast<SepiaMpiFunction>(words[2]);
        call_.communicators.push_back(std::exchange(begun_, {}));
    }
}

// Each case returns its length as a constant, so that the CPU can read ahead.
inline size_t LaneReader::read_item(const uint64_t* words) {
    const uint64_t value = words[0] >> SEPIA_MPI_KIND_BITS;
    switch (words[0] & kKindMask) {
        case SEPIA_MPI_ENTER:
            clear_details();  // Of a call that an error handler has left by an exception.
            call_.site = value;
            call_.enter = words[1];
            is_damaged_ |= call_.function_number() >= SEPIA_MPI_FUNCTIONS;
            return kItemWords[SEPIA_MPI_ENTER];
        case SEPIA_MPI_LEAVE:
            call_.leave = value;
            return kItemWords[SEPIA_MPI_LEAVE];
        case SEPIA_MPI_FAILED:
            return kItemWords[SEPIA_MPI_FAILED];
        case SEPIA_MPI_IDLE:
            call_.polls = value;
            call_.inside = words[1];
            return kItemWords[SEPIA_MPI_IDLE];
        case SEPIA_MPI_BYTES:
            call_.bytes = value;
            return kItemWords[SEPIA_MPI_BYTES];
        case SEPIA_MPI_TO:
            call_.to = envelope_in(words);
            return kItemWords[SEPIA_MPI_TO];
        case SEPIA_MPI_FROM:
            call_.from = envelope_in(words);
            return kItemWords[SEPIA_MPI_FROM];
        case SEPIA_MPI_COLLECTIVE:
            call_.collective = envelope_in(words);
            call_.got = words[3];
            return kItemWords[SEPIA_MPI_COLLECTIVE];
        case SEPIA_MPI_GIVEN:
            if (call_.given.size() < kMostRequestsInCall) call_.given.push_back(value);
            return kItemWords[SEPIA_MPI_GIVEN];
        case SEPIA_MPI_MADE:
            call_.made = value;
            return kItemWords[SEPIA_MPI_MADE];
        case SEPIA_MPI_STATUS:
            if (call_.statuses.size() < kMostRequestsInCall)
                call_.statuses.emplace_back() = envelope_in(words);
            return kItemWords[SEPIA_MPI_STATUS];
        default:
            read_rare_item(words);
            return kItemWords[words[0] & kKindMask];
    }
}

inline void LaneReader::read_until_leave() {
    const uint64_t* words = words_.data();
    const uint64_t* const end = words + words_.size();
    __builtin_prefetch(words + kWordsAhead);  // Another CPU has written them.
    while (words != end) {
        const uint64_t kind = words[0] & kKindMask;
        if (size_t{kItemWords[kind]} - 1 >= static_cast<size_t>(end - words)) [[unlikely]] {
            is_damaged_ = true;
            return;
        }
        words += read_item(words);
        if (kind == SEPIA_MPI_LEAVE && !call_.has(SEPIA_MPI_ENTER)) continue;
        call_.kinds |= 1U << kind;
        if (kind == SEPIA_MPI_LEAVE) break;
    }
    words_ = {words, end};
}

bool LaneReader::has_whole_call() {
    while (!is_damaged_ && !call_.has(SEPIA_MPI_LEAVE)) {
        if (words_.empty()) {
            if (next_piece_ == pieces_.size()) return false;
            words_ = pieces_[next_piece_++];
        }
        read_until_leave();
    }
    return !is_damaged_;
}

}  // namespace sepia::collector::mpi
