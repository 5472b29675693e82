// Which instructions and stacks count as spinning.
#include "analyzer/query/spin.h"

#include <gtest/gtest.h>

#include "arch/spin_loops.h"
#include "common/result/feature_table.h"
#include "common/result/spin.h"
#include "tests/analyzer/made_part.h"

namespace sepia::analyzer {
namespace {

using namespace std::string_view_literals;

TEST(SpinLoops, OnlyALoopThatMakesNoProgressSpins) {
    const auto spins = [](std::string_view code, size_t at = 0) {
        return arch::is_in_spin_loop(code, at, true);
    };
    EXPECT_TRUE(spins("\x8b\x07\x85\xc0\x74\xfa"sv));               // mov eax,[rdi]; test; je
    EXPECT_TRUE(spins("\x8b\x07\x85\xc0\x74\xfa"sv, 4));            // Sampled at the jump.
    EXPECT_TRUE(spins("\x48\xff\xc0\xf3\x90\x39\x17\x74\xf7"sv));   // inc rax; pause; cmp [rdi],edx; je
    EXPECT_FALSE(spins("\x48\x8b\x3f\x48\x85\xff\x75\xf8"sv));      // mov rdi,[rdi]; test; jne
    EXPECT_FALSE(spins("\x03\x07\xff\xc9\x75\xfa"sv));              // add eax,[rdi]; dec ecx; jne
    EXPECT_FALSE(spins("\xe8\x00\x01\x00\x00\xf3\x90\xeb\xf7"sv));  // call; pause; jmp
    EXPECT_FALSE(spins("\x8b\x07\x85\xc0\x74\x80"sv));              // It jumps out of the code.
    EXPECT_TRUE(spins("\x48\xff\xc0\xf3\x90\xc3"sv, 5));            // inc rax; pause; ret
    EXPECT_FALSE(spins("\x48\x8b\x44\xf3\x90\xc3"sv, 5));           // mov rax,[rbx+rsi*8-0x70]; ret
    // To 64-bit code, the first byte is a prefix.
    EXPECT_FALSE(arch::is_in_spin_loop("\x40\x80\x38\x00\x75\xfa"sv, 0, false));  // inc eax; cmp [eax],0; jne
}

// A frame is "MODULE:NAME". One called "pausing" was seen at a pause, and the runtime's have no names.
std::string use_of_stack(const std::string& stack) {
    MadePart made;
    made.add(stack, 1);
    result::Part& part = made.part;
    std::vector<result::SpinLocation> examined(1);
    for (result::LocationId id = 0, count = part.locations.size(); id < count; ++id) {
        result::Function& function = part.functions[part.locations[id].function];
        const size_t colon = function.name.find(':');
        if (colon == std::string::npos || colon == function.name.find("::")) continue;
        const std::string module = function.name.substr(0, colon);
        part.locations[id].module = function.module = part.modules.size();
        part.modules.push_back(
            {.kind = module == "vmlinux" ? result::ModuleKind::kernel : result::ModuleKind::file,
             .name = module + ".so.1",
             .path = "/usr/lib/" + module});
        function.name.erase(0, colon + 1);
        function.named = function.name != "pausing" && function.name != "?";
        if (function.name != "pausing") continue;
        examined.push_back({result::LocationId(part.locations.size()), 1});
        part.locations.push_back(part.locations[id]);
    }
    result::replace_rows<result::SpinLocation>(examined, part);
    return kTimeUseNames[static_cast<size_t>(SpinCode(part).use_of(made.next))];
}

TEST(SpinCode, AStrippedOpenMpRuntimeSpinsWhereItPausesOrYields) {
    EXPECT_EQ(use_of_stack("main libgomp-a34b:pausing"), "spin");
    EXPECT_EQ(use_of_stack("main libomp:? libc:__sched_yield vmlinux:schedule"), "spin");
    EXPECT_EQ(use_of_stack("main libgomp:?"), "overhead");
    EXPECT_EQ(use_of_stack("main libgomp:GOMP_task libc:malloc libc:_int_malloc"), "overhead");
    EXPECT_EQ(use_of_stack("main libgomp:? vmlinux:futex_wake"), "overhead");
}

TEST(SpinCode, WhatARuntimeRunsForTheProgramIsEffective) {
    EXPECT_EQ(use_of_stack("main libgomp:pausing task"), "effective");
    EXPECT_EQ(use_of_stack("main libgomp:? libblas:dgemm"), "effective");
    EXPECT_EQ(use_of_stack("main libgomp:? libc:memset"), "effective");
    EXPECT_EQ(use_of_stack("main libgomp:? body libc:sched_yield"), "effective");
    EXPECT_EQ(use_of_stack("main libmpi:PMPI_Allreduce own_reduction"), "effective");
}

TEST(SpinCode, CodeThatIsOnlyNamedLikeMpisIsEffective) {
    EXPECT_EQ(use_of_stack("main libmlx:matmul"), "effective");
    EXPECT_EQ(use_of_stack("main libmlx5:mlx5_poll_cq"), "spin");
    EXPECT_EQ(use_of_stack("main MPIDomainInit"), "effective");
    EXPECT_EQ(use_of_stack("main MPI_Grid::solve"), "effective");
    EXPECT_EQ(use_of_stack("main MPIDI_progress_test"), "spin");
}

TEST(SpinCode, MpiSpinsInCallsThatWaitUnlessItCopies) {
    EXPECT_EQ(use_of_stack("main libmpich:PMPI_Recv libmpich:? libuct:?"), "spin");
    EXPECT_EQ(use_of_stack("main libmpi:PMPI_Waitall libopen-pal:opal_progress libc:sched_yield"), "spin");
    EXPECT_EQ(use_of_stack("main libmpich:PMPI_Recv libc:__memmove_avx_unaligned"), "overhead");
    EXPECT_EQ(use_of_stack("main libmpich:PMPI_Isend libmpich:?"), "overhead");
    EXPECT_EQ(use_of_stack("main libmpich:PMPI_Init libmpich:?"), "overhead");
}

}  // namespace
}  // namespace sepia::analyzer
