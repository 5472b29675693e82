#include "analyzer/query/clock_range.h"

#include <gtest/gtest.h>

#include "common/os/error.h"
#include "common/result/intervals.h"

namespace sepia::analyzer {
namespace {

constexpr Nanoseconds kNoon = 1'000'036'800 * kSecond;  // date -u -d '2001-09-09 12:00' +%s

TEST(ClockTime, ReadsAsPeopleWriteIt) {
    for (const char* typed :
         {"2001-09-09 11:50Z", "2001-09-09T11:50:00z", " 11:50Z", "@1000036200", "10m", "-600s", "10M ago"}) {
        EXPECT_EQ(parse_clock_time(typed, kNoon), kNoon - 600 * kSecond) << typed;
    }
}

TEST(ClockTime, RefusesWhatIsAmbiguousOrWrong) {
    for (const char* typed : {"", "10", "01/02/2024", "25:00", "12:00:75", "2001-09-09 noon"}) {
        EXPECT_THROW(parse_clock_time(typed, kNoon), Error) << typed;
    }
}

TEST(Interval, IsNamedByItsStartAndNothingElsePassesForOne) {
    EXPECT_EQ(result::interval_name(kNoon + 7 * kMillisecond), "result-20010909T120000.007Z.db");
    EXPECT_EQ(result::interval_start("a/result-20010909T120000.007Z.db"), kNoon + 7 * kMillisecond);
    EXPECT_FALSE(result::interval_start("result-20010909T120000.007Z.db.saved"));
    EXPECT_FALSE(result::interval_start("result.db"));
}

}  // namespace
}  // namespace sepia::analyzer
