// A line is "ADDRESS TYPE NAME", with "\t[MODULE]" outside vmlinux. vmlinux comes first, in order of address.
#include "common/symbols/kernel_symbols.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/symbols/other_systems.h"
#include "common/symbols/symbol_table.h"
#include "common/text/split.h"

namespace sepia::symbols {
namespace {

constexpr size_t kBlock = 4096;  // The kernel gives no more at once.
// Modules and BPF programs are loaded during a run too.
constexpr Nanoseconds kRereadAfter = 10 * kSecond;

std::string_view take_word(std::string_view& text) {
    const auto is_space = [](char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; };
    const auto start = std::find_if_not(text.begin(), text.end(), is_space);
    const auto end = std::find_if(start, text.end(), is_space);
    text = {end, text.end()};
    return {start, end};
}

// Its notes hold its build id.
std::string key_of_running_kernel() {
    const auto notes = os::read_file("/sys/kernel/notes");
    const auto version = os::read_file("/proc/version");
    if (!notes || notes->empty() || !version) return {};
    return fmt::format("kernel-2-{:016x}", std::hash<std::string>{}(*notes + *version));
}

// Each module's name, size, address and build id, in this boot. Its count of users does not matter.
std::string key_of_loaded_modules() {
    const auto list = os::read_file("/proc/modules");
    std::optional<std::string> layout = os::read_file("/proc/sys/kernel/random/boot_id");
    if (!list || !layout) return {};
    for (const std::string_view line : text::lines(*list)) {
        const std::vector<std::string_view> fields = text::words(line);
        if (fields.size() < 6 || fields[4] != "Live") return {};
        *layout += fmt::format("{} {} {}", fields[0], fields[1], fields[5]);
        // Only a module from outside the tree is built again, and loaded at the same place, within one boot.
        if (fields.size() > 6)
            *layout +=
                os::read_file(fmt::format("/sys/module/{}/notes/.note.gnu.build-id", fields[0])).value_or("");
    }
    return fmt::format("modules-2-{:016x}", std::hash<std::string>{}(*layout));
}

bool is_generated(std::string_view module) {
    return module == "bpf" || module.starts_with("__builtin__");
}

}  // namespace

KernelSymbols::KernelSymbols()
    : path_("/proc/kallsyms"), cache_(cache::Cache::of_user()), is_running_kernel_(true) {}

KernelSymbols::KernelSymbols(std::string path, cache::Cache cache, Keys keys)
    : path_(std::move(path)), cache_(std::move(cache)), keys_(std::move(keys)) {}

std::optional<KernelPlace> KernelSymbols::find(uint64_t address) {
    if (const char* system = other_system_at(address)) return KernelPlace{system};
    if (stage_ == Stage::unread) read_kernel();
    if (!problem_.empty()) return std::nullopt;
    if (auto place = look_up(address)) return place;
    if (stage_ == Stage::kernel_read) {
        recall_modules();
        if (auto place = look_up(address)) return place;
    }
    if (os::now() < next_reading_) return std::nullopt;
    read_modules();
    return look_up(address);
}

std::optional<KernelPlace> KernelSymbols::look_up(uint64_t address) {
    // A list's last function has no known end, so the one that starts nearest is right.
    const KernelTable* table = nullptr;
    KernelTable::Match match;
    for (const KernelTable* candidate : {&kernel_, &modules_, &generated_}) {
        const auto found = candidate->covering(address);
        if (!found || found->start < match.start) continue;
        table = candidate;
        match = *found;
    }
    // The cache does not know the generated code that may follow a module.
    if (table == nullptr ||
        (table == &modules_ && stage_ == Stage::modules_recalled && match.may_be_past_end))
        return std::nullopt;
    const auto& [module, base] =
        *bases_
             .try_emplace(std::string(match.module.empty() ? kKernelName : match.module), match.module_start)
             .first;
    const auto [known, is_new] = functions_.try_emplace(match.start);
    if (is_new) {
        Function& function = known->second = table->function_at(match.start);
        function.start -= base;
        // The address that tells twins apart must not give the kernel's layout away.
        if (const size_t size = without_address(function.full_name).size(); size != function.full_name.size())
            function.full_name = with_address(function.full_name.substr(0, size), function.start);
    }
    return KernelPlace{module, address - base, &known->second};
}

void KernelSymbols::read_kernel() {
    stage_ = Stage::kernel_read;
    file_ = os::open_for_reading(path_);
    if (!file_) {
        problem_ = "cannot read " + path_ + ": " + errno_text(errno);
        return;
    }
    // Even with a cache, the first function says where the kernel lies, and whether this user may know.
    std::optional<KernelLine> line = next_line();
    while (line && !line->is_code) line = next_line();
    if (!line) {
        problem_ = path_ + " lists no functions";
        return;
    }
    origin_ = line->address;
    if (origin_ == 0) {
        problem_ =
            path_ + " hides the kernel's addresses. Run as root, after: sudo sysctl kernel.kptr_restrict=1";
        return;
    }
    if (is_running_kernel_) keys_.vmlinux = key_of_running_kernel();
    if (auto entry = keys_.vmlinux.empty() ? std::nullopt : cache_.find(keys_.vmlinux)) {
        kernel_ = {std::move(*entry), origin_};
        return;
    }
    KernelTable::Builder builder(origin_);
    bool is_whole = false;
    for (; line; line = next_line()) {
        if (line->is_code) builder.add(*line);
        is_whole = line->name == "_etext";
        if (is_whole) break;
    }
    std::string bytes = builder.finish();
    if (is_whole && !keys_.vmlinux.empty()) cache_.store(keys_.vmlinux, bytes);
    kernel_ = {std::move(bytes), origin_};
}

void KernelSymbols::recall_modules() {
    stage_ = Stage::modules_recalled;
    if (is_running_kernel_) keys_.modules = key_of_loaded_modules();
    if (auto entry = keys_.modules.empty() ? std::nullopt : cache_.find(keys_.modules))
        modules_ = {std::move(*entry), origin_};
}

void KernelSymbols::read_modules() {
    if (stage_ == Stage::all_read) file_ = os::open_for_reading(path_);
    const bool is_news = stage_ != Stage::all_read && modules_.empty() && !keys_.modules.empty();
    KernelTable::Builder modules(origin_);
    KernelTable::Builder generated(origin_);
    while (const std::optional<KernelLine> line = next_line()) {
        if (!line->module.empty()) (is_generated(line->module) ? generated : modules).add(*line);
    }
    file_.close();
    stage_ = Stage::all_read;
    next_reading_ = os::now() + kRereadAfter;
    std::string bytes = modules.finish();
    if (is_news && (!is_running_kernel_ || keys_.modules == key_of_loaded_modules()))
        cache_.store(keys_.modules, bytes);
    modules_ = {std::move(bytes), origin_};
    generated_ = {generated.finish(), origin_};
}

// Its texts last until the next call.
std::optional<KernelLine> KernelSymbols::next_line() {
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
        return KernelLine{.address = *address,
                          .name = name,
                          .module = module.size() > 2 ? module.substr(1, module.size() - 2) : "",
                          .is_code = type.find_first_of("tTwW") == 0,
                          .is_local = type == "t"};
    }
}

}  // namespace sepia::symbols
