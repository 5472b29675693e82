// Makes a part from chosen addresses of a program, as the collector would, and spells out what it then holds.
#pragma once

#include <numeric>

#include "common/finalize/finalize.h"
#include "common/finalize/namer.h"
#include "tests/common/elf/workshop.h"

namespace sepia::test {

class NamedPart : public Workshop {
public:
    std::string part_path() const { return *this / "result.db"; }

    // Leaves the part as a collector does that is killed before it finalizes.
    void store(finalize::Namer& namer, const std::vector<result::Location>& locations) const {
        ::unlink(part_path().c_str());
        result::PartWriter writer(part_path(), {.state = result::State::collected});
        namer.flush(writer);
        writer.append(std::span(locations));
        writer.finish();
    }

    result::Part finalized(finalize::Namer& namer) const {
        os::Progress progress;
        namer.finalize(part_path(), progress);
        return result::read_part(part_path());
    }

    result::Part collect(const std::string& program, const std::vector<uint64_t>& addresses) const {
        finalize::Namer namer({});
        const auto source = namer.add_source({.path = *this / program, .image = image(program)});
        std::vector<result::Location> locations;
        locations.reserve(addresses.size());
        for (const uint64_t address : addresses) locations.push_back(namer.locate(source, address));
        store(namer, locations);
        return finalized(namer);
    }

    result::Part finalize_again(const std::vector<std::string>& search_directories = {}) {
        os::Progress progress;
        outcome = finalize::finalize_again(part_path(), search_directories, progress);
        return result::read_part(part_path());
    }

    // Every byte of its .text.
    std::vector<uint64_t> code_of(const std::string& program) const {
        const std::vector<uint64_t> text = section(program, ".text");
        std::vector<uint64_t> addresses(text[2]);
        std::iota(addresses.begin(), addresses.end(), text[0]);
        return addresses;
    }

    finalize::Outcome outcome;
};

// For each location, "FUNCTION", then " | FUNCTION FILE:LINE" for each frame, innermost first.
inline std::vector<std::string> spell(const result::Part& part) {
    std::vector<std::string> all;
    for (const result::Location& location : part.locations) {
        std::string& text = all.emplace_back(part.functions[location.function].full_name);
        for (auto id = location.source; id != result::kNoSourceFrame;
             id = part.source_frames[id].inlined_at) {
            const result::SourceFrame& frame = part.source_frames[id];
            text += " | " + part.functions[frame.function].full_name + " " +
                    os::base_name(part.files[frame.file].path) + ":" + std::to_string(frame.line);
        }
    }
    return all;
}

}  // namespace sepia::test
