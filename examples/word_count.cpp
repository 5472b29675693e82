// What scripts/demo profiles: counts the words of a made-up text, and finds those that are nearly alike.
#include <algorithm>
#include <cstdio>
#include <map>
#include <numeric>
#include <random>
#include <sstream>
#include <string>
#include <vector>

using Counts = std::map<std::string, int>;

[[gnu::noinline]] std::string make_text(int words) {
    std::mt19937 random(1);
    std::geometric_distribution<int> letter(0.35);
    std::string text;
    for (int word = 0; word < words; ++word) {
        for (auto left = 3 + random() % 4; left > 0; --left)
            text += static_cast<char>('a' + letter(random) % 26);
        text += ' ';
    }
    return text;
}

[[gnu::noinline]] Counts count_words(const std::string& text) {
    Counts counts;
    std::istringstream words(text);
    for (std::string word; words >> word;) ++counts[word];
    return counts;
}

[[gnu::noinline]] size_t edit_distance(const std::string& from, const std::string& to) {
    std::vector<size_t> above(to.size() + 1);
    std::iota(above.begin(), above.end(), 0);
    for (const char letter : from) {
        std::vector<size_t> row{above[0] +
                                1};  // Grown anew for each letter: the profile shows what that costs.
        for (size_t at = 0; at < to.size(); ++at) {
            row.push_back(std::min({above[at] + (letter != to[at]), above[at + 1] + 1, row[at] + 1}));
        }
        above = row;
    }
    return above.back();
}

[[gnu::noinline]] long count_near_pairs(const Counts& counts, int least) {
    std::vector<std::string> common;
    for (const auto& [word, count] : counts) {
        if (count >= least) common.push_back(word);
    }
    long pairs = 0;
    for (size_t first = 0; first < common.size(); ++first) {
        for (size_t second = 0; second < first; ++second)
            pairs += edit_distance(common[first], common[second]) == 1;
    }
    return pairs;
}

int main() {
    const Counts counts = count_words(make_text(2'000'000));
    std::printf("%zu different words, %ld near pairs\n", counts.size(), count_near_pairs(counts, 120));
}
