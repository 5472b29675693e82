#include "collector/import/perf_data/record_stream.h"

#include <fmt/format.h>
#include <linux/perf_event.h>
#include <zstd.h>

#include "common/os/error.h"
#include "common/symbols/byte_reader.h"

namespace sepia::collector::perf_data {
namespace {

using symbols::ByteReader;

constexpr size_t kHeaderBytes = sizeof(perf_event_header);
constexpr size_t kUnpackedBytes = 256 << 10;
// 64 KiB stack dumps that hardly change reach about 1,500.
constexpr uint64_t kLargestRatio = 4096;
constexpr uint64_t kFirstAllowance = 4 << 20;

}  // namespace

void RecordStream::Free::operator()(ZSTD_DCtx_s* context) const {
    ZSTD_freeDCtx(context);
}

RecordStream::RecordStream(Input input, std::optional<uint64_t> size)
    : input_(std::move(input)), allowance_(kFirstAllowance) {
    if (size) end_ = input_.position() + *size;
}

std::nullopt_t RecordStream::stop(const char* what) {
    has_ended_ = true;
    problem_ = fmt::format("is {} at byte {}", what, input_.position());
    return std::nullopt;
}

std::string_view RecordStream::trace_data(uint64_t most) {
    const uint64_t record_bytes = handed_out_ - trailing_trace_;
    return input_.peek(record_bytes + std::min({trailing_trace_, most, kLargestSection}))
        .substr(record_bytes);
}

std::optional<Record> RecordStream::next() {
    trailing_trace_ = 0;
    while (!has_ended_) {
        if (auto record = next_unpacked()) return record;
        const auto record = has_ended_ ? std::nullopt : next_stored();
        if (!record || (record->type != kCompressed && record->type != kCompressedAligned)) return record;

        ByteReader in(record->body);
        packed_ = record->type == kCompressed ? in.rest() : in.bytes(in.read<uint64_t>());
        if (in.failed()) return stop("damaged");
        allowance_ += packed_.size() * kLargestRatio;
    }
    return std::nullopt;
}

std::optional<Record> RecordStream::next_stored() {
    if (!input_.skip(std::exchange(handed_out_, 0))) return stop("truncated");
    if (end_ ? input_.position() >= *end_ : input_.peek(1).empty()) {
        if (unpacked_start_ != unpacked_end_) return stop("truncated");
        has_ended_ = true;
        return std::nullopt;
    }
    ByteReader start(input_.peek(kHeaderBytes));
    const auto header = start.read<perf_event_header>();
    if (start.failed()) return stop("truncated");
    if (header.size < kHeaderBytes || (end_ && header.size > *end_ - input_.position()))
        return stop("damaged");
    const std::string_view bytes = input_.peek(header.size);
    if (bytes.size() < header.size) return stop("truncated");
    Record record{header.type, header.misc, bytes.substr(kHeaderBytes)};
    handed_out_ = header.size;

    // These two are followed by data that their size leaves out.
    if (record.type == kAuxTrace) {
        const uint64_t size = std::min<uint64_t>(ByteReader(record.body).read<uint64_t>(), INT64_MAX);
        handed_out_ += size;
        trace_bytes_ += trailing_trace_ = size;
    } else if (record.type == kTracingData) {
        const auto size = ByteReader(record.body).read<uint32_t>();
        if (size > kLargestSection) return stop("damaged");
        handed_out_ += size;
        record.body = input_.peek(handed_out_).substr(header.size);
    }
    return record;
}

std::optional<Record> RecordStream::next_unpacked() {
    do {
        const std::string_view rest(unpacked_.data() + unpacked_start_, unpacked_end_ - unpacked_start_);
        if (rest.size() < kHeaderBytes) continue;
        const auto header = ByteReader(rest).read<perf_event_header>();
        if (header.size < kHeaderBytes) return stop("damaged");
        if (header.size > rest.size()) continue;
        unpacked_start_ += header.size;
        return Record{header.type, header.misc, rest.substr(kHeaderBytes, header.size - kHeaderBytes)};
    } while (unpack_more());
    return std::nullopt;
}

bool RecordStream::unpack_more() {
    if (packed_.empty() && !may_hold_more_) return false;
    if (!context_) context_.reset(ZSTD_createDCtx());
    if (!context_) throw std::bad_alloc();
    unpacked_.resize(kUnpackedBytes);
    std::memmove(unpacked_.data(), unpacked_.data() + unpacked_start_, unpacked_end_ - unpacked_start_);
    unpacked_end_ -= std::exchange(unpacked_start_, 0);

    ZSTD_inBuffer in{packed_.data(), packed_.size(), 0};
    ZSTD_outBuffer out{unpacked_.data(), unpacked_.size(), unpacked_end_};
    if (ZSTD_isError(ZSTD_decompressStream(context_.get(), &out, &in)) != 0) {
        stop("damaged");
        return false;
    }
    if (out.pos - unpacked_end_ > allowance_) {
        throw Error(
            fmt::format("{} unpacks to more than {} times its size, which no recording does. It is "
                        "damaged; record again.",
                        name(), kLargestRatio));
    }
    allowance_ -= out.pos - unpacked_end_;
    unpacked_end_ = out.pos;
    packed_.remove_prefix(in.pos);
    may_hold_more_ = out.pos == out.size;
    return true;
}

}  // namespace sepia::collector::perf_data
