// A library function for known_calls.cpp to call.

int in_library(int number) {
    return number + 1;
}
