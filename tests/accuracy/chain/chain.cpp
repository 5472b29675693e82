// Spends its time in outer > middle > inner. Usage: chain CPU_SECONDS
#include <cstdlib>
#include <ctime>

namespace chain {

[[gnu::noipa]] unsigned long inner(unsigned long state) {
    for (int step = 0; step < 1000000; ++step) state = state * 31 + (state >> 7);
    return state;
}

[[gnu::noipa]] unsigned long middle(unsigned long state) {
    return inner(state) + 1;
}

[[gnu::noipa]] unsigned long outer(unsigned long state) {
    return middle(state) + 1;
}

}  // namespace chain

int main(int count, char** words) {
    const double seconds = count > 1 ? std::strtod(words[1], nullptr) : 1;
    for (unsigned long state = 1; static_cast<double>(std::clock()) < seconds * CLOCKS_PER_SEC;)
        state = chain::outer(state);
}
