#include "collector/unwind/cfi_decoder.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdlib>
#include <span>

#include "common/os/error.h"
#include "common/symbols/debug_files.h"

namespace sepia::unwind {
namespace {

using Operations = std::span<const Dwarf_Op>;

// One register's rule as libdw gives it.
class Location {
public:
    Location(Dwarf_Frame* frame, int number) {
        Dwarf_Op* operations = nullptr;
        size_t count = 0;
        valid_ = dwarf_frame_register(frame, number, storage_, &operations, &count) == 0;
        undefined_ = count == 0 && operations != nullptr;
        if (valid_) operations_ = {operations, count};
    }
    Location(const Location&) = delete;
    Location& operator=(const Location&) = delete;

    bool is_valid() const { return valid_; }
    bool is_undefined() const { return valid_ && undefined_; }
    Operations operations() const { return operations_; }

    // Where it is saved at the frame address plus a constant.
    std::optional<int64_t> frame_offset() const {
        if (operations_.size() != 2 || operations_[0].atom != DW_OP_call_frame_cfa ||
            operations_[1].atom != DW_OP_plus_uconst) {
            return std::nullopt;
        }
        return static_cast<int64_t>(operations_[1].number);
    }

private:
    Dwarf_Op storage_[3]{};
    Operations operations_;
    bool valid_ = false;
    bool undefined_ = false;
};

Expression to_expression(Operations operations) {
    Expression expression;
    for (const Dwarf_Op& op : operations) expression.push_back({op.atom, op.number, op.number2, op.offset});
    return expression;
}

// libdw 0.188's defaults for untouched registers mix up two of x86-64's, so the ABI decides here.
RegisterRule to_register_rule(const Location& location, bool callee_saved) {
    using Kind = RegisterRule::Kind;
    const Operations operations = location.operations();
    if (operations.empty()) return {callee_saved && location.is_valid() ? Kind::unchanged : Kind::undefined};
    if (operations.size() == 1 && operations[0].atom == DW_OP_regx) {
        return {Kind::value_of, {{DW_OP_bregx, operations[0].number}}};
    }
    if (operations.back().atom != DW_OP_stack_value) return {Kind::saved_at, to_expression(operations)};
    return {Kind::value_of, to_expression(operations.first(operations.size() - 1))};
}

// Nearly all of compiled code fits this form.
std::optional<FrameRule> to_simple_rule(Dwarf_Frame* frame, Operations frame_address) {
    if (frame_address.size() != 1 || frame_address[0].atom != DW_OP_bregx ||
        frame_address[0].number >= arch::kInstructionPointer) {
        return std::nullopt;
    }
    const auto offset = static_cast<int64_t>(frame_address[0].number2);
    if (offset != static_cast<int32_t>(offset)) return std::nullopt;
    const Location stack_pointer(frame, arch::kStackPointer);
    if (stack_pointer.operations().size() != 2 || stack_pointer.operations()[1].atom != DW_OP_stack_value) {
        return std::nullopt;
    }

    FrameRule rule{FrameRule::Kind::simple, static_cast<arch::Register>(frame_address[0].number),
                   static_cast<int32_t>(offset)};
    for (size_t index = 0; index < arch::kCalleeSaved.size(); ++index) {
        const Location location(frame, arch::kCalleeSaved[index]);
        if (location.is_valid() && location.operations().empty()) continue;
        const auto slot = location.frame_offset();
        if (!slot || *slot != static_cast<int16_t>(*slot)) return std::nullopt;
        rule.saved[index] = static_cast<int16_t>(*slot);
    }
    return rule;
}

FrameRule to_rule(Dwarf_Frame* frame, bool is_64_bit, std::deque<GeneralRule>& general_rules) {
    bool is_signal_frame = false;
    const int return_column = dwarf_frame_info(frame, nullptr, nullptr, &is_signal_frame);
    if (return_column < 0 || return_column >= arch::kRegisterCount) return {FrameRule::Kind::invalid};
    const Location return_address(frame, return_column);
    if (return_address.is_undefined()) return {FrameRule::Kind::outermost};

    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (dwarf_frame_cfa(frame, &operations, &count) != 0 || count == 0) return {FrameRule::Kind::invalid};
    const Operations frame_address(operations, count);
    if (is_64_bit && !is_signal_frame && return_address.frame_offset() == arch::kReturnAddressSlot) {
        if (const auto simple = to_simple_rule(frame, frame_address)) return *simple;
    }

    GeneralRule& general = general_rules.emplace_back();
    general.frame_address = to_expression(frame_address);
    general.return_column = static_cast<uint8_t>(return_column);
    general.is_signal_frame = is_signal_frame;
    for (int number = 0; number < arch::kRegisterCount; ++number) {
        general.registers[number] =
            to_register_rule(Location(frame, number), arch::is_callee_saved(number, is_64_bit));
    }
    return {.kind = FrameRule::Kind::general, .general = &general};
}

}  // namespace

CfiDecoder::CfiDecoder(const elf::ElfFile& file, std::vector<std::string> search_directories)
    : file_(file),
      search_directories_(std::move(search_directories)),
      eh_frame_(dwarf_getcfi_elf(file.handle()), dwarf_cfi_end),
      simple_rules_(file),
      dwarf_(nullptr, dwarf_end) {}

void CfiDecoder::open_debug_frame() {
    looked_for_debug_frame_ = true;
    const auto has_table = [](const elf::ElfFile& file) {
        return file.has_section(".debug_frame") || file.has_section(".zdebug_frame");
    };
    const elf::SharedImage image =
        has_table(file_) ? file_.image() : symbols::find_local_debug_file(file_, search_directories_);
    if (!image || image->overwritten()) return;
    try {
        debug_file_ = std::make_unique<elf::ElfFile>(image);
    } catch (const Error&) {
        return;
    }
    if (!has_table(*debug_file_)) return;
    dwarf_.reset(dwarf_begin_elf(debug_file_->handle(), DWARF_C_READ, nullptr));
    if (dwarf_) debug_frame_ = dwarf_getcfi(dwarf_.get());
}

std::optional<FrameRule> CfiDecoder::ask_libdw(ElfAddress address) {
    Dwarf_Frame* found = nullptr;
    if (!eh_frame_ || dwarf_cfi_addrframe(eh_frame_.get(), raw(address), &found) != 0) {
        if (!looked_for_debug_frame_) open_debug_frame();
        if (debug_frame_ == nullptr || dwarf_cfi_addrframe(debug_frame_, raw(address), &found) != 0) {
            return std::nullopt;
        }
    }
    const std::unique_ptr<Dwarf_Frame, void (*)(void*)> frame(found, std::free);
    return to_rule(frame.get(), file_.is_64_bit(), general_rules_);
}

}  // namespace sepia::unwind
