#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "collector/energy/meter.h"
#include "common/os/files.h"
#include "common/os/temporary_directory.h"

namespace sepia::collector::energy {
namespace {

using result::EnergyDomain;

// Two packages whose counters tick in millijoules, and wrap at 100 kJ.
class EnergyMeter : public testing::Test {
protected:
    static constexpr uint64_t kRange = 100'000'000;

    EnergyMeter() { meter_.set_paused(false, now_); }

    Counter counter(size_t package) {
        return {1000, kRange, [this, package] {
                    return is_readable_ ? std::optional(millijoules_[package] % kRange) : std::nullopt;
                }};
    }

    void spend(uint64_t joules_each, Nanoseconds time = 100 * kMillisecond) {
        for (uint64_t& spent : millijoules_) spent += joules_each * 1000;
        now_.time += time;
        meter_.drain(batch_, false, now_);
    }

    double joules() const {
        double sum = 0;
        for (const EnergyRecord& record : batch_.energy) sum += static_cast<double>(record.microjoules) / 1e6;
        return sum;
    }

    uint64_t millijoules_[2] = {kRange - 1500, 7};
    bool is_readable_ = true;
    Moment now_{kSecond, 0};
    Meter meter_{{{.counters = {counter(0), counter(1)}}}, false};
    RecordBatch batch_;
};

TEST_F(EnergyMeter, AddsUpThePackagesThroughAnyNumberOfWraps) {
    std::mt19937 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
    double spent = 0;
    for (int step = 0; step < 1000; ++step) {
        const uint64_t each = random() % 20'000;
        spend(each, 50 * kMillisecond * (1 + random() % 3));
        spent += 2.0 * static_cast<double>(each);
    }
    meter_.drain(batch_, true, now_);
    EXPECT_EQ(joules(), spent);
    for (size_t index = 1; index < batch_.energy.size(); ++index)
        ASSERT_EQ(batch_.energy[index].from, batch_.energy[index - 1].to);
}

TEST_F(EnergyMeter, LeavesOutAPause) {
    spend(1, kMillisecond);
    meter_.set_paused(true, now_);
    spend(50);
    meter_.set_paused(false, now_);
    spend(2);
    EXPECT_EQ(joules(), 6);
}

TEST_F(EnergyMeter, LeavesOutAGapInWhichACounterMayHaveGoneRound) {
    spend(100'001, 101 * kSecond);
    spend(3);
    EXPECT_EQ(joules(), 6);
}

TEST_F(EnergyMeter, DoesNotTakeTheResetOfASuspendForAWrap) {
    millijoules_[0] = millijoules_[1] = 0;
    now_.slept += 2 * kSecond;
    spend(0);
    spend(3);
    EXPECT_EQ(joules(), 6);
}

TEST_F(EnergyMeter, GoesOnAfterAReadingThatFailed) {
    is_readable_ = false;
    spend(10);
    is_readable_ = true;
    spend(10);
    spend(3);
    EXPECT_EQ(joules(), 6);
}

class Powercap : public testing::Test {
protected:
    void add_zone(const std::string& zone, const std::string& name, uint64_t microjoules) {
        std::filesystem::create_directory(directory_ / zone);
        os::write_file(directory_ / (zone + "/name"), name + "\n");
        os::write_file(directory_ / (zone + "/energy_uj"), std::to_string(microjoules) + "\n");
        os::write_file(directory_ / (zone + "/max_energy_range_uj"), "262143328850\n");
    }

    std::vector<uint64_t> counts(EnergyDomain domain) const {
        std::vector<uint64_t> found;
        for (const Counter& counter : powercap_gauge(domain, directory_ / "").value_or(Gauge()).counters)
            found.push_back(counter.read().value_or(0));
        return found;
    }

    os::TemporaryDirectory directory_;
};

TEST_F(Powercap, CountsEachPackageOnceAndADomainOnlyWhereAllHaveIt) {
    add_zone("intel-rapl:0", "package-0", 100);
    add_zone("intel-rapl:0:0", "core", 60);
    add_zone("intel-rapl:0:1", "dram", 10);
    add_zone("intel-rapl:1", "package-1", 200);
    add_zone("intel-rapl:1:0", "dram", 20);
    add_zone("intel-rapl:2", "psys", 999);
    add_zone("intel-rapl-mmio:0", "package-0", 100);
    EXPECT_EQ(counts(EnergyDomain::package), (std::vector<uint64_t>{100, 200}));
    EXPECT_EQ(counts(EnergyDomain::dram), (std::vector<uint64_t>{10, 20}));
    EXPECT_EQ(counts(EnergyDomain::cores), std::vector<uint64_t>());
}

}  // namespace
}  // namespace sepia::collector::energy
