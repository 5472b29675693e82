// What features drew, for the page's timeline. page/drawing.js is its reader.
#pragma once

#include "analyzer/html/lanes.h"
#include "analyzer/reports/drawing.h"

namespace sepia::analyzer {

class PageDrawing {
public:
    // After the last part. The owner of each row that has anything on it gets a lane.
    PageDrawing(const Drawing& drawing, Lanes& lanes);

    // `numbers` is what Lanes::assign gave. The names join the `labels`, which the page searches.
    void write(const std::vector<uint32_t>& numbers, TextIds& labels, Payload& payload) const;

    // In microseconds; 0 for nothing.
    uint64_t end() const;

private:
    struct UsedRow {
        RowId id{};
        uint32_t number = 0;  // Of Lanes.
        uint64_t spans = 0;
    };

    const Drawing& drawing_;
    std::vector<UsedRow> rows_;
    std::vector<uint32_t> places_;  // In rows_, by RowId.
};

}  // namespace sepia::analyzer
