#include "collector/import/perf_data/recorded_kernel.h"

#include <algorithm>

#include "collector/import/perf_data/input.h"
#include "common/os/error.h"
#include "common/symbols/other_systems.h"
#include "common/text/split.h"

namespace sepia::collector::perf_data {
namespace {

// Only the per-CPU variables are listed before the kernel's text.
constexpr size_t kOpeningBytes = 128 << 10;
constexpr uint64_t kPageBytes = 4096;
constexpr uint64_t kLargestKernelBytes = 1 << 30;

bool records_branches(const RecordedEvent& event) {
    return (event.attributes.sample_type & PERF_SAMPLE_BRANCH_STACK) != 0;
}

// 0 where the list cannot be read, lacks the symbol, or hides addresses.
uint64_t address_in(const std::string& list, const std::string& symbol) {
    try {
        Input input = Input::open(list);
        for (const std::string_view line : text::lines(input.peek(kOpeningBytes))) {
            const auto words = text::words(line);
            if (words.size() == 3 && words[2] == symbol)
                return text::parse_integer<uint64_t>(words[0], 16).value_or(0);
        }
    } catch (const Error&) {
        // The next list may serve.
    }
    return 0;
}

}  // namespace

void RecordedKernel::choose_list() {
    has_chosen_ = true;
    if (recording_.kernel_symbol_address == 0) {
        problem_ =
            "the recording does not say where the kernel was, as when perf may not read /proc/kallsyms";
        return;
    }
    const std::string build_id = files_.build_id_of(kKernelPath);
    std::vector<std::string> lists = files_.cached(build_id, "kallsyms");
    if (!given_list_.empty()) {
        lists = {given_list_};
    } else if (files_.runs_same_kernel()) {
        lists.insert(lists.begin(), "/proc/kallsyms");
    }
    for (const std::string& list : lists) {
        const uint64_t address = address_in(list, recording_.kernel_symbol);
        if (address == 0) continue;
        shift_ = address - recording_.kernel_symbol_address;
        if (shift_ != 0 && build_id.empty() && given_list_.empty())
            continue;  // It was another boot after all.
        symbols_.emplace(list);
        return;
    }
    problem_ = !given_list_.empty() ? given_list_ + " gives no address for " + recording_.kernel_symbol
                                    : "no list of this kernel's symbols is at hand";
}

symbols::KernelPlace RecordedKernel::find_in(uint64_t start, const KernelCode& code, uint64_t address) {
    symbols::KernelPlace place{code.module, address - start};
    if (!code.function.empty()) {
        // All such code shares a module, so the low bits of its address have to tell it apart.
        const uint64_t low_start = start & UINT32_MAX;
        const symbols::Function function{
            .name = code.function, .full_name = code.function, .start = low_start, .size = code.end - start};
        return {code.module, low_start + place.offset,
                &loaded_functions_.try_emplace(start, function).first->second};
    }
    // A module has no fixed distance from the kernel. The list must have it at the same place.
    const auto listed = symbols_ && shift_ == 0 ? symbols_->find(address) : std::nullopt;
    const bool is_same =
        listed && listed->module == code.module && place.offset - listed->offset < kPageBytes;
    return is_same ? *listed : place;
}

std::optional<symbols::KernelPlace> RecordedKernel::find(uint64_t address) {
    if (!has_chosen_) choose_list();
    if (const char* system = symbols::other_system_at(address)) return symbols::KernelPlace{system};
    if (auto next = recording_.kernel_code.upper_bound(address); next != recording_.kernel_code.begin()) {
        const auto& [start, code] = *--next;
        if (address < code.end) return find_in(start, code, address);
    }
    if (const auto place = symbols_ ? symbols_->find(address + shift_) : std::nullopt) {
        if (place->module == symbols::kKernelName) return place;
    }
    // Branches are told apart by their addresses, so those must stay even without names.
    const uint64_t offset = address - recording_.kernel_symbol_address;
    if (!symbols_ && offset < kLargestKernelBytes && std::ranges::any_of(recording_.events, records_branches))
        return symbols::KernelPlace{symbols::kKernelName, offset};
    return std::nullopt;
}

}  // namespace sepia::collector::perf_data
