#include "collector/python/code_table.h"

#include <fmt/format.h>

namespace sepia::collector::python {
namespace {

constexpr Nanoseconds kKeptUnused = Nanoseconds{4} << SEPIA_PYTHON_REPEAT_SHIFT;

// Of descriptions, beyond which a target that makes up code without end has it forgotten sooner.
constexpr size_t kMostBytesBetweenSweeps = 16 << 20;

void append_utf8(std::string& text, uint32_t point) {
    // Python holds a byte of a file's name that is not UTF-8 as a lone surrogate.
    if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) return text.push_back(static_cast<char>(point));
    if (point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff)) point = 0xfffd;
    const int more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    text.push_back(static_cast<char>(0xff80 >> more | point >> 6 * more));
    for (int left = more - 1; left >= 0; --left)
        text.push_back(static_cast<char>(0x80 | (point >> 6 * left & 63)));
}

// A str has one, two or four bytes for each character.
std::string utf8_of(std::string_view characters, int32_t width) {
    std::string text;
    if (width != 1 && width != 2 && width != 4) return text;
    for (size_t at = 0; at + width <= characters.size(); at += width) {
        uint32_t point = 0;
        std::memcpy(&point, characters.data() + at, width);
        append_utf8(text, point);
    }
    return text;
}

// Before 3.11 a method's name lacks its class, and at any time a file may have many a "<lambda>".
bool may_repeat(const std::string& name, int version) {
    return name != "<module>" && (version < 11 || name.ends_with('>'));
}

}  // namespace

void CodeTable::learn(Items items) {
    int version = 0;
    uint64_t id = 0;  // Of the description that is under way.
    symbols::ScriptFunction function;
    std::string lines;
    for_each_item(items, [&](const SepiaPythonItem& item, std::string_view text) {
        if (item.kind == SEPIA_PYTHON_START) version = item.number;
        if (item.kind == SEPIA_PYTHON_NAME && find(item.id) == nullptr) {
            id = item.id;
            function = {.name = utf8_of(text, item.number)};
            lines.clear();
        }
        if (item.id != id || function.name.empty()) return;
        if (item.kind == SEPIA_PYTHON_FILE) function.file = utf8_of(text, item.number);
        if (item.kind == SEPIA_PYTHON_LINES) lines += text;
        if (item.kind != SEPIA_PYTHON_CODE) return;

        bytes_since_sweep_ += sizeof(Code) + lines.size();
        Code& code = by_id_[id] = {.lines = LineTable(version, lines, item.number), .last_used = now_};
        function.line = static_cast<uint32_t>(std::max(item.number, 0));
        if (may_repeat(function.name, version))
            function.full_name = fmt::format("{}:{}", function.name, function.line);
        // From 3.13, one of those lies under each __init__ that is called without leaving the loop.
        const bool is_stub = function.line == 0 && function.name == function.file;
        if (!is_stub) code.function = places_.function(std::move(function));
        function = {};
    });
}

const Code* CodeTable::find(uint64_t id) {
    const auto found = by_id_.find(id);
    if (found == by_id_.end()) return nullptr;
    found->second.last_used = now_;
    return &found->second;
}

void CodeTable::advance_to(Nanoseconds now) {
    now_ = std::max(now_, now);
    if (now_ - swept_at_ < kKeptUnused && bytes_since_sweep_ < kMostBytesBetweenSweeps) return;
    std::erase_if(by_id_, [this](const auto& entry) { return entry.second.last_used < swept_at_; });
    swept_at_ = now_;
    bytes_since_sweep_ = 0;
}

}  // namespace sepia::collector::python
