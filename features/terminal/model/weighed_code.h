// A function's listing, with what the chosen samples weigh on it.
#pragma once

#include <memory>

#include "analyzer/code/weights.h"
#include "features/terminal/model/model.h"

namespace sepia::terminal {

struct WeighedCode {
    std::shared_ptr<const Listing> listing;
    ListingWeights weights;
};

class CodeReader {
public:
    // Null until it is there.
    std::shared_ptr<const WeighedCode> get(Model& model, const Figures& figures, FrameId frame);
    const std::string& failure() const {
        return listing_.failure().empty() ? weighed_.failure() : listing_.failure();
    }

private:
    Later<Listing> listing_;
    std::string listed_version_;
    bool was_absent_ = false;  // From the seconds that a live recording showed as it was listed.
    Later<WeighedCode> weighed_;
};

}  // namespace sepia::terminal
