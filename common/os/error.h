// The one exception type: a failure to go on, caught in main.
#pragma once

#include <stdexcept>
#include <string>

namespace sepia {

inline constexpr int kExitFailure = 125;

// The message says what failed, why, and what to do.
class Error : public std::runtime_error {
public:
    explicit Error(const std::string& message, int exit_status = kExitFailure)
        : std::runtime_error(message), exit_status_(exit_status) {}

    int exit_status() const { return exit_status_; }

private:
    int exit_status_;
};

// strerror, safe on any thread.
std::string errno_text(int number);

// Throws "WHAT: <the text of errno>".
[[noreturn]] void throw_errno(const std::string& what);

}  // namespace sepia
