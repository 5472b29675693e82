// Names kernel addresses from /proc/kallsyms, which is slow to read: only as far as is needed, and once
// for each kernel.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "common/os/clock.h"
#include "common/os/descriptor.h"
#include "common/symbols/kernel_table.h"

namespace sepia::symbols {

inline constexpr const char* kKernelName = "vmlinux";

struct KernelPlace {
    std::string_view module;
    uint64_t offset = 0;  // From the module's first symbol, as is the function's start.
    // Lasts as long as the KernelNames. Null where only the module is known.
    const Function* function = nullptr;
};

// Of the running kernel, or of a recording's.
class KernelNames {
public:
    virtual ~KernelNames() = default;

    virtual std::optional<KernelPlace> find(uint64_t address) = 0;

    // Why find() gives no functions, or empty.
    virtual const std::string& problem() const = 0;
};

class KernelSymbols final : public KernelNames {
public:
    // What the lists of a file depend on. Where a key is empty, that list is not cached.
    struct Keys {
        std::string vmlinux;
        std::string modules;
    };

    // Of the running kernel, with the user's cache.
    KernelSymbols();
    explicit KernelSymbols(std::string path) : KernelSymbols(std::move(path), {}, {}) {}
    KernelSymbols(std::string path, cache::Cache cache, Keys keys);

    std::optional<KernelPlace> find(uint64_t address) override;
    const std::string& problem() const override { return problem_; }

private:
    enum class Stage : uint8_t { unread, kernel_read, modules_recalled, all_read };

    std::optional<KernelPlace> look_up(uint64_t address);
    void read_kernel();
    void recall_modules();
    void read_modules();
    std::optional<KernelLine> next_line();

    std::string path_;
    cache::Cache cache_;
    Keys keys_;
    bool is_running_kernel_ = false;
    std::string problem_;
    Stage stage_ = Stage::unread;
    Nanoseconds next_reading_ = 0;
    os::Descriptor file_;
    std::string buffer_;
    size_t position_ = 0;
    uint64_t origin_ = 0;  // The address of the first function.
    KernelTable kernel_;
    KernelTable modules_;
    KernelTable generated_;  // BPF programs and trampolines, which come and go with no word in /proc/modules.
    std::map<std::string, uint64_t, std::less<>>
        bases_;                                         // As first seen, so that offsets keep their meaning.
    std::unordered_map<uint64_t, Function> functions_;  // By runtime start.
};

}  // namespace sepia::symbols
