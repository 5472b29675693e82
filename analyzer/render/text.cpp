#include <algorithm>

#include "analyzer/render/characters.h"
#include "analyzer/render/numbers.h"
#include "analyzer/render/render.h"
#include "analyzer/render/text_table.h"

namespace sepia::analyzer {
namespace {

constexpr size_t kProseWidth = 100;

// Breaks at spaces. The first line goes on from column `indent`, and the others start there.
std::string wrap(std::string_view raw, size_t indent, const Screen& screen) {
    const size_t width = std::min(screen.width, kProseWidth);
    const size_t room = std::max<size_t>(width - std::min(width, indent), 10);
    const std::string text = printable(raw);
    std::string lines;
    for (const std::string_view line : wrapped(text, room))
        lines.append(lines.empty() ? 0 : indent, ' ').append(line).append("\n");
    return lines;
}

std::string facts_text(const std::vector<Fact>& facts, const Screen& screen) {
    size_t indent = 0;
    for (const Fact& fact : facts) indent = std::max(indent, display_width(printable(fact.label)) + 2);
    std::string text;
    for (const Fact& fact : facts) {
        if (fact.label.empty()) continue;
        const std::string label = printable(fact.label);
        const std::string value = fact.text.empty() ? format_value(fact.value, Style::count) : fact.text;
        text += painted(label, kFaint, screen) + std::string(indent - display_width(label), ' ');
        text += wrap(value.empty() ? "unknown" : value, indent, screen);
    }
    return text;
}

std::string notes_text(const Notes& notes, const Screen& screen) {
    std::string text;
    for (const Note& note : notes) {
        const std::string_view label = note.is_warning() ? "Warning: " : "Note: ";
        text += painted(label, note.is_warning() ? kBoldYellow : kFaint, screen);
        text += wrap(note.text, label.size(), screen);
    }
    return text;
}

}  // namespace

void render_text(const Report& report, Output& output) {
    const Screen& screen = output.screen();
    std::string_view gap;
    for (const Section& section : report.sections) {
        Output table(screen);
        if (section.table) write_text_table(*section.table, table);
        const std::string facts = facts_text(section.facts, screen);
        const std::string notes = notes_text(section.notes, screen);

        bool needs_title = !section.title.empty();
        for (const std::string* block : {&facts, &table.text(), &notes}) {
            if (block->empty()) continue;
            output.write(std::exchange(gap, "\n"));
            if (std::exchange(needs_title, false)) {
                std::string title = wrap(section.title, 0, screen);
                title.pop_back();
                output.write(painted(title, kBold, screen) + "\n");
            }
            output.write(*block);
        }
    }
}

}  // namespace sepia::analyzer
