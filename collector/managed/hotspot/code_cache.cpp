#include "collector/managed/hotspot/code_cache.h"

#include <algorithm>

#include "arch/code_patterns.h"
#include "arch/managed_frames.h"
#include "common/symbols/jit_code.h"

namespace sepia::collector::managed::hotspot {
namespace {

constexpr uint8_t kFreeSegment = 0xff;
constexpr uint64_t kMapWindow = 512;
constexpr int kMostMapReads = 256;
constexpr uint64_t kLargestBlob = 64 << 20;
constexpr uint64_t kLargestFrameWords = 1 << 16;
constexpr uint64_t kLargestScopeTable = 4 << 20;
constexpr size_t kScopeHeadBytes = 15;
constexpr size_t kMostInlinedScopes = 128;
constexpr size_t kMostBlobNames = 4096;

}  // namespace

CodeCache::CodeCache(Target& target, const Layout& layout, Methods& methods, ScriptPlaces& places)
    : target_(target), layout_(layout), methods_(methods), places_(places) {}

const CodeHeap* CodeCache::heap_of(RuntimeAddress address) const {
    for (const CodeHeap& heap : layout_.heaps) {
        if (address >= heap.start && address < heap.end) return &heap;
    }
    return nullptr;
}

std::optional<RuntimeAddress> CodeCache::block_of(RuntimeAddress address) {
    const CodeHeap* heap = heap_of(address);
    if (heap == nullptr) return std::nullopt;
    uint64_t segment = (address - heap->start) >> heap->segment_shift;
    for (int reads = 0; reads < kMostMapReads; ++reads) {
        const uint64_t first = segment - std::min(segment, kMapWindow);
        const std::string map = target_.read(heap->map + first, segment - first + 1);
        if (map.empty()) break;
        while (segment >= first) {
            const auto back = static_cast<uint8_t>(map[segment - first]);
            if (back == 0) return heap->start + (segment << heap->segment_shift);
            if (back == kFreeSegment || back > segment) return std::nullopt;
            segment -= back;
        }
    }
    return std::nullopt;
}

std::optional<CodeCache::Blob> CodeCache::read_blob(RuntimeAddress address) {
    const auto block = block_of(address);
    const std::string bytes =
        block ? target_.read_up_to(*block, layout_.block_bytes + layout_.nmethod_bytes) : "";
    if (bytes.size() <= layout_.block_bytes || layout_.block_is_used.in(bytes) == 0) return std::nullopt;
    Blob blob{.start = *block + layout_.block_bytes, .header = bytes.substr(layout_.block_bytes)};
    blob.end = blob.start + std::min(layout_.blob_size.in(blob.header), kLargestBlob);

    if (blob_names_.size() >= kMostBlobNames) blob_names_.clear();
    std::string& name = blob_names_[layout_.blob_name.in(blob.header)];
    if (name.empty()) name = target_.text(layout_.blob_name.in(blob.header));
    if (name.empty()) return std::nullopt;
    blob.name = name;
    blob.met_at = target_.now();
    blob.is_method = name == "nmethod" || name == "native nmethod";
    blob.identity = blob.is_method ? std::to_string(layout_.compile_id.in(blob.header)) : name;
    return blob;
}

bool CodeCache::is_still_there(const Blob& blob) {
    const std::string bytes =
        target_.read(blob.start - layout_.block_bytes, layout_.block_bytes + blob.header.size());
    if (bytes.empty() || layout_.block_is_used.in(bytes) == 0) return false;
    const std::string_view header = std::string_view(bytes).substr(layout_.block_bytes);
    const auto is_alike = [&](const Field& field) { return field.in(header) == field.in(blob.header); };
    return is_alike(layout_.blob_name) && is_alike(layout_.blob_size) &&
           (!blob.is_method || is_alike(layout_.compile_id));
}

RuntimeAddress CodeCache::code_of(const Blob& blob) const {
    return layout_.code_begin ? layout_.code_begin.in(blob.header)
                              : blob.start + layout_.code_offset.in(blob.header);
}

const std::vector<CodeCache::ScopeStart>& CodeCache::scopes_of(Blob& blob) {
    if (blob.scopes) return *blob.scopes;
    const bool is_apart = static_cast<bool>(layout_.immutable_data);
    const RuntimeAddress base = is_apart ? layout_.immutable_data.in(blob.header) : blob.start;
    const uint64_t from = layout_.scopes_pcs_offset.in(blob.header);
    const uint64_t to = (is_apart ? layout_.scopes_data_offset : layout_.dependencies_offset).in(blob.header);
    const std::string table = to - from <= kLargestScopeTable ? target_.read(base + from, to - from) : "";
    std::vector<ScopeStart>& scopes = blob.scopes.emplace();
    for (size_t at = 0; at + layout_.pc_desc_bytes <= table.size(); at += layout_.pc_desc_bytes) {
        const std::string_view entry = std::string_view(table).substr(at);
        const ScopeStart start{static_cast<int32_t>(layout_.pc_offset.in(entry)),
                               static_cast<uint32_t>(layout_.scope_offset.in(entry))};
        if (start.scope != 0 && (scopes.empty() || scopes.back().code_offset < start.code_offset))
            scopes.push_back(start);
    }
    return scopes;
}

// A scope starts with that of its caller, the index of its method, and its bytecode plus 1.
ScriptPlaceId CodeCache::place_of_scope(const Blob& blob, uint32_t scope) {
    const std::string& header = blob.header;
    const RuntimeAddress scopes =
        layout_.immutable_data ? layout_.immutable_data.in(header) + layout_.scopes_data_offset.in(header)
                               : layout_.scopes_data_begin.in(header);
    const RuntimeAddress metadata =
        layout_.mutable_data
            ? layout_.mutable_data.in(header) + layout_.relocation_bytes.in(header)
            : blob.start + layout_.data_offset.in(header) + layout_.metadata_offset.in(header);
    std::vector<std::pair<ScriptFunctionId, uint32_t>> calls;
    RuntimeAddress outermost = 0;
    while (scope != 0) {
        const std::string head = target_.read_up_to(scopes + scope, kScopeHeadBytes);
        symbols::ByteReader numbers(head);
        scope = read_number(numbers, layout_.version);
        const uint64_t index = read_number(numbers, layout_.version);
        const uint32_t bytecode = std::max(read_number(numbers, layout_.version), 1U) - 1;
        outermost = target_.word(metadata + (index - 1) * sizeof metadata);
        const Method* method = numbers.failed() ? nullptr : methods_.since(outermost, blob.met_at);
        if (method == nullptr || calls.size() == kMostInlinedScopes) return ScriptPlaceId::none;
        calls.emplace_back(method->function(), line_at(method->lines, bytecode));
    }
    ScriptPlaceId place = ScriptPlaceId::none;
    if (outermost != layout_.method.in(header)) return place;
    for (size_t index = calls.size(); index-- > 0;)
        place = places_.place(calls[index].first, calls[index].second, place);
    return place;
}

ScriptPlaceId CodeCache::place_in_method(Blob& blob, arch::CodePoint point) {
    const auto offset = static_cast<int32_t>(point.address - code_of(blob) + (point.is_in_call ? 0 : 1));
    const std::vector<ScopeStart>& scopes = scopes_of(blob);
    const auto next = std::ranges::lower_bound(scopes, offset, {}, &ScopeStart::code_offset);
    const ScriptPlaceId place =
        next != scopes.end() ? place_of_scope(blob, next->scope) : ScriptPlaceId::none;
    if (place != ScriptPlaceId::none) return place;
    const Method* method = methods_.since(layout_.method.in(blob.header), blob.met_at);
    return method != nullptr ? places_.place(method->function(), 0) : ScriptPlaceId::none;
}

Site CodeCache::read_site(Blob& blob, arch::CodePoint point) {
    const uint64_t words = layout_.frame_words.in(blob.header);
    Site site{.frame_bytes = static_cast<uint32_t>(words <= kLargestFrameWords ? words * sizeof words : 0),
              .is_method = blob.is_method,
              .interrupts_caller = blob.name == "SafepointBlob"};
    const bool is_past_body =
        blob.name == "nmethod" && point.address >= blob.start + layout_.stub_offset.in(blob.header);
    if (is_past_body && !point.is_in_call) {
        site = {.place = places_.place(places_.function({.name = "[call to the interpreter]"}), 0)};
        return site;
    }
    const std::string_view stub = point.address == layout_.call_stub_return ? "call_stub" : blob.name.c_str();
    site.place = blob.is_method ? place_in_method(blob, point)
                                : places_.place(places_.function({.name = "[" + std::string(stub) + "]"}), 0);

    if (point.is_in_call) {
        const std::string around =
            target_.read_up_to(point.address - arch::kLongestCallBytes, arch::kEdgeCodeBytes);
        const std::string before =
            around.size() >= arch::kLongestCallBytes ? around.substr(0, arch::kLongestCallBytes) : "";
        // C1 pushes the arguments of some stubs.
        if (blob.name == "nmethod" && !is_past_body && !before.empty())
            site.frame_bytes += arch::bytes_popped_first(around.substr(before.size()));
        site.may_be_returned_to = before.empty() || is_past_body || arch::direct_call_ending(before) ||
                                  arch::ends_with_indirect_call(before);
        site.thaws_frames = !site.may_be_returned_to && blob.name.find("continuation") != std::string::npos;
        if (is_past_body) site.original_slot = layout_.original_pc_offset.in(blob.header);
        return site;
    }
    const std::string code = target_.read_up_to(point.address, arch::kEdgeCodeBytes);
    const uint64_t to_body = code_of(blob) + layout_.frame_complete.in(blob.header) - point.address;
    auto extent = arch::extent_in_epilogue(code);
    if (!extent && blob.is_method && to_body != 0 && to_body <= blob.end - point.address)
        extent = arch::extent_in_prologue(std::string_view(code).substr(0, to_body), site.frame_bytes);
    if (!extent && !blob.is_method) extent = arch::extent_before_frame_pointer(code);
    if (extent) {
        site.frame_bytes = extent->bytes;
        site.has_saved_frame_pointer = extent->has_saved_frame_pointer;
    }
    return site;
}

std::optional<Site> CodeCache::site_at(arch::CodePoint point, Nanoseconds time) {
    const RuntimeAddress inside = point.address - (point.is_in_call ? 1 : 0);
    if (!holds(inside)) return std::nullopt;
    const auto found = blobs_.find(
        inside, time, target_, [&] { return read_blob(inside); },
        [&](const Blob& known) { return is_still_there(known); });
    if (found.code == nullptr) return std::nullopt;
    Blob& blob = *found.code;
    const Site* known = blob.sites.find(point.key());
    Site site = known != nullptr ? *known : read_site(blob, point);
    // What was just read is the blob's only if that is still there.
    const bool is_sound = known != nullptr || is_still_there(blob) || target_.is_out_of_reach();
    if (is_sound) blob.sites.find_or_make(point.key(), [&] { return site; });
    if (!is_sound || !found.is_certain)
        site.place = places_.place(places_.function({.name = std::string(symbols::kReusedAddress)}), 0);
    return site;
}

}  // namespace sepia::collector::managed::hotspot
