// Names kernel addresses from /proc/kallsyms, which is slow to read: only as far as is needed.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <unordered_map>

#include "common/os/clock.h"
#include "common/os/descriptor.h"
#include "common/symbols/symbol_table.h"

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
    explicit KernelSymbols(std::string path = "/proc/kallsyms") : path_(std::move(path)) {}

    std::optional<KernelPlace> find(uint64_t address) override;
    const std::string& problem() const override { return problem_; }

private:
    struct Module {
        std::optional<uint64_t> base;  // Stays as first seen, so that offsets keep their meaning.
        SymbolTable table;
    };
    struct Line {
        Symbol symbol;
        std::string_view module;
        bool is_code = false;
    };
    enum class Stage { unread, kernel_read, all_read };

    std::optional<KernelPlace> look_up(uint64_t address);
    void read_kernel();
    void read_modules();
    std::optional<Line> next_line();
    std::string_view keep(std::string_view text);
    void add_modules(std::vector<Line> lines);

    std::string path_;
    std::string problem_;
    Stage stage_ = Stage::unread;
    Nanoseconds next_reading_ = 0;
    os::Descriptor file_;
    std::string buffer_;
    size_t position_ = 0;
    std::deque<std::string> texts_;
    std::map<std::string, Module, std::less<>> modules_;
    std::unordered_map<uint64_t, Function> functions_;  // By runtime start.
};

}  // namespace sepia::symbols
