#include "common/trace/field_labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

namespace sepia::trace {
namespace {

constexpr size_t kSetsOfAllEvents = 16384;
constexpr size_t kFewestSets = 256;
constexpr const char* kUnreadable = "[unreadable]";

}  // namespace

FieldLabels::FieldLabels(std::string event, std::vector<Field> fields, size_t events)
    : event_(std::move(event)),
      fields_(std::move(fields)),
      given_up_(fields_.size()),
      first_limit_(std::max(kSetsOfAllEvents / std::max<size_t>(events, 1), kFewestSets)) {}

// Equal for records whose values read alike, and cheaper to make than their text.
void FieldLabels::make_key(std::span<const std::byte> record, bool is_reduced) {
    key_.clear();
    for (size_t index = 0; index < fields_.size(); ++index) {
        const auto bytes = bytes_of(fields_[index], record);
        if (is_reduced && given_up_[index]) {
            key_ += 'o';
        } else if (!bytes || is_kernel_address(fields_[index], *bytes)) {
            key_ += bytes ? 'k' : 'u';
        } else {
            key_.append(1, '=').append(*bytes).append(1, '\0');
        }
    }
}

void FieldLabels::give_up_widest_field() {
    size_t widest = 0;
    size_t most = 0;
    for (size_t index = 0; index < fields_.size(); ++index) {
        if (given_up_[index]) continue;
        std::unordered_set<std::string_view> values;
        for (const auto& [key, set] : sets_) values.insert(set[index]);
        if (values.size() <= most) continue;
        most = values.size();
        widest = index;
    }
    limit_ += first_limit_ / 4;
    if (most == 0) return;
    given_up_[widest] = true;
    notes_.push_back(
        fmt::format("The field '{}' of {} reached the limit on labels with {} values, so most later samples "
                    "have {} for it. "
                    "Their counts, stacks and other fields are not affected.",
                    fields_[widest].name, event_, most, kOtherValue));
}

const std::vector<std::string>& FieldLabels::values_of(std::span<const std::byte> record) {
    for (const bool is_reduced : {false, true}) {
        make_key(record, is_reduced);
        if (const auto known = sets_.find(key_); known != sets_.end()) return known->second;
    }
    if (sets_.size() >= limit_) {
        give_up_widest_field();
        make_key(record, true);
    }
    const auto [entry, is_new] = sets_.try_emplace(key_);
    for (size_t index = 0; is_new && index < fields_.size(); ++index) {
        const auto bytes = bytes_of(fields_[index], record);
        entry->second.push_back(given_up_[index] ? kOtherValue
                                : bytes          ? text_of(fields_[index], *bytes)
                                                 : kUnreadable);
    }
    return entry->second;
}

}  // namespace sepia::trace
