// The input is a row count and the inside of a chunk, or a whole chunk where the count's top bit is set.
#include "common/os/error.h"
#include "common/result/chunk.h"
#include "common/result/schema.h"
#include "tests/fuzz/compressed.h"
#include "tests/fuzz/fuzzing.h"

using namespace sepia;
using namespace sepia::result;

namespace {

template <class Row>
void decode_and_encode(std::string_view chunk, size_t count) {
    std::vector<Row> rows;
    try {
        decode_chunk(chunk, count, rows);
    } catch (const Error&) {
        return;
    }
    std::vector<Row> again;
    decode_chunk(encode_chunk(std::span<const Row>(rows)), count, again);
    fuzz::require(rows.size() == count && again.size() == count, "a chunk has the rows that it claims");
    Schema<Row>::fields([&](const char*, auto member, Coding) {
        for (size_t row = 0; row < count; ++row)
            fuzz::require(rows[row].*member == again[row].*member, "rows survive being stored again");
    });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    if (size == 0) return 0;
    const std::string_view rest = fuzz::as_text(data + 1, size - 1);
    const std::string chunk = (data[0] & 0x80) != 0 ? std::string(rest) : fuzz::compressed(rest);
    decode_and_encode<Sample>(chunk, data[0] & 0x7f);
    decode_and_encode<Span>(chunk, data[0] & 0x7f);
    return 0;
}
