#include "collector/managed/hotspot/methods.h"

#include <algorithm>

namespace sepia::collector::managed::hotspot {
namespace {

constexpr uint64_t kHasLineTable = 1;
constexpr uint64_t kLongestLineTable = 64 << 10;
constexpr uint64_t kLongestSymbol = 2048;
constexpr uint64_t kUsualSymbolBytes = 128;

bool is_printable(std::string_view name) {
    return !name.empty() && std::ranges::none_of(name, [](unsigned char letter) { return letter < ' '; });
}

}  // namespace

Methods::Methods(Target& target, const Layout& layout, ScriptPlaces& places)
    : target_(target), layout_(layout), places_(places) {}

CodeByTime<Method>::Found Methods::find(RuntimeAddress address, Nanoseconds time) {
    if (address == 0 || address % sizeof address != 0) return {};
    return known_.find(
        address, time, target_, [&] { return read(address); },
        [&](const Method& known) { return seems_unchanged(known); });
}

// Another class of the same shape gets the very addresses of one that was unloaded.
bool Methods::seems_unchanged(const Method& known) {
    return layout_.const_method.at(target_, known.start) == known.identity.first &&
           symbol(layout_.class_name.at(target_, layout_.pool_holder.at(target_, known.pool))) ==
               known.class_symbol;
}

std::string Methods::symbol(RuntimeAddress address) {
    const std::string head = target_.read_up_to(address, kUsualSymbolBytes);
    const uint64_t length = std::min(layout_.symbol_length.in(head), kLongestSymbol);
    const uint64_t start = layout_.symbol_text.offset;
    return start <= head.size() && length <= head.size() - start ? head.substr(start, length)
                                                                 : target_.read(address + start, length);
}

std::string Methods::constant(RuntimeAddress pool, uint64_t index) {
    if (index == 0) return "";
    return symbol(target_.word(pool + layout_.constant_pool_bytes + index * sizeof pool) & ~uint64_t{1});
}

std::optional<Method> Methods::read(RuntimeAddress address) {
    const RuntimeAddress fixed = layout_.const_method.at(target_, address);
    const std::string head = target_.read(fixed, layout_.const_method_bytes);
    const RuntimeAddress pool = layout_.constants.in(head);
    if (pool == 0) return std::nullopt;
    const std::string pool_head = target_.read(pool, layout_.constant_pool_bytes);
    const std::string signature = constant(pool, layout_.signature_index.in(head));
    if (!signature.starts_with('(')) return std::nullopt;
    const RuntimeAddress holder = layout_.pool_holder.in(pool_head);
    const std::string class_symbol = symbol(layout_.class_name.at(target_, holder));
    const std::string class_name = class_name_of(class_symbol);
    const std::string own_name = constant(pool, layout_.name_index.in(head));
    std::string file =
        constant(pool, layout_.source_index_in_pool ? layout_.source_index_in_pool.in(pool_head)
                                                    : layout_.source_index_in_class.at(target_, holder));

    Method method{.start = address,
                  .end = address + 1,
                  .pool = pool,
                  .class_symbol = class_symbol,
                  .bytecodes = fixed + layout_.const_method_bytes,
                  .bytecode_count = layout_.code_bytes.in(head)};
    if ((layout_.const_method_flags.in(head)&kHasLineTable) != 0) {
        const RuntimeAddress table = method.bytecodes + method.bytecode_count;
        const RuntimeAddress end = fixed + layout_.const_method_words.in(head) * sizeof fixed;
        method.lines =
            decode_lines(target_.read(table, std::min(end - table, kLongestLineTable)), layout_.version);
    }
    if (!is_printable(class_name) || !is_printable(own_name) || target_.is_out_of_reach())
        return std::nullopt;

    if (!file.empty() && file.find('/') == std::string::npos) {
        std::string package = class_name.substr(0, class_name.rfind('.') + 1);
        std::ranges::replace(package, '.', '/');
        file.insert(0, package);
    }
    const std::string name = class_name + "." + own_name;
    method.identity = {fixed, places_.function({name, name + parameters_of(signature), std::move(file),
                                                line_at(method.lines, 0)})};
    return method;
}

}  // namespace sepia::collector::managed::hotspot
