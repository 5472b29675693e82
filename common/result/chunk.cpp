#include "common/result/chunk.h"

#include <zstd.h>

#include <algorithm>
#include <memory>

#include "common/os/error.h"

namespace sepia::result {
namespace {

constexpr size_t kLongestVarint = 10;
constexpr size_t kMostColumns = 64;
constexpr int kCompressionLevel = 3;
constexpr int kQuickLevel = -50;
// Clearing the default tables takes longer than compressing a chunk.
constexpr int kMatchTableLog = 12;
// A column this long repays a zstd block, and so an entropy table, of its own.
constexpr size_t kOwnBlockBytes = 256;

char* put_varint(char* out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
    *out++ = static_cast<char>(value);
    return out;
}

void put_counted(std::string& out, std::string_view bytes) {
    char size[kLongestVarint];
    out.append(size, put_varint(size, bytes.size()));
    out += bytes;
}

[[noreturn]] void throw_damaged() {
    throw Error("a chunk is malformed");
}

inline uint64_t take_varint(std::string_view& in) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !in.empty(); shift += 7) {
        const auto byte = static_cast<uint8_t>(in.front());
        in.remove_prefix(1);
        value |= uint64_t{byte & 0x7fU} << shift;
        if (byte < 0x80) return value;
    }
    throw_damaged();
}

std::string_view take_counted(std::string_view& in) {
    const uint64_t size = take_varint(in);
    if (size > in.size()) throw_damaged();
    const std::string_view bytes = in.substr(0, size);
    in.remove_prefix(size);
    return bytes;
}

char* encode_values(char* out, Coding coding, std::span<const uint64_t> values) {
    uint64_t base = 0;
    switch (coding) {
        case Coding::constant:
            return put_varint(out, values.empty() ? 0 : values.front());
        case Coding::plain:
            for (const uint64_t value : values) out = put_varint(out, value);
            break;
        case Coding::delta:
            for (const uint64_t value : values) {
                const uint64_t step = value - base;
                out = put_varint(out, (step << 1) ^ (0 - (step >> 63)));
                base = value;
            }
            break;
        case Coding::fresh:  // Ids have 32 bits, so the shift loses none.
            for (const uint64_t value : values) {
                out = put_varint(out, value > base ? ((value - base) << 1) | 1 : value << 1);
                base = std::max(base, value);
            }
            break;
    }
    return out;
}

size_t checked(size_t result) {
    if (ZSTD_isError(result) != 0) throw Error(std::string("zstd: ") + ZSTD_getErrorName(result));
    return result;
}

}  // namespace

void ChunkEncoder::add_column(std::string_view name, Coding coding, std::span<const uint64_t> values) {
    if (values.empty() || std::equal(values.begin() + 1, values.end(), values.begin())) {
        if (values.empty() || values.front() == 0) return;
        coding = Coding::constant;
    }
    const auto body = std::make_unique_for_overwrite<char[]>(1 + values.size() * kLongestVarint);
    body[0] = static_cast<char>(coding);
    const std::string_view encoded(body.get(), encode_values(body.get() + 1, coding, values));
    put_counted(plain_, name);
    put_counted(plain_, encoded);
    if (encoded.size() >= kOwnBlockBytes) block_ends_.push_back(plain_.size());
}

std::string ChunkEncoder::compress(Compression compression) const {
    const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    if (!context) throw std::bad_alloc();
    checked(ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel,
                                   compression == Compression::quick ? kQuickLevel : kCompressionLevel));
    checked(ZSTD_CCtx_setParameter(context.get(), ZSTD_c_hashLog, kMatchTableLog));
    checked(ZSTD_CCtx_setParameter(context.get(), ZSTD_c_chainLog, kMatchTableLog));
    checked(ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1));
    checked(ZSTD_CCtx_setPledgedSrcSize(context.get(), plain_.size()));

    std::string compressed(ZSTD_compressBound(plain_.size()) + 16 * kMostColumns, '\0');
    ZSTD_outBuffer out{compressed.data(), compressed.size(), 0};
    ZSTD_inBuffer in{plain_.data(), 0, 0};
    const auto compress_up_to = [&](size_t end, ZSTD_EndDirective directive) {
        in.size = end;
        while (checked(ZSTD_compressStream2(context.get(), &out, &in, directive)) != 0) {
        }
    };
    for (const size_t end : block_ends_) compress_up_to(end, ZSTD_e_flush);
    compress_up_to(plain_.size(), ZSTD_e_end);
    return compressed.substr(0, out.pos);
}

ChunkDecoder::ChunkDecoder(std::string_view compressed, size_t rows) : rows_(rows) {
    const uint64_t size = ZSTD_getFrameContentSize(compressed.data(), compressed.size());
    if (rows > kMostChunkRows || size > kMostColumns * (rows * kLongestVarint + 64)) throw_damaged();
    plain_.resize(size);
    plain_.resize(checked(ZSTD_decompress(plain_.data(), size, compressed.data(), compressed.size())));
}

ChunkDecoder::ChunkDecoder(std::string_view compressed, size_t rows, std::string_view only_column)
    : rows_(rows) {
    const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    if (!context) throw std::bad_alloc();
    ZSTD_inBuffer in{compressed.data(), compressed.size(), 0};
    const auto decompress_up_to = [&](size_t size) {
        const size_t known = std::min(plain_.size(), size);
        plain_.resize(size);
        ZSTD_outBuffer out{plain_.data(), size, known};
        if (known < size) checked(ZSTD_decompressStream(context.get(), &out, &in));
        plain_.resize(out.pos);
    };
    decompress_up_to(only_column.size() + 2 * kLongestVarint);
    std::string_view head = plain_;
    if (rows > kMostChunkRows || head.empty() || take_varint(head) != only_column.size() ||
        !head.starts_with(only_column)) {
        *this = ChunkDecoder(compressed, rows);
        return;
    }
    head.remove_prefix(only_column.size());
    const uint64_t size = take_varint(head);
    if (size > 1 + rows * kLongestVarint) throw_damaged();
    decompress_up_to(plain_.size() - head.size() + size);
}

ColumnReader ChunkDecoder::column(std::string_view name) const {
    for (std::string_view rest = plain_; !rest.empty();) {
        const std::string_view column = take_counted(rest);
        const std::string_view body = take_counted(rest);
        if (column == name) return {body, rows_};
    }
    static constexpr char kAllZero[] = {static_cast<char>(Coding::constant), 0};
    return {{kAllZero, sizeof kAllZero}, rows_};
}

ColumnReader::ColumnReader(std::string_view body, size_t rows) : rest_(body), rows_left_(rows) {
    if (rest_.empty()) throw_damaged();
    coding_ = static_cast<Coding>(rest_.front());
    rest_.remove_prefix(1);
    if (is_constant()) base_ = take_varint(rest_);
    if (is_constant() && !rest_.empty()) throw_damaged();
}

void ColumnReader::read(std::span<uint64_t> values) {
    // Copies, which the compiler can keep in registers.
    std::string_view in = rest_;
    uint64_t base = base_;
    switch (coding_) {
        case Coding::constant:
            std::fill(values.begin(), values.end(), base);
            break;
        case Coding::plain:
            for (uint64_t& value : values) value = take_varint(in);
            break;
        case Coding::delta:
            for (uint64_t& value : values) {
                const uint64_t code = take_varint(in);
                value = base += (code >> 1) ^ (0 - (code & 1));
            }
            break;
        case Coding::fresh:
            for (uint64_t& value : values) {
                const uint64_t code = take_varint(in);
                value = (code & 1) != 0 ? base += code >> 1 : code >> 1;
            }
            break;
        default:
            throw_damaged();
    }
    rest_ = in;
    base_ = base;
    rows_left_ -= values.size();
    if (rows_left_ == 0 && !in.empty()) throw_damaged();
}

}  // namespace sepia::result
