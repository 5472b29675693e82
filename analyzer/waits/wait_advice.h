// What stands out in how a program's threads ran and waited, and what to try.
#pragma once

#include "analyzer/waits/wait_places.h"

namespace sepia::analyzer {

struct WaitFinding {
    std::string
        topic;  // "deadlock", "oversubscription", "serial phase", "OpenMP imbalance", "lock contention"
    std::string figures;
    std::string remedy;
    Nanoseconds time = 0;          // At stake, added over threads.
    std::optional<Query> samples;  // Those whose line it is about.
};

// `locks` is waits_by_lock's answer. The gravest first.
std::vector<WaitFinding> advise_on_waits(const Parts& parts, const ThreadLives& lives,
                                         std::span<const WaitPlace> locks);

// Whether its last wait lasted until its life, or the collection, ended.
bool ended_blocked(const ThreadLife& life);

}  // namespace sepia::analyzer
