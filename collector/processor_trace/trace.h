// An Intel PT trace as it was recorded, live or by perf, with all that its decoding needs but for the code.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collector/plan/plan.h"
#include "collector/processor_trace/trace_clock.h"
#include "common/pmu/cpu.h"

namespace sepia::collector::pt {

inline constexpr const char* kPmu = "intel_pt";
inline constexpr uint64_t kDefaultLimit = 32 << 20;

// Decoding gives samples of these two, whose periods are exact counts.
inline constexpr const char* kInstructions = "traced-instructions";
inline constexpr const char* kCalls = "traced-calls";
void add_trace_events(std::vector<PlannedEvent>& events);

// Bits of the event's config, which are those of IA32_RTIT_CTL.
inline constexpr uint64_t kCyclePackets = 1 << 1;
inline constexpr uint64_t kMiniTimePackets = 1 << 9;
inline constexpr uint64_t kTimePackets = 1 << 10;
inline constexpr uint64_t kPlainReturns = 1 << 11;
inline constexpr unsigned kMiniTimePeriodShift = 14;

// A moment at which a thread was on the stream's CPU. Each thread's last one before a switch is among them.
struct Turn {
    Nanoseconds time = 0;
    uint32_t pid = 0;
    uint32_t tid = 0;
};

// What one AUX buffer received: of a CPU, or else of a thread.
struct Stream {
    struct Piece {
        uint64_t offset = 0;
        std::string packets;
    };

    std::vector<Piece> pieces;     // Something is missing between any two.
    std::vector<uint64_t> losses;  // Offsets at which the kernel stopped tracing for a while.
    std::vector<Turn> turns;
    bool was_cut = false;  // Its end fell to the trace's limit.

    // Takes the body of a PERF_RECORD_AUX. True where the kernel has turned the event off.
    bool add_announcement(std::string_view body, Turn turn);
};

struct Trace {
    pmu::CpuModel cpu;
    uint64_t config = 0;
    // Ticks of the TSC for those of the crystal clock, and the ratio of the nominal frequency to the bus's.
    uint32_t tsc_ticks = 0;
    uint32_t crystal_ticks = 0;
    uint8_t nominal_ratio = 0;
    TraceClock clock;
    bool is_filtered = false;  // By the CPU, to the code of --region.

    bool is_by_cpu = true;
    std::map<uint32_t, Stream> streams;  // By CPU, or by thread.

    uint64_t limit = kDefaultLimit;
    uint64_t bytes = 0;
    bool was_cut = false;  // At the limit.

    void add(uint32_t stream, uint64_t offset, std::string_view packets);
    Nanoseconds last_turn() const;
};

}  // namespace sepia::collector::pt
