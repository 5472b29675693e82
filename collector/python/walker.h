// Runs the walker of runtime/python in the collector, on memory that it is handed.
#pragma once

#include <memory>
#include <string>

#include "common/elf/addresses.h"
#include "common/os/clock.h"

namespace sepia::collector::python {

// A process, and one thread of it that stands still.
class Subject {
public:
    virtual ~Subject() = default;
    virtual bool read(void* to, RuntimeAddress address, size_t bytes) = 0;  // All or none.
    virtual bool is_thread(RuntimeAddress pthread) = 0;

    uint64_t image = 0;  // Changes at an exec.
    RuntimeAddress program_headers = 0;
    uint32_t tid = 0;
    Nanoseconds now = 0;
};

// A code object that a frame has named.
struct WantedCode {
    uint64_t id = 0;
    RuntimeAddress address = 0;
    uint64_t seed = 0;  // The id of the walk's first item.
};

// It returns the items of runtime/python/items.h, and keeps what spares later walks work.
class Walker {
public:
    Walker();
    ~Walker();

    std::string frames(Subject& subject);

    // Empty where the address holds something else by now.
    std::string describe(Subject& subject, const WantedCode& code);

    // Searches afresh, and so reads every page that a search needs.
    bool finds_interpreter(Subject& subject);

    struct Host;

private:
    std::unique_ptr<Host> host_;
};

}  // namespace sepia::collector::python
