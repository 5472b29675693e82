// The functions that kallsyms lists, as one block of bytes that is searched as it lies. So a run that finds
// it in the cache builds nothing.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/cache/cache.h"
#include "common/symbols/function.h"

namespace sepia::symbols {

struct KernelLine {
    uint64_t address = 0;
    std::string_view name;
    std::string_view module;  // Empty in vmlinux.
    bool is_code = false;
    bool is_local = false;
};

class KernelTable {
public:
    // Addresses count from an origin, so that the bytes do not give the kernel's place away.
    struct Row {
        uint64_t offset = 0;
        uint32_t size = 0;
        uint32_t name = 0;      // These two are places among the texts.
        uint32_t module = 0;    // There, its first function's offset follows the name.
        uint32_t next_kin = 0;  // A ring of the rows whose origin's names have one hash.
        uint16_t name_size = 0;
        uint8_t module_size = 0;
        uint8_t is_local = 0;
        uint32_t ends_module = 0;  // So its size is a guess.
    };

    class Builder {
    public:
        explicit Builder(uint64_t origin) : origin_(origin) {}

        // In any order. What is not code only ends the function before it.
        void add(const KernelLine& line);
        std::string finish();

    private:
        void set_sizes();
        void link_kin();

        uint64_t origin_;
        std::vector<Row> rows_;
        std::string texts_;
        std::vector<std::pair<std::string, uint32_t>> modules_;
    };

    struct Match {
        std::string_view module;
        uint64_t module_start = 0;
        uint64_t start = 0;
        bool may_be_past_end = false;
    };

    KernelTable() = default;
    KernelTable(std::string bytes, uint64_t origin);
    KernelTable(cache::Entry entry, uint64_t origin);

    bool empty() const { return rows_.empty(); }
    std::optional<Match> covering(uint64_t address) const;

    // Of a match's start. Its own start is an address too.
    Function function_at(uint64_t start) const;

private:
    void take_apart(std::string_view bytes);
    std::span<const Row> aliases(uint64_t offset) const;

    std::shared_ptr<const void> owner_;
    uint64_t origin_ = 0;
    std::span<const Row> rows_;
    std::string_view texts_;
};

}  // namespace sepia::symbols
