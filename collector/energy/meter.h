// Reads the energy counters often enough to follow their wraps, and leaves out what it cannot vouch for.
#pragma once

#include <vector>

#include "collector/energy/counters.h"
#include "collector/records/records.h"

namespace sepia::collector::energy {

struct Moment {
    Nanoseconds time = 0;
    Nanoseconds slept = 0;  // How long the machine has been suspended since it booted.

    static Moment now();
};

// Belongs to the draining thread. It starts paused.
class Meter {
public:
    // It reads ten times a second, or once where the collection `is_long`.
    Meter(std::vector<Gauge> gauges, bool is_long);

    void set_paused(bool paused, Moment now = Moment::now());

    // Reads the gauges that are due, or all at the end of a part, and hands over what is new.
    void drain(RecordBatch& batch, bool ends_part, Moment now = Moment::now());

private:
    struct Track {
        Gauge gauge;
        Nanoseconds interval = 0;
        Moment read_at;
        std::vector<uint64_t> counts;  // Then. Empty where there is nothing to go on from.
    };
    void read(Track& track, Moment now);

    std::vector<Track> tracks_;
    std::vector<EnergyRecord> records_;
    bool paused_ = true;
};

}  // namespace sepia::collector::energy
