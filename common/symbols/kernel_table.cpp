// The bytes are the number of rows, the rows in order of offset, and the texts.
#include "common/symbols/kernel_table.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "common/symbols/demangle.h"
#include "common/symbols/symbol_table.h"

namespace sepia::symbols {
namespace {

// kallsyms gives no sizes. This bounds a function outside vmlinux, after which unlisted code may follow.
constexpr uint64_t kLongestModuleFunction = 64 << 10;
// Untouched pages cost nothing, and growing by doubling would touch twice the memory.
constexpr size_t kKernelRowsReserved = 1 << 18;

bool is_marker(std::string_view name) {
    return name == "_text" || name == "_stext" || name == "_etext" || name.ends_with("_text_start") ||
           name.ends_with("_text_end");
}

// The padding that the compiler leaves before each function.
bool is_padding(std::string_view name) {
    return name.starts_with("__pfx_") || name.starts_with("__cfi_");
}

uint64_t word_at(const char* bytes) {
    uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word;
}

}  // namespace

void KernelTable::Builder::add(const KernelLine& line) {
    if (is_padding(line.name)) return;
    if (rows_.empty()) {
        rows_.reserve(kKernelRowsReserved);
        texts_.reserve(kKernelRowsReserved * sizeof(Row));
    }
    const std::string_view module_name = line.module.substr(0, UINT8_MAX);
    auto module = std::find_if(modules_.rbegin(), modules_.rend(),
                               [&](const auto& known) { return known.first == module_name; });
    if (module == modules_.rend()) {
        modules_.emplace_back(module_name, texts_.size());
        module = modules_.rbegin();
        texts_.append(module_name).append(sizeof(uint64_t), '\xff');
    }
    const uint64_t offset = line.address - origin_;
    char* first = texts_.data() + module->second + module_name.size();
    if (line.is_code && offset < word_at(first)) std::memcpy(first, &offset, sizeof offset);

    const std::string_view name =
        line.is_code && !is_marker(line.name) ? line.name.substr(0, UINT16_MAX) : "";
    rows_.push_back({.offset = offset,
                     .name = static_cast<uint32_t>(texts_.size()),
                     .module = module->second,
                     .name_size = static_cast<uint16_t>(name.size()),
                     .module_size = static_cast<uint8_t>(module_name.size()),
                     .is_local = line.is_local});
    texts_ += name;
}

void KernelTable::Builder::set_sizes() {
    auto next = rows_.begin();
    for (Row& row : rows_) {
        while (next != rows_.end() && next->offset <= row.offset) ++next;
        const uint64_t gap = next == rows_.end() ? UINT64_MAX : next->offset - row.offset;
        const bool is_inside_vmlinux =
            row.module_size == 0 && next != rows_.end() && next->module == row.module;
        row.ends_module = next == rows_.end() || next->module != row.module || gap > kLongestModuleFunction;
        row.size = std::min<uint64_t>(gap, is_inside_vmlinux ? UINT32_MAX : kLongestModuleFunction);
    }
}

void KernelTable::Builder::link_kin() {
    constexpr uint32_t kNobody = UINT32_MAX;
    std::vector<uint32_t> first_kin(2 * rows_.size(), kNobody);
    for (uint32_t index = 0; index < rows_.size(); ++index) {
        Row& row = rows_[index];
        const std::string_view origin = origin_name(std::string_view(texts_).substr(row.name, row.name_size));
        uint32_t& first = first_kin[(std::hash<std::string_view>{}(origin) + row.module) % first_kin.size()];
        if (first == kNobody) first = index;
        row.next_kin = index;
        std::swap(row.next_kin, rows_[first].next_kin);
    }
}

std::string KernelTable::Builder::finish() {
    const auto by_offset = [](const Row& one, const Row& other) { return one.offset < other.offset; };
    if (!std::is_sorted(rows_.begin(), rows_.end(), by_offset))
        std::sort(rows_.begin(), rows_.end(), by_offset);
    set_sizes();
    std::erase_if(rows_, [](const Row& row) { return row.name_size == 0; });
    link_kin();
    const uint64_t count = rows_.size();
    std::string bytes;
    bytes.reserve(sizeof count + count * sizeof(Row) + texts_.size());
    bytes.append(reinterpret_cast<const char*>(&count), sizeof count);
    if (count != 0) bytes.append(reinterpret_cast<const char*>(rows_.data()), count * sizeof(Row));
    bytes += texts_;
    return bytes;
}

KernelTable::KernelTable(std::string bytes, uint64_t origin) : origin_(origin) {
    const auto owned = std::make_shared<const std::string>(std::move(bytes));
    owner_ = owned;
    take_apart(*owned);
}

KernelTable::KernelTable(cache::Entry entry, uint64_t origin) : origin_(origin) {
    take_apart(entry.bytes);
    owner_ = std::make_shared<const cache::Entry>(std::move(entry));
}

void KernelTable::take_apart(std::string_view bytes) {
    const uint64_t count = word_at(bytes.data());
    rows_ = {reinterpret_cast<const Row*>(bytes.data() + sizeof count), count};
    texts_ = bytes.substr(sizeof count + rows_.size_bytes());
}

std::span<const KernelTable::Row> KernelTable::aliases(uint64_t offset) const {
    return {std::ranges::lower_bound(rows_, offset, {}, &Row::offset),
            std::ranges::upper_bound(rows_, offset, {}, &Row::offset)};
}

std::optional<KernelTable::Match> KernelTable::covering(uint64_t address) const {
    const uint64_t offset = address - origin_;
    const auto next = std::ranges::upper_bound(rows_, offset, {}, &Row::offset);
    if (next == rows_.begin() || offset - next[-1].offset >= next[-1].size) return std::nullopt;
    const Row& row = next[-1];
    return Match{texts_.substr(row.module, row.module_size),
                 origin_ + word_at(texts_.data() + row.module + row.module_size), origin_ + row.offset,
                 row.ends_module != 0};
}

Function KernelTable::function_at(uint64_t start) const {
    // Naming looks at a symbol's aliases, at their namesakes for a clone's origin, and then does so again.
    const uint32_t module = aliases(start - origin_).back().module;
    std::set<uint64_t> offsets{start - origin_};
    for (int round = 0; round < 2; ++round) {
        for (const uint64_t offset : std::set(offsets)) {
            for (const Row& alias : aliases(offset)) {
                for (const Row* kin = &rows_[alias.next_kin]; kin != &alias; kin = &rows_[kin->next_kin])
                    offsets.insert(kin->offset);
            }
        }
    }
    SymbolList related;
    for (const uint64_t offset : offsets) {
        for (const Row& row : aliases(offset)) {
            if (row.module != module) continue;
            related.symbols.push_back({.start = origin_ + offset,
                                       .size = row.size,
                                       .name = texts_.substr(row.name, row.name_size),
                                       .binding = row.is_local != 0 ? Binding::local : Binding::global});
        }
    }
    SymbolTable table(std::move(related));
    return table.function_of(*table.covering(start));
}

}  // namespace sepia::symbols
