// A question put to a result: which samples count, what each weighs, and what tells rows apart.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sepia::analyzer {

enum class Key : uint8_t {
    // Of code: these tell a stack's frames apart.
    function,
    module,
    source_file,
    source_line,
    // Of a sample: these split the profile into groups.
    thread,
    thread_name,
    process,
    cpu,
    cgroup,
    rank,
    task,   // As a group the innermost one; for a filter, any that is open.
    label,  // Any other label of a sample, such as a wait's kind or a tracepoint's field.
    // For filters alone: any function on the stack.
    stack,
};

constexpr bool is_code_key(Key key) {
    return key <= Key::source_line;
}

// Stands for the task of a sample that is in none, in groups and filters alike.
inline constexpr const char* kNoTask = "[no task]";

// Likewise for a sample without a label of the name asked for.
inline constexpr const char* kNoValue = "[none]";

struct Filter {
    Key key = Key::function;
    std::string pattern;  // A glob, or the very name.
    bool negated = false;
    std::string label;  // Its name, for Key::label.
};

// Microseconds from the run's start; `to` is outside.
struct TimeRange {
    uint64_t from = 0;
    uint64_t to = UINT64_MAX;

    bool is_everything() const { return from == 0 && to == UINT64_MAX; }
};

enum class Weight : uint8_t {
    cpu,  // Nanoseconds where the event measures CPU time, and events otherwise.
    samples,
    wait,  // Nanoseconds blocked.
    wall,  // Nanoseconds running, runnable and blocked.
    // Bytes. On a result of the heap, `cpu` stands for `peak` unless the user gave it.
    allocated,
    peak,
    live,
};

enum class Callers : uint8_t {
    all,
    merged,  // Calls of a function to itself make one frame.
    none,    // Only the frame where the sample was taken, which is quicker.
};

struct Query {
    std::string event;         // NAME or CORE_TYPE/NAME; empty for the first.
    bool every_event = false;  // Instead, a series for each event on each core type.
    Weight weight = Weight::cpu;
    std::vector<Key> keys;            // With no key of code, stacks have no frames.
    std::vector<std::string> labels;  // The names behind Key::label, which is in `keys` once for them all.
    std::vector<Filter> filters;
    TimeRange time;
    bool inlined = true;  // Inlined functions are frames of their own.
    Callers callers = Callers::all;
    bool is_weight_given = false;  // By the user, even if it is the default.
    bool with_frees = false;       // Whether `every_event` includes what the heap gave back.

    bool has(Key key) const;
    bool has_code_key() const;
    bool has_sample_key() const;
    bool weighs_waits() const { return weight == Weight::wait || weight == Weight::wall; }
    bool weighs_bytes() const { return weight >= Weight::allocated; }
};

std::string key_name(Key key);

// As --weight takes them, in the order of Weight.
std::vector<std::string> weight_names();

// Whether the user's name for a label is this one, in any letter case and with - for _.
bool names_label(std::string_view typed, std::string_view key);

// The keys that every result has.
std::vector<std::string> fixed_key_names();

std::string filter_text(const Filter& filter);

// These read what the user typed, and throw Error with the fix.
void add_keys(std::string_view typed, Query& query);  // KEY,KEY...
Filter parse_filter(std::string_view typed);          // KEY=VALUE or KEY!=VALUE
TimeRange parse_time_range(std::string_view typed);   // FROM:TO in seconds; either may be left out.

}  // namespace sepia::analyzer
