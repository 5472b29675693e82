// The one function of a table's entry, with the options that are its own.
#pragma once

#include <functional>
#include <memory>
#include <type_traits>

#include "common/options/options.h"

namespace sepia {

template <class Signature>
class Configurable;

// Made of a function of `Given`. One with options takes a last parameter more: a struct with a member
// `void declare(Options&)`, which ties each option to a field.
template <class Result, class... Given>
class Configurable<Result(Given...)> {
public:
    using Function = std::function<Result(Given...)>;

    Configurable() = default;

    Configurable(Result (*function)(Given...)) : bind_([function](Options&) { return Function(function); }) {}

    template <class Own>
    Configurable(Result (*function)(Given..., Own&))
        : bind_([function](Options& options) {
              const auto own = std::make_shared<std::remove_const_t<Own>>();
              own->declare(options);
              return Function([function, own](Given... given) { return function(given..., *own); });
          }) {}

    // For a function that holds values. `bind` does what the member of that name promises.
    explicit Configurable(std::function<Function(Options&)> bind) : bind_(std::move(bind)) {}

    explicit operator bool() const { return bool(bind_); }

    // Adds its options to `options`, which may set them for as long as the returned function lives.
    Function bind(Options& options) const { return bind_ ? bind_(options) : Function(); }

private:
    std::function<Function(Options&)> bind_;
};

}  // namespace sepia
