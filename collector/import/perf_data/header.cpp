#include "collector/import/perf_data/header.h"

#include <fmt/format.h>

#include "collector/import/perf_data/descriptions.h"
#include "common/os/error.h"
#include "common/symbols/byte_reader.h"

namespace sepia::collector::perf_data {
namespace {

using symbols::ByteReader;

constexpr std::string_view kMagic = "PERFILE2";
constexpr std::string_view kSwappedMagic = "2ELIFREP";
constexpr std::string_view kFirstMagic = "PERFFILE";  // Up to perf 3.3, with the same layout.

constexpr uint64_t kPipeHeaderBytes = 16;
constexpr uint64_t kLargestAttribute = 4096;
constexpr uint64_t kLargestFile = uint64_t{1} << 40;
constexpr size_t kEventTypeBytes = 72;

struct Section {
    uint64_t offset = 0;
    uint64_t size = 0;
};

struct FileHeader {
    uint64_t magic;
    uint64_t size;
    uint64_t attribute_size;  // With the Section of its ids.
    Section attributes;
    Section data;
    Section event_types;
    uint64_t features[4];
};

class HeaderReader {
public:
    HeaderReader(Input& input, Recording& recording) : input_(input), recording_(recording) {}

    Header read() {
        ByteReader in(input_.peek(sizeof(FileHeader)));
        header_ = in.read<FileHeader>();
        if (in.failed()) throw cut_short();
        if (header_.size < sizeof header_ || header_.size > kLargestAttribute)
            throw absurd("a header", header_.size);
        if (header_.data.size >= kLargestFile) throw absurd("records", header_.data.size);
        read_events();
        if (header_.data.offset < sizeof header_ || header_.data.offset > *input_.size()) throw cut_short();

        Header header{.is_unfinished = header_.data.size == 0};
        if (!header.is_unfinished) {
            header.data_size = header_.data.size;
            header.lacks_descriptions = !read_features();
        }
        input_.seek(header_.data.offset);
        return header;
    }

private:
    Error absurd(const char* what, uint64_t size) const {
        return Error(fmt::format("{} is damaged: it claims {} of {} bytes. Copy it again, or record again.",
                                 input_.name(), what, size));
    }

    Error cut_short() const {
        return Error(
            fmt::format("{} is truncated or damaged: its header points beyond its {} bytes, so no sample "
                        "can be read. Copy it again, or record again.",
                        input_.name(), *input_.size()));
    }

    // Nothing where it is not all there. Sections may overlap, so the limit is on all together.
    std::optional<std::string> contents(Section section, const char* what) {
        if (section.size > allowance_) throw absurd(what, section.size);
        if (section.offset > *input_.size() || section.size > *input_.size() - section.offset)
            return std::nullopt;
        allowance_ -= section.size;
        input_.seek(section.offset);
        return std::string(input_.peek(section.size));
    }

    void read_events() {
        const uint64_t each = header_.attribute_size;
        if (each < PERF_ATTR_SIZE_VER0 + sizeof(Section) || each > kLargestAttribute)
            throw absurd("an event", each);
        if (header_.attributes.size / each > kMostEvents) throw absurd("events", header_.attributes.size);
        const auto table = contents(header_.attributes, "events");
        if (!table) throw cut_short();
        for (ByteReader in(*table); in.rest().size() >= each;) {
            const std::string_view attributes = in.bytes(each - sizeof(Section));
            const auto ids = contents(in.read<Section>(), "an event's ids");
            if (!ids) throw cut_short();
            add_event(attributes, *ids, recording_);
        }
        const std::string types = contents(header_.event_types, "event types").value_or("");
        for (ByteReader in(types); in.rest().size() >= kEventTypeBytes;)
            add_description({.type = kEventType, .body = in.bytes(kEventTypeBytes)}, recording_);
    }

    // False where some are missing.
    bool read_features() {
        bool is_whole = true;
        Section entry{header_.data.offset + header_.data.size, sizeof(Section)};
        for (uint64_t feature = 0; is_useful_feature(feature); ++feature) {
            if ((header_.features[0] >> feature & 1) == 0) continue;
            const auto place = contents(entry, "a table");
            const auto bytes = place ? contents(ByteReader(*place).read<Section>(), "a description") : place;
            // Some features say all by being there.
            add_feature(feature, bytes.value_or(""), recording_);
            is_whole &= bytes.has_value();
            entry.offset += entry.size;
        }
        return is_whole;
    }

    Input& input_;
    Recording& recording_;
    FileHeader header_{};
    uint64_t allowance_ = kLargestSection;
};

}  // namespace

bool is_perf_data(Input& input) {
    const std::string_view magic = input.peek(kMagic.size());
    return magic == kMagic || magic == kSwappedMagic || magic == kFirstMagic;
}

Header read_header(Input& input, Recording& recording) {
    ByteReader in(input.peek(kPipeHeaderBytes));
    if (in.skip(kSwappedMagic)) {
        throw Error(
            input.name() +
            " was recorded on a big-endian machine, and only little-endian recordings can be imported. "
            "Read it with 'perf report'.");
    }
    if (!in.skip(kMagic) && !in.skip(kFirstMagic))
        throw Error(input.name() + " is no recording of perf. Make one with 'perf record'.");
    if (in.read<uint64_t>() == kPipeHeaderBytes) {
        input.skip(kPipeHeaderBytes);
        return {};
    }
    input.make_seekable();
    return HeaderReader(input, recording).read();
}

}  // namespace sepia::collector::perf_data
