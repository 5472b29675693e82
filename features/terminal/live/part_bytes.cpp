#include "features/terminal/live/part_bytes.h"

#include <cstring>
#include <type_traits>

#include "common/result/schema.h"

namespace sepia::terminal {
namespace {

struct Packer {
    std::string bytes;

    void copy(const void* data, size_t size) { bytes.append(static_cast<const char*>(data), size); }
    void size_of(const auto& sequence) {
        const size_t size = sequence.size();
        copy(&size, sizeof size);
    }
};

struct Unpacker {
    std::string_view bytes;

    void copy(void* data, size_t size) {
        need(size);
        bytes.remove_prefix(bytes.copy(static_cast<char*>(data), size));
    }
    void size_of(auto& sequence) {
        size_t size = 0;
        copy(&size, sizeof size);
        need(size);
        sequence.resize(size);
    }
    void need(size_t size) const {
        if (size > bytes.size()) throw Error("the collector's samples came in part");
    }
};

// One walk serves both directions, so that they cannot differ.
template <class Value>
void transfer(auto& packer, Value& value) {
    using Plain = std::remove_const_t<Value>;
    if constexpr (std::is_trivially_copyable_v<Plain>) {
        packer.copy(&value, sizeof value);
    } else if constexpr (std::is_same_v<Plain, result::Chunk>) {
        transfer(packer, value.rows);
        transfer(packer, value.bytes);
    } else if constexpr (requires { typename Plain::value_type; }) {
        packer.size_of(value);
        if constexpr (std::is_trivially_copyable_v<typename Plain::value_type>) {
            if (!value.empty()) packer.copy(value.data(), value.size() * sizeof value[0]);
        } else {
            for (auto& row : value) transfer(packer, row);
        }
    } else {
        result::Schema<Plain>::fields([&](const char*, auto member) { transfer(packer, value.*member); });
    }
}

void transfer_part(auto& packer, auto& part) {
    transfer(packer, part.run);
    result::for_each_table(part, [&](auto& rows) { transfer(packer, rows); });
    transfer(packer, part.source_frames);
    transfer(packer, part.locations);
    transfer(packer, part.stacks);
    transfer(packer, part.spans);
    transfer(packer, part.sample_chunks);
}

}  // namespace

std::string bytes_of(const result::Part& part) {
    Packer packer;
    transfer_part(packer, part);
    return std::move(packer.bytes);
}

result::Part part_from(std::string_view bytes) {
    Unpacker unpacker{bytes};
    result::Part part;
    transfer_part(unpacker, part);
    return part;
}

}  // namespace sepia::terminal
