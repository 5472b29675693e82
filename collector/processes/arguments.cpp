#include "collector/processes/arguments.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "common/os/clock.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::collector {
namespace {

// Linux allows arguments and environment together 6 MiB.
constexpr size_t kLongestCommandLine = 8 << 20;
constexpr uint64_t kPageBytes = 4096;
constexpr size_t kMostAuxiliaryEntries = 64;

// From the lowest address up: argc, argv, 0, envp, 0, the auxiliary vector, and then the strings. See the
// System V ABI for AMD64, section 3.4.1.
class InitialStack {
public:
    explicit InitialStack(const unwind::UserState& state)
        : bytes_(reinterpret_cast<const char*>(state.stack.data()), state.stack.size()),
          start_(state.stack_start),
          word_bytes_(state.is_32_bit ? 4 : 8) {}

    // The index of the word AT_PAGESZ, which Linux has followed by AT_CLKTCK.
    std::optional<size_t> find_auxiliary_vector() const {
        for (size_t index = bytes_.size() / word_bytes_; index-- > 0;) {
            if (word(index) == AT_PAGESZ && word(index + 1) == kPageBytes && word(index + 2) == AT_CLKTCK)
                return index;
        }
        return std::nullopt;
    }

    std::optional<uint32_t> user(size_t vector) const {
        for (size_t entry = 0; entry < kMostAuxiliaryEntries; ++entry) {
            if (word(vector + 2 * entry) == AT_UID) return word(vector + 2 * entry + 1);
        }
        return std::nullopt;
    }

    // Below the vector's entries come only pointers and zeros, down to argc.
    std::optional<std::string_view> arguments(size_t vector) const {
        size_t index = vector;
        while (index >= 2 && word(index - 2) != AT_NULL && word(index - 2) < kMostAuxiliaryEntries)
            index -= 2;
        while (index > 0 && (word(index - 1) == 0 || word(index - 1) >= vector)) --index;
        if (index == 0) return std::nullopt;
        const uint64_t count = word(index - 1);
        if (index + count >= vector || word(index + count) != 0) return std::nullopt;

        // getopt may have reordered them.
        std::vector<uint64_t> offsets(count);
        for (size_t each = 0; each < count; ++each) offsets[each] = word(index + each) - start_;
        std::ranges::sort(offsets);
        if (offsets.front() < vector * word_bytes_) return std::nullopt;
        uint64_t end = offsets.front();
        for (const uint64_t offset : offsets) {
            if (offset != end || bytes_.find('\0', offset) == bytes_.npos) return std::nullopt;
            end = bytes_.find('\0', offset) + 1;
        }
        // A program may have overwritten the NUL that parts the last of them from the environment.
        const uint64_t environment = word(index + count + 1);
        if (environment != 0 && environment - start_ != end) return std::nullopt;
        return bytes_.substr(offsets.front(), end - offsets.front());
    }

private:
    uint64_t word(size_t index) const {
        uint64_t value = 0;
        if (index < bytes_.size() / word_bytes_)
            std::memcpy(&value, bytes_.data() + index * word_bytes_, word_bytes_);
        return value;
    }

    std::string_view bytes_;
    RuntimeAddress start_;
    size_t word_bytes_;
};

// The real user: what another user gives to a setuid program is still theirs.
std::optional<uint32_t> user_who_ran(uint32_t pid) {
    const std::string status = os::read_file(fmt::format("/proc/{}/status", pid)).value_or("");
    for (const std::string_view line : text::lines(status)) {
        if (line.starts_with("Uid:")) return text::parse_integer<uint32_t>(text::words(line).at(1));
    }
    return std::nullopt;
}

}  // namespace

std::string arguments_around_gap(std::string_view head, std::string_view tail) {
    // Half a word would read as another word, unless there is no whole one.
    if (const size_t end = head.rfind('\0'); end != head.npos) head = head.substr(0, end);
    if (const size_t end = tail.find('\0'); end != tail.npos && end + 1 < tail.size())
        tail.remove_prefix(end + 1);
    return fmt::format("{1}{0}...{0}{2}", '\0', head, tail);
}

std::string bounded_arguments(std::string_view words) {
    constexpr size_t kHalf = kMostArgumentBytes / 2;
    if (words.size() <= kMostArgumentBytes) return std::string(words);
    return arguments_around_gap(words.substr(0, kHalf), words.substr(words.size() - kHalf));
}

std::string words_of_command(const std::vector<std::string>& command) {
    std::string words;
    for (const std::string& word : command) words.append(word).push_back('\0');
    return bounded_arguments(words);
}

std::optional<ArgumentsRecord> read_arguments(uint32_t pid, const ArgumentPolicy& policy) {
    ArgumentsRecord record{.from = os::now(), .pid = pid};
    if (!policy.only_of_users.empty()) record.user = user_who_ran(pid);
    if (policy.allows(record.user)) {
        const auto words = os::read_file(fmt::format("/proc/{}/cmdline", pid), kLongestCommandLine);
        if (!words) return std::nullopt;
        record.words = bounded_arguments(*words);
    }
    record.until = os::now();
    return record;
}

std::optional<ArgumentsRecord> arguments_in_stack(const unwind::UserState& state) {
    const InitialStack stack(state);
    const std::optional<size_t> vector = stack.find_auxiliary_vector();
    const auto words = vector ? stack.arguments(*vector) : std::nullopt;
    if (!words) return std::nullopt;
    return ArgumentsRecord{.user = stack.user(*vector), .words = bounded_arguments(*words)};
}

}  // namespace sepia::collector
