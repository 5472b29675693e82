#include "features/counting/moving/binary.h"

#include <dwarf.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/os/error.h"
#include "common/symbols/debug_files.h"

namespace sepia::counting {
namespace {

constexpr uint64_t kMentionPage = 1024;
constexpr uint64_t kMostCodeBytes = 1 << 30;
constexpr int kMostInstructionsAhead = 16;

// A function starts with only its return address on the stack, which its unwind entry need not say.
bool describes_a_frame_at_once(std::string_view instructions) {
    const uint8_t first = instructions.empty() ? 0 : instructions.front();
    return (first >= DW_CFA_def_cfa && first <= DW_CFA_expression) || (first & 0xc0) == DW_CFA_offset;
}

// The language-specific data of the Itanium C++ ABI, which C, Rust and Ada use too.
bool read_handlers(const symbols::UnwindTable& table, uint64_t function, std::vector<Handler>& handlers) {
    symbols::ByteReader reader(table.bytes);
    const auto base_encoding = reader.read<uint8_t>();
    const uint64_t base =
        base_encoding == DW_EH_PE_omit ? function : table.read_address(reader, base_encoding);
    if (reader.read<uint8_t>() != DW_EH_PE_omit) reader.uleb128();  // Where the types are.
    const auto encoding = reader.read<uint8_t>();
    symbols::ByteReader sites(reader.bytes(reader.uleb128()));
    while (!sites.empty()) {
        const uint64_t start = function + table.read_address(sites, encoding);
        const uint64_t end = start + table.read_address(sites, encoding);
        const uint64_t landing = table.read_address(sites, encoding);
        sites.uleb128();  // What to do there.
        if (landing != 0) handlers.push_back({start, end, base + landing});
    }
    return !reader.failed() && !sites.failed();
}

}  // namespace

Binary::Binary(const result::Module& module, const elf::SharedImage& image,
               const std::vector<std::string>& search_directories)
    : file_(image),
      symbols_(
          module, image,
          file_.has_section(".symtab") ? nullptr : symbols::find_local_debug_file(file_, search_directories)),
      has_fixed_addresses_(file_.is_64_bit() && elf64_getehdr(file_.handle())->e_type == ET_EXEC) {
    for (const GElf_Phdr& header : file_.segments()) {
        if (header.p_type != PT_LOAD) continue;
        const Segment& segment = segments_.emplace_back(
            Segment{header.p_vaddr, file_.read(ElfAddress{header.p_vaddr}, header.p_filesz),
                    (header.p_flags & (PF_X | PF_W)) == PF_X});
        if (segment.is_code)
            code_ = {std::min(code_.start, segment.address),
                     std::max(code_.end, segment.address + segment.bytes.size())};
    }
    if (!file_.is_64_bit() || code_.end <= code_.start || code_.end - code_.start > kMostCodeBytes)
        throw Error("it has no 64-bit code that could be moved");
    read_frames();
    find_mentions();
}

std::string_view Binary::bytes_at(uint64_t address) const {
    for (const Segment& segment : segments_) {
        if (address - segment.address < segment.bytes.size())
            return std::string_view(segment.bytes).substr(address - segment.address);
    }
    return {};
}

bool Binary::is_code(uint64_t address) const {
    return std::ranges::any_of(segments_, [&](const Segment& segment) {
        return segment.is_code && address - segment.address < segment.bytes.size();
    });
}

void Binary::read_frames() {
    const elf::Section* section = file_.find_section(".eh_frame");
    if (section == nullptr) return;
    const symbols::UnwindTable table{section->header.sh_addr, file_.contents(*section)};
    std::unordered_map<uint64_t, symbols::CommonEntry> commons;
    uint64_t next = 0;
    while (const auto entry = table.entry_at(next)) {
        const uint64_t offset = std::exchange(next, entry->next);
        if (!entry->common) {
            if (!entry->body.empty()) commons[offset] = table.parse_common(entry->body);
            continue;
        }
        const symbols::CommonEntry& common = commons[*entry->common];
        const auto function = table.parse_function(entry->body, common);
        if (!function) continue;
        Frame& frame =
            frames_.emplace_back(Frame{function->code, 0, describes_a_frame_at_once(function->instructions)});
        symbols::ByteReader reader(function->augmentation);
        if (common.handlers_encoding &&
            function->augmentation.find_first_not_of('\0') != std::string_view::npos)
            frame.handlers = table.read_address(reader, *common.handlers_encoding);
        if (reader.failed()) frame.handlers = UINT64_MAX;
    }
    std::ranges::sort(frames_, {}, [](const Frame& frame) { return frame.code.start; });
}

// Pointers are in tables, in the addends of relocations, and in the values of exported symbols.
void Binary::find_mentions() {
    mentions_.resize((code_.end - code_.start) / kMentionPage + 1);
    const auto keep = [this](const arch::Mention& mention) {
        if (mention.target >= code_.start && mention.target < code_.end)
            mentions_[(mention.target - code_.start) / kMentionPage].push_back(mention);
    };
    for (const Segment& segment : segments_) {
        if (segment.is_code) arch::find_far_mentions(segment.bytes, segment.address, keep);
        for (uint64_t at = -segment.address % 8; at + 8 <= segment.bytes.size(); at += 8) {
            uint64_t value = 0;
            std::memcpy(&value, segment.bytes.data() + at, sizeof value);
            keep({segment.address + at, value, arch::Mention::Kind::pointer});
        }
    }
}

const Binary::Frame* Binary::frame_at(uint64_t address) const {
    const auto next =
        std::ranges::upper_bound(frames_, address, {}, [](const Frame& frame) { return frame.code.start; });
    return next != frames_.begin() && address < next[-1].code.end ? &next[-1] : nullptr;
}

std::optional<Piece> Binary::piece_at(uint64_t address) {
    if (!is_code(address) || file_.in_plt(ElfAddress{address})) return std::nullopt;
    const symbols::SymbolCode code = symbols_.code_at(ElfAddress{address});
    const Frame* frame = frame_at(address);
    if (code.size == 0 || (frame == nullptr && !code.function->named) ||
        bytes_at(code.start).size() < code.size)
        return std::nullopt;
    const bool has_frame = frame != nullptr && frame->code.start == code.start && frame->starts_with_a_frame;
    return Piece{code.start, code.start + code.size,
                 has_frame || code.suffix.find(".cold") != std::string_view::npos};
}

std::vector<arch::Mention> Binary::mentions_of(const Piece& piece) const {
    std::vector<arch::Mention> found;
    const auto keep = [&](const arch::Mention& mention) {
        if (piece.holds(mention.target) && !piece.holds(mention.source)) found.push_back(mention);
    };
    for (uint64_t page = (piece.start - code_.start) / kMentionPage;
         page <= (piece.end - 1 - code_.start) / kMentionPage; ++page)
        std::ranges::for_each(mentions_[page], keep);
    constexpr uint64_t kNear = arch::kShortJumpReach + 2 * arch::kShortJumpBytes;
    const uint64_t before = piece.start - std::min(kNear, piece.start - code_.start);
    arch::find_short_jumps(bytes_at(before).substr(0, piece.start - before), before, keep);
    arch::find_short_jumps(bytes_at(piece.end).substr(0, kNear), piece.end, keep);
    return found;
}

bool Binary::is_exported_from(uint64_t source) const {
    const elf::Section* exports = file_.find_section(".dynsym");
    return exports != nullptr && exports->holds(ElfAddress{source});
}

std::optional<std::vector<Handler>> Binary::handlers_of(const Piece& piece) const {
    if (frames_.empty() && file_.find_segment(PT_GNU_EH_FRAME) != nullptr) return std::nullopt;
    std::vector<Handler> handlers;
    for (auto frame = std::ranges::upper_bound(frames_, piece.start, {},
                                               [](const Frame& one) { return one.code.end; });
         frame != frames_.end() && frame->code.start < piece.end; ++frame) {
        if (frame->handlers != 0 &&
            !read_handlers({frame->handlers, bytes_at(frame->handlers)}, frame->code.start, handlers))
            return std::nullopt;
    }
    return handlers;
}

arch::FlagSet Binary::flags_needed_at(uint64_t address) {
    const auto [known, is_new] = flags_needed_.try_emplace(address, 0);
    arch::FlagSet unset = is_new ? arch::kAllFlags : 0;
    for (int step = 0; step < kMostInstructionsAhead && unset != 0; ++step) {
        const arch::MovableInstruction instruction = arch::decode_movable(bytes_at(address), address);
        known->second |= instruction.flags_read & unset;
        unset &= ~instruction.flags_set;
        if (instruction.flow != arch::Flow::next) break;
        address = instruction.end();
    }
    return known->second;
}

}  // namespace sepia::counting
