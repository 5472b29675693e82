// Names the global variable at a data address, from the symbol tables of the files that a process runs.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "collector/tracking/address_space.h"

namespace sepia::collector {

// Belongs to the resolving thread. A file is read when an address near its code is first looked up.
class GlobalVariables {
public:
    explicit GlobalVariables(std::vector<std::string> search_directories)
        : search_directories_(std::move(search_directories)) {}

    // Null for the heap, stacks and what has no symbol.
    const std::string* find(const AddressSpace& code, RuntimeAddress address);

private:
    struct Variable {
        uint64_t start = 0;
        uint64_t size = 0;
        std::string name;
        bool demangled = false;
    };
    struct File {
        std::vector<GElf_Phdr> code_segments;
        std::vector<Variable> variables;  // By their start.
    };

    const std::string* find_beside(const Mapping& mapping, RuntimeAddress address);
    File read(const elf::SharedImage& image) const;

    std::vector<std::string> search_directories_;
    std::map<std::weak_ptr<const elf::Image>, File, std::owner_less<>> files_;
};

}  // namespace sepia::collector
