// Reads many small parts in turn, in a fraction of the time that read_part takes for each.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/result/part.h"

namespace sepia::result {

// Most of read_part's time for a small file goes to parsing its schema and compiling the statements. This
// keeps both for as long as the files have the same schema. For one thread at a time.
class SmallPartReader {
public:
    SmallPartReader();
    ~SmallPartReader();

    // What read_part would give. Nothing for a file that is large, being written, or at all unusual: leave
    // that to read_part, which also says what is wrong with it.
    std::optional<Part> read(const std::string& path);

private:
    struct Session;
    std::unique_ptr<Session> session_;
};

}  // namespace sepia::result
