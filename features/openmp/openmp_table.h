// The table of OpenMP's constructs. docs/result-format.md describes it.
#pragma once

#include "common/result/declaration.h"
#include "common/result/part.h"

namespace sepia::result {

// The first are those of the shim's SepiaOpenMpKind. A reader passes over any that it does not know.
enum class OpenMpKind : uint8_t {
    region,
    nested_region,
    work,
    barrier,
    taskwait,
    critical,
    lock,
    ordered,
    atomic,
    process = 64,  // A stretch of the life of a process that uses OpenMP, without pauses.
};

enum class OpenMpForm : uint8_t {
    sum,         // Of occasions that lie within the stretch.
    alone,       // One, which fills it.
    unfinished,  // A region that was still running at its end.
};

// As SepiaOpenMpTally.
struct OpenMpTime {
    OpenMpKind kind = OpenMpKind::region;
    OpenMpForm form = OpenMpForm::sum;
    ThreadId thread = 0;
    uint32_t site = 0;  // These two are 0, or 1 more than a location's id.
    uint32_t region = 0;
    uint32_t team = 0;
    Nanoseconds start = 0;  // From the run's start.
    Nanoseconds length = 0;
    uint64_t count = 0;
    Nanoseconds time = 0;
    Nanoseconds team_time = 0;
    Nanoseconds gain = 0;

    bool is_region() const { return kind == OpenMpKind::region || kind == OpenMpKind::nested_region; }
    bool is_wait() const { return kind >= OpenMpKind::barrier && kind <= OpenMpKind::atomic; }
};

template <>
struct Schema<OpenMpTime> {
    static constexpr const char* kChunkKind = "openmp";

    static void fields(auto&& visit) {
        visit("kind", &OpenMpTime::kind, Coding::plain);
        visit("form", &OpenMpTime::form, Coding::plain);
        visit("thread", &OpenMpTime::thread, Coding::plain);
        visit("site", &OpenMpTime::site, Coding::plain);
        visit("region", &OpenMpTime::region, Coding::plain);
        visit("team", &OpenMpTime::team, Coding::plain);
        visit("start_ns", &OpenMpTime::start, Coding::delta);
        visit("length_ns", &OpenMpTime::length, Coding::plain);
        visit("count", &OpenMpTime::count, Coding::plain);
        visit("time_ns", &OpenMpTime::time, Coding::plain);
        visit("team_time_ns", &OpenMpTime::team_time, Coding::plain);
        visit("gain_ns", &OpenMpTime::gain, Coding::plain);
    }

    static bool is_sound(const OpenMpTime& row, const Part& part) {
        return row.thread < part.threads.size() && row.site <= part.locations.size() &&
               row.region <= part.locations.size();
    }
};

// The collector's notes about OpenMP begin so, and `report openmp` repeats them.
inline constexpr const char* kOpenMpNote = "OpenMP ";

}  // namespace sepia::result
