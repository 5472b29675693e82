#include "features/processor_trace/decoding/traced_code.h"

#include <fmt/format.h>

#include "common/os/files.h"

namespace sepia::collector::pt {
namespace {

// libipt keeps sections mapped up to this size, with what it has learnt of their blocks.
constexpr uint64_t kMappedSectionBytes = uint64_t{1} << 30;

bool is_readable(CodeModule& module) {
    return module.rules() != nullptr && !module.source().image->overwritten();
}

}  // namespace

// libipt reads code by a path, and the file may have lost its own, or never had one.
std::string TracedCode::path_of(const elf::SharedImage& image) {
    int descriptor = image->descriptor();
    if (descriptor < 0) {
        os::Descriptor& copy = copies_[image.get()];
        if (!copy) {
            copy = os::Descriptor(::memfd_create("code", MFD_CLOEXEC));
            std::string bytes(image->size(), '\0');
            if (image->read(FileOffset{0}, std::as_writable_bytes(std::span(bytes))))
                os::write_all(copy.get(), bytes);
        }
        descriptor = copy.get();
    }
    return fmt::format("/proc/self/fd/{}", descriptor);
}

TracedCode::Image& TracedCode::image_of(AddressSpace& mappings) {
    if (const auto known = images_.find(&mappings); known != images_.end()) return known->second;
    LIBIPT(pt_iscache_set_limit)(sections_.get(), kMappedSectionBytes);
    Image image{mappings, {LIBIPT(pt_image_alloc)(nullptr), LIBIPT(pt_image_free)}};
    for (const Mapping& mapping : mappings.mappings()) {
        if (!is_readable(*mapping.module)) continue;
        const int section =
            LIBIPT(pt_iscache_add_file)(sections_.get(), path_of(mapping.module->source().image).c_str(),
                                        mapping.offset, mapping.end - mapping.start, mapping.start);
        if (section > 0)
            LIBIPT(pt_image_add_cached)(image.for_decoder.get(), sections_.get(), section, nullptr);
    }
    return images_.emplace(&mappings, std::move(image)).first->second;
}

FunctionMap* TracedCode::functions_of(CodeModule& module) {
    const auto [entry, is_new] = functions_.try_emplace(&module);
    if (!is_new || !is_readable(module)) return entry->second.get();
    try {
        entry->second =
            std::make_unique<FunctionMap>(module, context_.settings().search_directories, function_count_);
    } catch (const Error&) {
        return nullptr;  // The summary tells of a damaged module.
    }
    return entry->second.get();
}

Place* TracedCode::add_place(Image& image, RuntimeAddress address, uint16_t instructions, bool is_64_bit) {
    const Frame frame = context_.frame_at(image.mappings, address);
    Place*& place = by_frame_[{frame.code, frame.offset, instructions}];
    if (place != nullptr) return place;
    place = &places_.emplace_back(Place{.number = static_cast<uint32_t>(places_.size()),
                                        .frame = frame,
                                        .instructions = instructions,
                                        .is_64_bit = is_64_bit,
                                        .is_in_region = context_.is_in_scope(image.mappings, address)});
    if (FunctionMap* functions = functions_of(*frame.code)) {
        place->position = functions->position_of(frame.offset);
        const unwind::FrameRule rule = frame.code->rule_at(frame.offset);
        place->has_no_caller = rule.kind == unwind::FrameRule::Kind::outermost;
        place->is_trampoline = rule.is_trampoline();
    }
    return place;
}

result::LocationId TracedCode::location_of(Place& place) {
    if (!place.location) place.location = context_.stacks().location_of(place.frame);
    return *place.location;
}

const std::vector<result::LocationId>& TracedCode::instructions_of(const Place& place) {
    const auto [entry, is_new] = instructions_.try_emplace(place.number);
    const FunctionMap* functions = is_new ? functions_of(*place.frame.code) : nullptr;
    if (functions == nullptr) return entry->second;
    const auto offsets = functions->offsets_of(place.frame.offset, place.instructions, place.is_64_bit);
    for (size_t index = 0; offsets.size() == place.instructions && index < offsets.size(); ++index)
        entry->second.push_back(
            context_.stacks().location_of({.code = place.frame.code, .offset = offsets[index]}));
    return entry->second;
}

bool TracedCode::has_code(Image& image, RuntimeAddress address) {
    const Mapping* mapping = image.mappings.find(address);
    return mapping != nullptr && mapping->module->rules() != nullptr;
}

std::string TracedCode::explain_absence(Image& image, RuntimeAddress address) {
    const Mapping* mapping = image.mappings.find(address);
    if (mapping == nullptr) return "an address in no known mapping";
    const finalize::CodeSource& source = mapping->module->source();
    if (source.kind == result::ModuleKind::jit) return "generated code";
    return fmt::format("{} ({})", source.path, source.problem.empty() ? "it has changed" : source.problem);
}

}  // namespace sepia::collector::pt
