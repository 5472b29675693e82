// A line is "ADDRESS TYPE NAME", with "\t[MODULE]" outside vmlinux. vmlinux comes first, in order of address.
#include "common/symbols/kernel_symbols.h"

#include <algorithm>
#include <cerrno>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/symbols/other_systems.h"
#include "common/text/split.h"

namespace sepia::symbols {
namespace {

constexpr size_t kBlock = 64 << 10;
// kallsyms gives no sizes. This bounds a function outside vmlinux, after which unlisted code may follow.
constexpr uint64_t kLongestModuleFunction = 64 << 10;
// Modules and BPF programs are loaded during a run too.
constexpr Nanoseconds kRereadAfter = 10 * kSecond;

bool is_marker(std::string_view name) {
    return name == "_text" || name == "_stext" || name == "_etext" || name.ends_with("_text_start") ||
           name.ends_with("_text_end");
}

// The padding that the compiler leaves before each function.
bool is_padding(std::string_view name) {
    return name.starts_with("__pfx_") || name.starts_with("__cfi_");
}

std::string_view take_word(std::string_view& text) {
    const auto is_space = [](char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; };
    const auto start = std::find_if_not(text.begin(), text.end(), is_space);
    const auto end = std::find_if(start, text.end(), is_space);
    text = {end, text.end()};
    return {start, end};
}

}  // namespace

std::optional<KernelPlace> KernelSymbols::find(uint64_t address) {
    if (const char* system = other_system_at(address)) return KernelPlace{system};
    if (stage_ == Stage::unread) read_kernel();
    if (!problem_.empty()) return std::nullopt;
    if (auto place = look_up(address)) return place;
    if (os::now() < next_reading_) return std::nullopt;
    read_modules();
    return look_up(address);
}

std::optional<KernelPlace> KernelSymbols::look_up(uint64_t address) {
    for (auto& [name, module] : modules_) {
        const Symbol* symbol = module.table.covering(address);
        if (symbol == nullptr) continue;
        const auto [known, is_new] = functions_.try_emplace(symbol->start);
        if (is_new) {
            Function& function = known->second = module.table.function_of(*symbol);
            function.start -= *module.base;
            // The address that tells twins apart must not give the kernel's layout away.
            if (const size_t size = without_address(function.full_name).size();
                size != function.full_name.size()) {
                function.full_name = with_address(function.full_name.substr(0, size), function.start);
            }
        }
        return KernelPlace{name, address - *module.base, &known->second};
    }
    return std::nullopt;
}

void KernelSymbols::read_kernel() {
    stage_ = Stage::kernel_read;
    file_ = os::open_for_reading(path_);
    if (!file_) {
        problem_ = "cannot read " + path_ + ": " + errno_text(errno);
        return;
    }
    std::vector<Line> lines;
    while (std::optional<Line> line = next_line()) {
        if (!line->is_code) continue;
        if (line->symbol.start == 0) {
            problem_ =
                path_ +
                " hides the kernel's addresses. Run as root, after: sudo sysctl kernel.kptr_restrict=1";
            return;
        }
        if (is_padding(line->symbol.name)) continue;
        line->symbol.name = keep(line->symbol.name);
        line->module = line->module.empty() ? kKernelName : keep(line->module);
        lines.push_back(*line);
        if (line->symbol.name == "_etext") break;
    }
    if (lines.empty()) problem_ = path_ + " lists no functions";
    add_modules(std::move(lines));
}

void KernelSymbols::read_modules() {
    if (stage_ == Stage::all_read) file_ = os::open_for_reading(path_);
    std::vector<Line> lines;
    while (std::optional<Line> line = next_line()) {
        if (line->module.empty() || is_padding(line->symbol.name)) continue;
        // Texts are never freed, so those that the last reading kept are used again.
        const auto module = modules_.find(line->module);
        const Symbol* known =
            module == modules_.end() ? nullptr : module->second.table.at(line->symbol.start);
        const bool is_known = known != nullptr && known->name == line->symbol.name;
        line->symbol.name = is_known ? known->name : line->is_code ? keep(line->symbol.name) : "";
        line->module = modules_.try_emplace(std::string(line->module)).first->first;
        lines.push_back(*line);
    }
    file_.close();
    stage_ = Stage::all_read;
    next_reading_ = os::now() + kRereadAfter;
    add_modules(std::move(lines));
}

// Its texts last until the next call.
std::optional<KernelSymbols::Line> KernelSymbols::next_line() {
    while (true) {
        const size_t end = buffer_.find('\n', position_);
        if (end == std::string::npos) {
            buffer_.erase(0, std::exchange(position_, 0));
            const size_t kept = buffer_.size();
            buffer_.resize(kept + kBlock);
            const ssize_t count = ::read(file_.get(), buffer_.data() + kept, kBlock);
            buffer_.resize(kept + std::max<ssize_t>(count, 0));
            if (count > 0 || (count < 0 && errno == EINTR)) continue;
            if (buffer_.empty()) return std::nullopt;
            buffer_ += '\n';
            continue;
        }
        std::string_view rest = std::string_view(buffer_).substr(position_, end - position_);
        position_ = end + 1;
        const auto address = text::parse_integer<uint64_t>(take_word(rest), 16);
        const std::string_view type = take_word(rest);
        const std::string_view name = take_word(rest);
        const std::string_view module = take_word(rest);
        if (!address || type.size() != 1 || name.empty()) continue;
        return Line{.symbol = {.start = *address,
                               .name = name,
                               .binding = type == "t" ? Binding::local : Binding::global},
                    .module = module.size() > 2 ? module.substr(1, module.size() - 2) : "",
                    .is_code = type.find_first_of("tTwW") == 0};
    }
}

std::string_view KernelSymbols::keep(std::string_view text) {
    if (texts_.empty() || texts_.back().size() + text.size() > texts_.back().capacity()) {
        texts_.emplace_back().reserve(std::max(kBlock, text.size()));
    }
    std::string& block = texts_.back();
    block += text;
    return std::string_view(block).substr(block.size() - text.size());
}

void KernelSymbols::add_modules(std::vector<Line> lines) {
    const auto by_start = [](const Line& a, const Line& b) { return a.symbol.start < b.symbol.start; };
    if (!std::is_sorted(lines.begin(), lines.end(), by_start))
        std::sort(lines.begin(), lines.end(), by_start);
    std::map<std::string_view, SymbolList> lists;
    auto next = lines.begin();
    for (Line& line : lines) {
        while (next != lines.end() && next->symbol.start <= line.symbol.start) ++next;
        if (!line.is_code) continue;
        const auto [list, is_first] = lists.try_emplace(line.module);
        if (is_first) {
            Module& module = modules_[std::string(line.module)];
            module.base = module.base.value_or(line.symbol.start);
        }
        if (is_marker(line.symbol.name)) continue;
        line.symbol.size = (next == lines.end() ? UINT64_MAX : next->symbol.start) - line.symbol.start;
        if (line.module != kKernelName || next == lines.end() || next->module != line.module) {
            line.symbol.size = std::min(line.symbol.size, kLongestModuleFunction);
        }
        list->second.symbols.push_back(line.symbol);
    }
    for (auto& [name, module] : modules_) {
        const auto list = lists.find(name);
        if (list != lists.end()) {
            module.table = SymbolTable(std::move(list->second));
        } else if (name != kKernelName) {
            module.table = {};  // It was unloaded.
        }
    }
}

}  // namespace sepia::symbols
