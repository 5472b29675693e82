#include "collector/backends/waits/wait_kind.h"

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <cstring>

#include "common/result/waits.h"

namespace sepia::collector::waits {
namespace {

constexpr uint32_t kSibling = 77;

struct KnownClues final : WaitClues {
    FileKind file(int descriptor) override { return descriptor == 5 ? FileKind::stored : FileKind::other; }
    FirstWords words(uint64_t) override { return memory; }
    bool is_sibling(uint32_t tid) override { return tid == kSibling; }
    int64_t restarted_call() override { return SYS_poll; }
    bool is_stopped() override { return false; }

    FirstWords memory{};
};

WaitKind kind_with(const BlockedCall& call, FirstWords memory) {
    KnownClues clues;
    clues.memory = memory;
    return kind_of_wait(call, false, clues);
}

TEST(WaitKind, OnlyAMutexNamesItsHolder) {
    EXPECT_EQ(kind_with({SYS_futex, {0x1000, FUTEX_WAIT_PRIVATE, 2}}, {2, 0, kSibling, 1}).owner, kSibling);
    EXPECT_EQ(kind_with({SYS_futex, {0x1000, FUTEX_LOCK_PI_PRIVATE}}, {FUTEX_WAITERS | kSibling}).owner,
              kSibling);
    EXPECT_EQ(kind_with({SYS_futex, {0x1000, FUTEX_WAIT_PRIVATE, 2}}, {2, 0, kSibling + 1, 1}).owner, 0);
    EXPECT_EQ(kind_with({SYS_futex, {0x1000, FUTEX_WAIT_BITSET_PRIVATE, 2}}, {2, 0, kSibling, 1}).owner, 0);
}

TEST(WaitKind, APollHasAFileOnlyWhereItWatchesOne) {
    EXPECT_TRUE(kind_with({SYS_poll, {0x1000, 1}}, {5, 1}).has_file);
    EXPECT_FALSE(kind_with({SYS_poll, {0x1000, 2}}, {5, 1, 6, 1}).has_file);
    EXPECT_FALSE(kind_with({SYS_epoll_wait, {5}}, {}).has_file);
    EXPECT_STREQ(kind_with({SYS_read, {5}}, {}).name, result::waits::kFile);
    EXPECT_EQ(kind_with({SYS_restart_syscall, {0x1000, 1}}, {5, 1}).call, SYS_poll);
}

TEST(OpenFiles, ASocketIsNamedByItsPeerOrElseByItself) {
    const auto end_of = [](const auto& address) {
        sockaddr_storage end{};
        std::memcpy(&end, &address, sizeof address);
        return end;
    };
    const auto of_ipv6 = [&](const char* host) {
        sockaddr_in6 address{AF_INET6, htons(80)};
        ::inet_pton(AF_INET6, host, &address.sin6_addr);
        return end_of(address);
    };
    EXPECT_EQ(name_of_socket({of_ipv6("::1"), of_ipv6("::2")}, 9), "[::1]:80");
    EXPECT_EQ(name_of_socket({of_ipv6("::ffff:10.0.0.7")}, 9), "10.0.0.7:80");
    EXPECT_EQ(name_of_socket({end_of(sockaddr_un{AF_UNIX, "\0bus"})}, 9), "@bus");
    EXPECT_EQ(name_of_socket({end_of(sockaddr_un{AF_UNIX}), end_of(sockaddr_un{AF_UNIX, "/run/db"})}, 9),
              "/run/db (own end)");
    EXPECT_EQ(name_of_socket({}, 9), "socket:[9]");
}

}  // namespace
}  // namespace sepia::collector::waits
