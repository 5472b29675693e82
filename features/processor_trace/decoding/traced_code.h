// The code that a trace runs through: as libipt reads it, and as places in functions.
#pragma once

#include <deque>

#include "collector/ledgers/ledger_context.h"
#include "features/processor_trace/decoding/function_map.h"
#include "features/processor_trace/decoding/libipt.h"

namespace sepia::collector::pt {

// An address, with the instructions of the block that begins there, if it stands for one.
struct Place {
    uint32_t number = 0;
    Frame frame;
    FunctionMap::Position position;
    uint16_t instructions = 0;
    bool is_64_bit = true;
    bool is_in_region = false;
    bool has_no_caller = false;
    bool is_trampoline = false;  // A signal's handler returns to it.
    std::optional<result::LocationId> location;
};

class TracedCode {
public:
    // What one process had mapped for a while.
    struct Image {
        AddressSpace& mappings;
        Owned<pt_image> for_decoder;
        FlatMap<Place*> places;
    };

    explicit TracedCode(LedgerContext& context) : context_(context) {}

    Image& image_of(AddressSpace& mappings);

    Place& place_at(Image& image, RuntimeAddress address, uint16_t instructions = 0, bool is_64_bit = true) {
        return *image.places.find_or_make(address ^ uint64_t{instructions} << 48,
                                          [&] { return add_place(image, address, instructions, is_64_bit); });
    }

    Place& operator[](uint32_t number) { return places_[number]; }
    result::LocationId location_of(Place& place);

    // One for each instruction of its block; none where they cannot be told apart.
    const std::vector<result::LocationId>& instructions_of(const Place& place);

    static bool has_code(Image& image, RuntimeAddress address);

    // Why the code at that address could not be read, for a note.
    static std::string explain_absence(Image& image, RuntimeAddress address);

private:
    Place* add_place(Image& image, RuntimeAddress address, uint16_t instructions, bool is_64_bit);
    FunctionMap* functions_of(CodeModule& module);
    std::string path_of(const elf::SharedImage& image);

    LedgerContext& context_;
    Owned<pt_image_section_cache> sections_{LIBIPT(pt_iscache_alloc)(nullptr), LIBIPT(pt_iscache_free)};
    std::map<const elf::Image*, os::Descriptor> copies_;
    std::map<const AddressSpace*, Image> images_;
    std::map<const CodeModule*, std::unique_ptr<FunctionMap>> functions_;
    uint32_t function_count_ = 0;
    std::deque<Place> places_;
    std::map<std::tuple<const CodeModule*, uint64_t, uint16_t>, Place*> by_frame_;
    std::unordered_map<uint32_t, std::vector<result::LocationId>> instructions_;
};

}  // namespace sepia::collector::pt
