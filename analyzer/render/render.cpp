#include "analyzer/render/render.h"

#include "analyzer/render/characters.h"
#include "common/os/files.h"

namespace sepia::analyzer {

void print_warnings(const Notes& notes, int descriptor) {
    for (const Note& note : notes) {
        if (note.is_warning()) os::write_all(descriptor, "sepia: warning: " + printable(note.text) + "\n");
    }
}

void render(const Report& report, Format format, Output& output) {
    if (format == Format::text) render_text(report, output);
    if (format == Format::json) render_json(report, output);
    if (format == Format::csv) {
        for (const Section& section : report.sections) print_warnings(section.notes, STDERR_FILENO);
        render_csv(report, output);
    }
    output.finish();
}

}  // namespace sepia::analyzer
