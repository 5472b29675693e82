// Turns the records of one tracepoint into labels, of which there can only be so many different sets.
#pragma once

#include <unordered_map>
#include <utility>

#include "common/trace/fields.h"

namespace sepia::trace {

// Stands for the values of a field that had too many.
inline constexpr const char* kOtherValue = "[other]";

// Where the sets reach their limit, the field with the most values is given up: in sets not seen before it
// becomes kOtherValue. So a pointer that never repeats does not cost the file descriptor beside it.
class FieldLabels {
public:
    // It is one of `events` that share a result.
    FieldLabels(std::string event, std::vector<Field> fields, size_t events = 1);

    const std::vector<Field>& fields() const { return fields_; }

    // One for each field. They last as long as this object.
    const std::vector<std::string>& values_of(std::span<const std::byte> record);

    // For the summary: the fields that were given up since the last call.
    std::vector<std::string> take_notes() { return std::exchange(notes_, {}); }

private:
    void make_key(std::span<const std::byte> record, bool is_reduced);
    void give_up_widest_field();

    std::string event_;
    std::vector<Field> fields_;
    std::vector<bool> given_up_;
    size_t first_limit_;
    size_t limit_ = first_limit_;
    std::unordered_map<std::string, std::vector<std::string>> sets_;
    std::string key_;
    std::vector<std::string> notes_;
};

}  // namespace sepia::trace
