// Lets a test look at the message with which an action fails.
#pragma once

#include <string>

#include "common/os/error.h"

namespace sepia::test {

// The message of the Error that `action` throws, or "no error".
template <class Action>
std::string error_of(Action action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return "no error";
}

}  // namespace sepia::test
