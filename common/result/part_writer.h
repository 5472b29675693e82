// Writes a part: bit by bit while collecting, whole, or its symbols anew.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "common/result/part.h"

namespace sepia::result {

enum class Readers : uint8_t { anyone, owner };  // The umask applies too.

// Belongs to one thread at a time. A failed write throws Error and leaves the file as of the last commit.
class PartWriter {
public:
    // Never overwrites. The file is a valid, empty part from here on.
    PartWriter(const std::string& path, const Run& run, Readers readers = Readers::anyone);
    PartWriter(const PartWriter&) = delete;
    PartWriter& operator=(const PartWriter&) = delete;
    ~PartWriter();

    void put(const Run& run);

    // Adds or replaces a Note, Event, Count, Process, Thread, ThreadTime, Module, File, Function or Label.
    // Ids leave no gaps; kNoFile and kNoLabel are there from the start.
    template <class Row>
    void put(uint32_t id, const Row& row);

    // Ids follow the order of appending; the stack roots are there from the start.
    void append(std::span<const Location> locations);
    void append(std::span<const StackNode> stacks);
    void append(std::span<const Span> spans);
    void append(std::span<const Sample> samples);

    // Makes all so far survive a kill. While a reader holds the file, that is left to the next commit.
    void commit();

    // The last commit: waits for readers, and packs the small chunks.
    void finish();

private:
    struct Tables;
    std::unique_ptr<Tables> tables_;
};

// Never overwrites.
void write_part(const std::string& path, const Part& part);

// In one transaction, replaces the run, modules, files, functions, source frames, locations and totals in
// the file at `part.path`.
void rewrite_symbols(const Part& part, std::span<const FunctionTotal> functions,
                     std::span<const ThreadTotal> threads);

// The collector's CPU time is known only after finalizing.
void rewrite_collector_time(const std::string& path, Nanoseconds time);

}  // namespace sepia::result
