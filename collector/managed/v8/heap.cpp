#include "collector/managed/v8/heap.h"

namespace sepia::collector::managed::v8 {
namespace {

constexpr uint32_t kMapInstanceType = 12;
constexpr uint32_t kFirstTypeAfterStrings = 128;
constexpr uint32_t kFirstTypeOfScriptObjects = 1024;
constexpr size_t kMostMaps = 4096;
constexpr uint32_t kLargestByteArray = 4 << 20;
constexpr size_t kLongestScriptText = 2048;
constexpr uint64_t kUnitsAtOnce = 32 << 10;
constexpr int kMostStringPieces = 512;

// The bits of a string's type, and its fields.
enum Representation : uint32_t { kSequential, kCons, kExternal, kSliced, kThin = 5 };
constexpr uint32_t kRepresentationBits = 7;
constexpr uint32_t kOneByteBit = 8;
constexpr uint32_t kUncachedBit = 16;
constexpr uint32_t kStringLength = 12;
constexpr uint32_t kStringFirst = 16;
constexpr uint32_t kStringSecond = 24;

void append_utf8(std::string& text, uint32_t point) {
    const int following = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    constexpr uint8_t kLeads[] = {0, 0xc0, 0xe0, 0xf0};
    text += static_cast<char>(kLeads[following] | point >> (6 * following));
    for (int left = following; left-- > 0;) text += static_cast<char>(0x80 | (point >> (6 * left) & 0x3f));
}

}  // namespace

uint32_t Heap::type_by_map(Tagged map) {
    if (map % sizeof map != 1) return kNoType;
    if (const auto known = types_.find(map); known != types_.end()) return known->second;
    const std::string head = target_.read(address_of(map), kMapInstanceType + 2);
    // The map of all maps is its own.
    const Tagged meta = field_of(head, 0);
    if (!is_object(meta) || field(meta, 0) != meta) return kNoType;
    const auto type = static_cast<uint32_t>(field_of(head, kMapInstanceType, 2));
    if (types_.size() >= kMostMaps) types_.clear();
    if (type < kFirstTypeOfScriptObjects) types_[map] = type;
    return type;
}

std::string Heap::bytes_of(Tagged array) {
    const uint32_t length = length_of(array);
    return length <= kLargestByteArray ? target_.read(address_of(array) + kArrayData, length) : "";
}

bool Heap::visit_part(Tagged string, uint64_t from, uint64_t count, const TextVisitor& visit,
                      int& pieces_left) {
    if (count == 0) return true;
    const std::string head = target_.read_up_to(address_of(string), kStringSecond + sizeof string);
    const uint32_t type = is_object(string) ? type_by_map(field_of(head, 0)) : kNoType;
    if (--pieces_left < 0 || type >= kFirstTypeAfterStrings ||
        from + count > field_of(head, kStringLength, 4))
        return false;
    const Tagged first = field_of(head, kStringFirst);
    const Tagged second = field_of(head, kStringSecond);
    RuntimeAddress data = address_of(string) + kStringFirst;
    switch (type & kRepresentationBits) {
        case kThin:
            return visit_part(first, from, count, visit, pieces_left);
        case kSliced:
            return visit_part(first, from + static_cast<uint32_t>(integer_of(second)), count, visit,
                              pieces_left);
        case kCons: {
            const uint64_t split = target_.word(address_of(first) + kStringLength, 4);
            const uint64_t in_first = std::min(count, split - std::min(split, from));
            return visit_part(first, from, in_first, visit, pieces_left) &&
                   visit_part(second, from + in_first - split, count - in_first, visit, pieces_left);
        }
        case kExternal:
            if ((type & kUncachedBit) != 0) return false;
            data = second;
            break;
        default:
            break;
    }
    const size_t width = (type & kOneByteBit) != 0 ? 1 : 2;
    std::u16string units;
    for (const uint64_t end = from + count; from < end; from += units.size()) {
        units.resize(std::min(end - from, kUnitsAtOnce));
        const std::string bytes = target_.read(data + from * width, units.size() * width);
        if (bytes.empty()) return false;
        if (width == 1) {
            std::transform(bytes.begin(), bytes.end(), units.data(), [](unsigned char byte) { return byte; });
        } else {
            std::memcpy(units.data(), bytes.data(), bytes.size());
        }
        visit(units);
    }
    return true;
}

bool Heap::visit_text(Tagged string, size_t most, const TextVisitor& visit) {
    const uint64_t length = is_object(string) ? target_.word(address_of(string) + kStringLength, 4) : 0;
    int pieces_left = kMostStringPieces;
    return length != 0 && length <= most && visit_part(string, 0, length, visit, pieces_left);
}

std::string Heap::name_of(Tagged string) {
    std::u16string units;
    if (!visit_text(string, kLongestScriptText, [&](std::u16string_view piece) { units += piece; }))
        return "";
    std::string name;
    for (size_t index = 0; index < units.size(); ++index) {
        uint32_t point = units[index];
        if (point >> 10 == 0xd800 >> 10 && units[index + 1] >> 10 == 0xdc00 >> 10)
            point = 0x10000 + ((point & 0x3ff) << 10) + (units[++index] & 0x3ff);
        append_utf8(name, point == 0 || point >> 11 == 0xd800 >> 11 ? 0xfffd : point);
    }
    return name;
}

}  // namespace sepia::collector::managed::v8
