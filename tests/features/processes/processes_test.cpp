#include "features/processes/processes.h"

#include <elf.h>
#include <gtest/gtest.h>

#include <cstring>

#include "collector/processes/arguments.h"
#include "collector/processes/starvation_meter.h"
#include "features/processes/process_list.h"
#include "tests/features/collected.h"

namespace sepia::features {
namespace {

using collector::ExecRecord;
using collector::ExitRecord;
using collector::ForkRecord;
using collector::words_of_command;

constexpr uint32_t kRoot = test::Collected::kPid;
constexpr uint32_t kChild = kRoot + 1;
constexpr RuntimeAddress kStackBottom = 0x7ffd00000000;

// The top of a stack as exec leaves it.
std::string initial_stack(const std::vector<std::string>& arguments) {
    const size_t count = arguments.size();
    std::vector<uint64_t> words{6, 0x401000, count};
    RuntimeAddress next = kStackBottom + 8 * (count + 16);
    std::string strings;
    for (const std::string& argument : arguments) {
        words.push_back(next + strings.size());
        strings.append(argument).push_back('\0');
    }
    words.insert(words.end(), {0, next + strings.size(), 0, AT_HWCAP, 0x178bfbff, AT_PAGESZ, 4096, AT_CLKTCK,
                               100, AT_UID, 1000, AT_NULL, 0});
    return std::string(reinterpret_cast<const char*>(words.data()), 8 * words.size()) + strings +
           std::string("TOKEN=secret\0", 13);
}

std::optional<collector::ArgumentsRecord> arguments_of(const std::string& stack) {
    return collector::arguments_in_stack(
        {.stack_start = kStackBottom, .stack = std::as_bytes(std::span(stack))});
}

// Times are in microseconds.
class Family {
public:
    Family() { task(1, kRoot, ExecRecord{"make"}); }

    void task(uint64_t time, uint32_t pid, auto change) {
        collected_.batch.tasks.push_back({time * kMicrosecond, pid, pid, std::move(change)});
    }

    void spawn(uint64_t time, const char* name) {
        task(time, kChild, ForkRecord{kRoot, kRoot});
        task(time + 1, kChild, ExecRecord{name});
    }

    void read(uint64_t from, uint64_t until, uint32_t pid, const std::vector<std::string>& command) {
        batch().processes.arguments.push_back(
            {from * kMicrosecond, until * kMicrosecond, pid, 0, words_of_command(command)});
    }

    collector::SampleRecord& sample(uint64_t time, uint32_t pid) {
        return batch().samples.emplace_back(
            collector::SampleRecord{.time = time * kMicrosecond, .period = 1000, .pid = pid, .tid = pid});
    }

    collector::RecordBatch& batch() { return collected_.batch; }

    void end_part(uint64_t time) {
        parts_.push_back(collected_.end_part(time));
        parts_.back().run.start_realtime = std::exchange(part_start_, time) * kMicrosecond;
    }

    // "COMMAND START-END SAMPLES" of each, with a > for each level of the tree.
    std::vector<std::string> listed(bool hides_arguments = false) const {
        analyzer::Parts parts("result", parts_);
        if (hides_arguments) parts.hide_arguments();
        const std::vector<ListedProcess> all = list_processes(parts, {}).processes;
        std::vector<std::string> lines;
        for (const ListedProcess& process : all) {
            std::string& line = lines.emplace_back(process.parent == analyzer::kNone ? "" : ">");
            for (const ListedProgram& program : process.programs)
                line += program.command + " #" + std::to_string(program.amount.samples) + " ";
            if (process.life)
                line += std::to_string(process.life->from) + "-" + std::to_string(process.life->to);
        }
        return lines;
    }

private:
    test::Collected collected_{{processes().ledger}};
    std::vector<result::Part> parts_;
    uint64_t part_start_ = 0;
};

using Lines = std::vector<std::string>;

TEST(Processes, HaveTheirOwnTimesSamplesAndArguments) {
    Family family;
    family.read(2, 3, kRoot, {"make", "-j2"});
    family.spawn(10, "sh");
    family.read(12, 13, kChild, {"sh", "-c", "cc a.c"});
    family.sample(14, kChild);
    family.task(20, kChild, ExecRecord{"cc"});
    family.read(21, 22, kChild, {"cc", "a.c"});
    family.sample(23, kChild);
    family.sample(24, kChild);
    family.task(30, kChild, ExitRecord{});
    family.sample(31, kRoot);
    family.task(40, kChild + 1, ForkRecord{kRoot, kRoot});
    family.end_part(100);
    EXPECT_EQ(family.listed(),
              (Lines{"make -j2 #1 1-100", ">sh -c 'cc a.c' #1 cc a.c #2 10-30", ">make -j2 #0 40-100"}));
    EXPECT_EQ(family.listed(true), (Lines{"make #1 1-100", ">sh #1 cc #2 10-30", ">make #0 40-100"}));
}

TEST(Processes, ThatShareAnIdNeverShareArguments) {
    Family family;
    family.spawn(10, "first");
    family.sample(12, kChild);
    family.task(20, kChild, ExitRecord{});
    family.spawn(30, "second");
    family.read(19, 32, kChild, {"either"});
    family.sample(33, kChild);
    family.task(40, kChild, ExitRecord{});
    family.read(41, 42, kChild, {"a", "stranger"});
    family.end_part(100);
    EXPECT_EQ(family.listed(), (Lines{"make #0 1-100", ">first #1 10-20", ">second #1 30-40"}));
}

TEST(Processes, TakeNoArgumentsThatWereReadAcrossAnExecOrALoss) {
    Family family;
    family.spawn(10, "env");
    family.task(20, kChild, ExecRecord{"app"});
    family.read(19, 21, kChild, {"either"});
    family.read(99, 101, kRoot, {"later"});
    family.end_part(100);
    family.batch().losses.task_records = 1;
    family.end_part(200);
    EXPECT_EQ(family.listed(), (Lines{"make #0 1-200", ">env #0 app #0 10-200"}));
}

TEST(Processes, ThatEndedUnreadHaveTheArgumentsOnTheirStack) {
    Family family;
    family.spawn(10, "cc1");
    const std::string stack = initial_stack({"cc1", "slow.c"});
    collector::SampleStacks* stacks = family.sample(12, kChild).stacks = family.batch().new_stacks();
    stacks->user = {.stack_start = kStackBottom, .stack = std::as_bytes(std::span(stack))};
    family.task(20, kChild, ExitRecord{});
    family.end_part(100);
    EXPECT_EQ(family.listed().back(), ">cc1 slow.c #1 10-20");
}

TEST(Processes, AreOneAcrossParts) {
    Family family;
    family.read(2, 3, kRoot, {"make", "all"});
    family.sample(50, kRoot);
    family.end_part(100);
    family.sample(150, kRoot);
    family.task(160, kRoot, ExitRecord{});
    family.end_part(200);
    EXPECT_EQ(family.listed(), Lines{"make all #2 1-160"});
}

TEST(ArgumentsOnAStack, AreFoundInAnyOrderAndNeverRunIntoTheEnvironment) {
    const std::vector<std::string> command{"app", "", "-x", "file"};
    const std::string whole = initial_stack(command);
    EXPECT_EQ(arguments_of(whole)->words, words_of_command(command));
    EXPECT_EQ(arguments_of(whole)->user, 1000);

    std::string permuted = whole;
    std::swap_ranges(&permuted[8 * 4], &permuted[8 * 5], &permuted[8 * 6]);
    EXPECT_EQ(arguments_of(permuted)->words, words_of_command(command));

    for (size_t size = 0; size < whole.find("TOKEN"); ++size)
        EXPECT_FALSE(arguments_of(whole.substr(0, size)));
    for (size_t index = 0; index < whole.size(); ++index) {
        for (const char byte : {'\0', '\1', ' ', '\xff'}) {
            std::string changed = whole;
            changed[index] = byte;
            const auto found = arguments_of(changed);
            EXPECT_TRUE(!found || found->words.find("secret") == std::string::npos) << index;
        }
    }
}

TEST(LongArguments, LoseTheirMiddle) {
    std::vector<std::string> command(1000, "-I/some/folder");
    command.front() = "cc";
    command.back() = "slow.c";
    std::string words = words_of_command(command);
    EXPECT_LE(words.size(), collector::kMostArgumentBytes + 5);
    std::ranges::replace(words, '\0', ' ');
    EXPECT_TRUE(words.starts_with("cc -I/some/folder ") && words.ends_with(" slow.c "));
    EXPECT_NE(words.find(" -I/some/folder ... -I/some/folder "), std::string::npos);
}

TEST(Throttling, IsReadFromEitherVersionOfCgroups) {
    EXPECT_EQ(collector::cpu_stat_files("0::/a/b\n"),
              (Lines{"/sys/fs/cgroup/a/b/cpu.stat", "/sys/fs/cgroup/a/cpu.stat", "/sys/fs/cgroup/cpu.stat"}));
    EXPECT_EQ(collector::cpu_stat_files("3:cpuset:/x\n2:cpu,cpuacct:/a\n0::/b\n"),
              (Lines{"/sys/fs/cgroup/cpu/a/cpu.stat", "/sys/fs/cgroup/cpu/cpu.stat"}));
    EXPECT_EQ(collector::throttled_time("usage_usec 9\nnr_throttled 2\nthrottled_usec 5\n"), 5000);
    EXPECT_EQ(collector::throttled_time("nr_periods 9\nnr_throttled 2\nthrottled_time 5\n"), 5);
    EXPECT_FALSE(collector::throttled_time("usage_usec 9\n"));
}

}  // namespace
}  // namespace sepia::features
