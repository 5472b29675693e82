// The names that a running JIT's perf map or jitdump file gives its code at the time of a sample.
//
// A jitdump record has its time. A perf map's line has none, but was written between two looks at the file,
// and the last one when the file was changed. While a reused address could hold either code, it has neither
// name.
#pragma once

#include <deque>
#include <utility>

#include "collector/records/records.h"
#include "common/finalize/namer.h"
#include "common/symbols/jit_dump.h"
#include "common/symbols/perf_map.h"

namespace sepia::collector {

class JitNames {
public:
    // `notes` gets a warning if a name turns out to have been wrong.
    JitNames(const finalize::CodeSource& source, std::shared_ptr<Notes> notes);

    // True if the caller must forget the names that it has found. Samples come in batches, so this reads the
    // file about once for each.
    bool advance_to(Nanoseconds time) {
        const Nanoseconds last_sample = std::exchange(now_, time);
        return time >= next_event_ && catch_up(last_sample);
    }

    // Null where the file has named nothing yet.
    symbols::SharedJitEntry find(RuntimeAddress address);

    void take_last_look(Nanoseconds time) {
        if (has_named_) advance_to(time);
    }

private:
    struct Change {
        Nanoseconds time = 0;
        symbols::JitEntry entry;
    };

    // When some code took its place, as far as that is known.
    struct Arrival {
        symbols::JitEntry entry;
        Nanoseconds earliest = 0;
        Nanoseconds latest = 0;
    };

    bool catch_up(Nanoseconds last_sample);
    void apply_until(Nanoseconds time);
    std::vector<Arrival> read_dump();
    std::vector<Arrival> read_map();
    void schedule(std::vector<Arrival> arrivals);
    void warn_if_misnamed(const Arrival& arrival, const symbols::JitEntry& former);

    uint32_t pid_;
    std::shared_ptr<Notes> notes_;
    std::optional<symbols::JitDump> dump_;
    std::optional<symbols::PerfMap> map_;  // Only without `dump_`.
    bool is_map_buffered_ = false;
    Nanoseconds map_written_at_ = 0;

    Nanoseconds now_ = 0;
    Nanoseconds looked_at_ = 0;
    Nanoseconds next_event_ = 0;
    std::deque<Change> changes_;             // In order of time.
    symbols::JitCode code_;                  // As at `now_`.
    std::vector<Nanoseconds> last_sampled_;  // At the latest, by the entries' serials.
    std::vector<size_t> found_since_look_;   // Indexes into that.
    bool has_changed_ = false;
    bool has_named_ = false;
    bool has_warned_ = false;
};

}  // namespace sepia::collector
