// The data that the page's script reads: one JSON object and columns of numbers, gzipped and in base64. No
// name from a profile is ever markup. page/payload.js is its reader.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "analyzer/render/escapes.h"

namespace sepia::analyzer {

class Payload {
public:
    void add_member(std::string_view name, std::string_view json);
    void add_column(std::string_view name, const std::vector<uint64_t>& values);

    // A column of what `value_of` gives for each row.
    template <class Rows, class ValueOf>
    void add_column(std::string_view name, const Rows& rows, ValueOf value_of) {
        std::vector<uint64_t> values;
        values.reserve(rows.size());
        for (const auto& row : rows) values.push_back(value_of(row));
        add_column(name, values);
    }

    std::string encode() const;

private:
    std::string members_;
    std::string column_list_;
    std::string columns_;
};

// Numbers texts in the order of their coming, from 0 for the empty one.
class TextIds {
public:
    uint32_t id_of(const std::string& text);
    const std::vector<std::string>& texts() const { return texts_; }

private:
    std::unordered_map<std::string, uint32_t> ids_ = {{"", 0}};
    std::vector<std::string> texts_ = {""};
};

// An array of the JSON that `json_of` gives for each row.
template <class Rows, class JsonOf>
std::string json_array(const Rows& rows, JsonOf json_of) {
    std::string json = "[";
    for (const auto& row : rows) json.append(json.size() == 1 ? "" : ",").append(json_of(row));
    return json + ']';
}

// As it should be shown, with its quotes.
std::string json_name(std::string_view raw);

// An array of its lines, each likewise.
std::string json_lines(std::string_view raw);

// kNone is -1.
inline std::string json_id(uint32_t id) {
    return std::to_string(static_cast<int32_t>(id));
}

}  // namespace sepia::analyzer
