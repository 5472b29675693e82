// The counts of units and of symbols, their rows, and then all texts in the same order.
#include "common/symbols/packed_symbols.h"

#include "common/symbols/byte_reader.h"

namespace sepia::symbols {
namespace {

constexpr uint64_t kMostPackedText = 64 << 20;

struct [[gnu::packed]] PackedSymbol {
    uint64_t start;
    uint64_t size;
    uint32_t name_bytes;
    uint32_t unit;
    Binding binding;
    SymbolKind kind;
    uint8_t outdated;
};

template <class Value>
void append_bytes(std::string& bytes, const Value& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace

std::string pack_symbols(const SymbolList& list) {
    uint64_t text_bytes = 0;
    for (const std::string_view unit : list.units) text_bytes += unit.size();
    for (const Symbol& symbol : list.symbols) text_bytes += symbol.name.size();
    if (text_bytes > kMostPackedText) return {};

    std::string bytes;
    bytes.reserve((2 + list.units.size()) * sizeof(uint32_t) + list.symbols.size() * sizeof(PackedSymbol) +
                  text_bytes);
    append_bytes(bytes, static_cast<uint32_t>(list.units.size()));
    append_bytes(bytes, static_cast<uint32_t>(list.symbols.size()));
    for (const std::string_view unit : list.units) append_bytes(bytes, static_cast<uint32_t>(unit.size()));
    for (const Symbol& symbol : list.symbols) {
        append_bytes(bytes, PackedSymbol{symbol.start, symbol.size, static_cast<uint32_t>(symbol.name.size()),
                                         symbol.unit, symbol.binding, symbol.kind, symbol.outdated});
    }
    for (const std::string_view unit : list.units) bytes += unit;
    for (const Symbol& symbol : list.symbols) bytes += symbol.name;
    return bytes;
}

std::optional<SymbolList> unpack_symbols(std::string_view bytes) {
    ByteReader rest(bytes);
    const uint64_t units = rest.read<uint32_t>();
    const uint64_t symbols = rest.read<uint32_t>();
    ByteReader unit_rows(rest.bytes(units * sizeof(uint32_t)));
    ByteReader symbol_rows(rest.bytes(symbols * sizeof(PackedSymbol)));
    if (rest.failed() || units == 0) return std::nullopt;

    SymbolList list;
    list.units.resize(units);
    for (std::string_view& unit : list.units) unit = rest.bytes(unit_rows.read<uint32_t>());
    list.symbols.reserve(symbols);
    while (!symbol_rows.empty()) {
        const auto row = symbol_rows.read<PackedSymbol>();
        if (row.unit >= units) return std::nullopt;
        list.symbols.push_back({row.start, row.size, rest.bytes(row.name_bytes), row.unit, row.binding,
                                row.kind, row.outdated != 0});
    }
    if (rest.failed() || !rest.empty()) return std::nullopt;
    return list;
}

}  // namespace sepia::symbols
