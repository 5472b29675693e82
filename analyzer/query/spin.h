// Tells work from spinning, and from the overhead of OpenMP and MPI. docs/openmp.md has the rules.
#pragma once

#include <span>
#include <vector>

#include "common/result/part.h"

namespace sepia::analyzer {

// The label, and its values in the order of TimeUse.
inline constexpr const char* kTimeUseKey = "cpu-time";
inline constexpr const char* kTimeUseNames[] = {"effective", "spin", "overhead"};

enum class TimeUse : uint8_t { effective, spin, overhead };

// The weight that is not effective.
struct LostTime {
    uint64_t spin = 0;
    uint64_t overhead = 0;

    void add(TimeUse use, uint64_t weight) {
        if (use != TimeUse::effective) (use == TimeUse::spin ? spin : overhead) += weight;
    }
    LostTime& operator+=(const LostTime& more) {
        spin += more.spin;
        overhead += more.overhead;
        return *this;
    }
};

// Whether its instructions were examined for spin loops. Without that, reports give no figure unasked.
bool knows_spin(const result::Part& part);

// Also for Sepia's own library that follows it.
bool is_openmp_runtime(const result::Module& module);

class SpinCode {
public:
    explicit SpinCode(const result::Part& part);

    bool is_all_effective() const { return by_stack_.empty(); }

    // Of a sample of running code.
    TimeUse use_of(const result::Sample& sample) const;

    // These two are the implementation's.
    enum class Role : uint8_t;
    struct State {
        TimeUse use = TimeUse::effective;
        enum : uint8_t { program, shim, openmp, mpi } owner = program;
        bool is_in_libc = false;
    };

private:
    const result::Part& part_;
    std::vector<Role> by_location_;
    std::vector<State> by_stack_;
};

// A copy of a part in which each sample of running code has the label, for a query that asks for it.
class TimeUseLabels {
public:
    explicit TimeUseLabels(const result::Part& stored);

    const result::Part& part() const { return part_; }

    // They last until the next call.
    std::span<const result::Sample> label(std::span<const result::Sample> samples);

private:
    SpinCode code_;
    result::Part part_;
    size_t stored_labels_ = 0;
    std::vector<result::Sample> labelled_;
};

}  // namespace sepia::analyzer
