#include "arch/system_calls.h"

#include <gtest/gtest.h>
#include <sys/syscall.h>

namespace sepia::arch {
namespace {

TEST(SystemCalls, OfEitherWidthAreKnownByOneThatEveryArchitectureHas) {
    constexpr int64_t kPollOf32Bits = 168;
    EXPECT_EQ(call_that_waits_alike(SYS_poll, false), SYS_ppoll);
    EXPECT_EQ(call_that_waits_alike(kPollOf32Bits, true), SYS_ppoll);
    EXPECT_EQ(call_that_waits_alike(SYS_futex, false), SYS_futex);
    EXPECT_EQ(call_that_waits_alike(SYS_futex, true), kUnknownCall);  // That is getegid32.
    EXPECT_EQ(call_that_waits_alike(-1, true), -1);
}

}  // namespace
}  // namespace sepia::arch
