// Stacks for a thread's short waits that no snapshot met, from those that one did.
//
// Snapshots are not fair to all lengths: a collector that has to wait for a CPU gets one during the longer
// waits. But every wait's length is known, so the time of each class of lengths goes to the witnesses of that
// class alone. Within one, a wait of length d is met with a chance of d/T, where T is the time between two
// looks, so each witness stands for T - d of the others.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "common/result/rows.h"

namespace sepia::collector::waits {

// Time that waits for a stack.
struct Pool {
    Nanoseconds since = 0;
    Nanoseconds time = 0;

    void add(Nanoseconds from, Nanoseconds to) {
        if (time == 0) since = from;
        time += to - from;
    }
};

class ShortWaits {
public:
    // Each is called with a witness, or null for time that none accounts for.
    using Write = std::function<void(const result::Sample* witness, Nanoseconds from, Nanoseconds length)>;

    // `length` is the whole wait's, where that was measured.
    void add_unmet(Nanoseconds from, Nanoseconds to, std::optional<Nanoseconds> length);
    void add_witness(const result::Sample& row, Nanoseconds weight, std::optional<Nanoseconds> length);

    // Writes the time that has witnesses, and all from before `give_up_before`.
    void share_out(Nanoseconds give_up_before, const Write& write);

private:
    using Witnesses = std::vector<result::Sample>;  // Each with the time that it stands for as its period.

    struct Class {
        Pool pool;
        Witnesses witnesses;
        Witnesses earlier;  // The last that it had.
    };

    std::map<unsigned, Class> classes_;
    Class rest_;  // Of unknown lengths, and of classes that never had a witness.
};

}  // namespace sepia::collector::waits
