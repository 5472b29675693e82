// A table of options. Parsing, help, completion and the manual pages all read it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace sepia {

// One of a fixed set that may be typed.
struct Word {
    std::string text;
    std::string meaning;
};
using Words = std::vector<Word>;

Words plain_words(const std::vector<std::string>& texts);
std::vector<std::string> texts_of(const Words& words);

// Of a table whose entries have a name and a purpose.
template <class Entries>
Words words_of(const Entries& entries) {
    Words words;
    for (const auto& entry : entries) words.push_back({entry.name, entry.purpose});
    return words;
}

// The value that an option takes.
struct Placeholder {
    // What completion offers for it.
    enum class Offer : uint8_t { word, word_list, file, directory };

    Placeholder(const char* shown, Offer what = Offer::word, Words known = {})
        : text(shown), offer(what), words(std::move(known)) {}

    static Placeholder file(const char* shown = "FILE") { return {shown, Offer::file}; }
    static Placeholder directory(const char* shown = "DIR") { return {shown, Offer::directory}; }

    std::string text;  // Empty for a flag.
    Offer offer;
    Words words;  // A word_list has commas between them.
};

struct Option {
    using Setter = std::function<void(const std::string&)>;

    std::string name;
    std::string letter;  // Empty where it has no short form.
    Placeholder placeholder;
    std::string help;
    std::vector<Setter> setters;

    bool is_flag() const { return placeholder.text.empty(); }
};

// An option's `names` are "long" or "long,s". Several entries may declare the same option: each then gets its
// value, and the first one's help is shown.
class Options {
public:
    void flag(const std::string& names, const std::string& help, bool& target);

    // `set` is called for each occurrence, in order.
    void value(const std::string& names, Placeholder placeholder, const std::string& help,
               Option::Setter set);

    void text(const std::string& names, Placeholder placeholder, const std::string& help,
              std::string& target);
    void list(const std::string& names, Placeholder placeholder, const std::string& help,
              std::vector<std::string>& target);
    void number(const std::string& names, Placeholder placeholder, const std::string& help, uint64_t& target,
                uint64_t least = 0, uint64_t most = UINT64_MAX);

    // `set` gets the index of the choice, which may be typed in any letter case.
    void choice(const std::string& names, const std::vector<std::string>& choices, const std::string& help,
                std::function<void(size_t)> set);

    // Declares those of another table's options that are `wanted`, which then set what they set there.
    void borrow(const Options& other, const std::function<bool(const std::string& name)>& wanted);

    // Gives a value to whoever declared `name`, if anyone did. A bad one throws Error, with the fix.
    void set(const std::string& name, const std::string& typed) const;

    const std::vector<Option>& all() const { return options_; }

private:
    std::vector<Option> options_;
};

// The index of `typed` among `choices`, in any letter case. Throws Error, naming the nearest.
size_t choose(const std::string& kind, const std::string& typed, const std::vector<std::string>& choices);

}  // namespace sepia
