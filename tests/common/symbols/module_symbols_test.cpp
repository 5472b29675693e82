#include "common/symbols/module_symbols.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "common/symbols/debug_files.h"
#include "tests/common/elf/workshop.h"

namespace sepia::symbols {
namespace {

using result::SymbolSource;

// `f name`, then `end name`, is a function with a size.
constexpr std::string_view kMacros = R"(
    .macro f name
    .type "\name", @function
    "\name": .fill 8, 1, 0x90
    .endm
    .macro end name
    .size "\name", . - "\name"
    .endm
    .macro sized name
    f "\name"
    end "\name"
    .endm
    .text
)";

constexpr std::string_view kLibrary = R"(
    __attribute__((noipa)) static int hidden(int x) { return x * 3; }
    int exported(int x) { return hidden(x) + 1; }
    __attribute__((noipa)) static int after(int x) { return x * 5; }
    int last(int x) { return after(x) + 1; })";

class Symbols : public testing::TestWithParam<const char*>, public test::Workshop {
protected:
    void assemble(const std::vector<std::string>& sources, const std::string& options = "-shared") {
        std::string files;
        for (size_t index = 0; index < sources.size(); ++index) {
            write(fmt::format("{}.s", index), std::string(kMacros) + sources[index] + "\n");
            files += fmt::format(" {}.s", index);
        }
        run("gcc -nostdlib -Wa,--noexecstack -o full " + options + files + " && strip full -o stripped");
    }

    void build_library(const std::string& options = "") {
        write("a.c", kLibrary);
        run("gcc -O1 -g -fno-toplevel-reorder -shared -fPIC a.c -o full " + options +
            " && strip full -o stripped");
    }

    ModuleSymbols& open(const std::string& name, result::ModuleKind kind = result::ModuleKind::file) {
        const elf::SharedImage binary = image(name);
        return symbols_.emplace(result::Module{.kind = kind, .name = "m"}, binary,
                                find_local_debug_file(elf::ElfFile(binary), {}));
    }

    const Function& at(uint64_t where) { return symbols_->function_at(ElfAddress{where}); }
    const Function& in(const std::string& symbol) { return at(address("full", symbol) + 1); }
    std::string offset_name(const std::string& symbol) {
        return fmt::format("m+{:#x}", address("full", symbol));
    }

private:
    std::optional<ModuleSymbols> symbols_;
};

TEST_F(Symbols, ShowTheAliasThatUsersCall) {
    write("versions", "OLD {}; NEW {} OLD;");
    assemble({R"(
        .globl __libc_malloc, old, new, pthread_spin_init, pthread_spin_unlock
        .weak malloc
        sized __libc_malloc
        malloc = __libc_malloc
        sized __libc_malloc.part.0
        sized __GI___clone3
        clone3 = __GI___clone3
        sized new
        old = new
        .symver old, cfree@OLD, remove
        .symver new, release@@NEW, remove
        sized pthread_spin_init
        pthread_spin_unlock = pthread_spin_init)"},
             "-shared -Wl,--version-script=versions");
    for (const char* file : {"stripped", "full"}) {
        open(file);
        EXPECT_EQ(in("__libc_malloc").name, "malloc");
        EXPECT_EQ(in("cfree@OLD").name, "release");
        EXPECT_EQ(in("pthread_spin_init").name, "pthread_spin_unlock");
    }
    EXPECT_EQ(in("__libc_malloc.part.0").name, "malloc");
    EXPECT_EQ(in("__GI___clone3").name, "clone3");
}

TEST_F(Symbols, JoinClonesAndKeepStaticsApart) {
    const std::string both = "sized _Z6inlinei.isra.0; sized twin; sized twin.cold;";
    assemble({".file \"a.c\"; .globl global; sized global; sized global.cold; sized main.cold;" + both,
              ".file \"b.c\"; sized global; sized same;" + both, ".file \"b.c\"; sized same"});
    open("full");
    const auto describe = [&](const std::string& pattern) {
        std::string all;
        for (const uint64_t where : addresses("full", pattern))
            all += at(where).full_name + ":" + at(where).file + " ";
        return all;
    };
    EXPECT_EQ(describe("global.*"), "global: global: global:b.c ");
    EXPECT_EQ(in("global.cold").start, address("full", "global"));
    EXPECT_EQ(describe("twin.*"), "twin:a.c twin:a.c twin:b.c twin:b.c ");
    EXPECT_EQ(describe("_Z6inline.*"), "inline(int): inline(int): ");
    EXPECT_EQ(describe("main.cold"), "main.cold:a.c ");
    const auto same = addresses("full", "same");
    EXPECT_EQ(describe("same"), fmt::format("same [at {:#x}]:b.c same [at {:#x}]:b.c ", same[0], same[1]));
}

TEST_F(Symbols, WithoutASizeEndAtTheNextSymbolOrUnwindEntry) {
    assemble({R"(
        .globl bare, described
        f bare
        f neighbour
        described: .cfi_startproc; nop; nop
        loop: nop; nop; .cfi_endproc
        .cfi_startproc; nop; nop; .cfi_endproc
        f outer
        label: sized inner
        nop; end outer
        nop)"});
    open("full");
    EXPECT_EQ(at(address("full", "bare") + 7).name, "bare");
    EXPECT_EQ(in("neighbour").name, "neighbour");
    EXPECT_EQ(in("loop").name, "described");
    const uint64_t unnamed = address("full", "loop") + 2;
    EXPECT_EQ(at(unnamed + 1).name, fmt::format("m+{:#x}", unnamed));
    EXPECT_EQ(in("label").name, "inner");
    EXPECT_EQ(at(address("full", "inner") + 8).name, "outer");
    EXPECT_FALSE(at(address("full", "inner") + 9).named);

    open("stripped");
    EXPECT_EQ(in("loop").name, "described");
    EXPECT_EQ(in("neighbour").name, offset_name("bare"));
}

TEST_F(Symbols, OfAStrippedLibraryComeFromItsUnwindEntries) {
    for (const char* options : {"", "-m32 -nostdlib", "-fuse-ld=mold"}) {
        build_library(options);
        EXPECT_EQ(open("stripped").source(), SymbolSource::exported_only);
        EXPECT_EQ(in("exported").name, "exported");
        for (const char* name : {"hidden", "after"}) {
            EXPECT_EQ(in(name).name, offset_name(name));
            EXPECT_FALSE(in(name).named);
        }
    }
}

TEST_F(Symbols, OfAFileWithDamagedSectionHeadersComeFromItsUnwindEntries) {
    build_library();
    run("head -c -100 full > cut");
    EXPECT_NE(open("cut").problem(), "");
    EXPECT_EQ(in("exported").name, offset_name("exported"));
}

TEST_F(Symbols, CallTheEntryPointStartUnlessMuchCodeFollowsIt) {
    assemble({".globl _start; sized before; sized _start; .cfi_startproc; nop; .cfi_endproc"}, "-static");
    EXPECT_EQ(open("stripped").source(), SymbolSource::none);
    EXPECT_EQ(in("_start").name, "_start");
    EXPECT_EQ(in("before").name, offset_name("before"));

    assemble({".globl _start; sized _start; .fill 4096; sized far"}, "-static");
    open("stripped");
    EXPECT_EQ(in("far").name, offset_name("_start"));
}

TEST_F(Symbols, CallTheLoadersEntryPointStartWithOrWithoutItsDebugFile) {
    const elf::SharedImage loader = elf::open_image("/lib64/ld-linux-x86-64.so.2");
    const elf::ElfFile file(loader);
    for (const elf::SharedImage& debug_file : {elf::SharedImage(), find_local_debug_file(file, {})}) {
        ModuleSymbols symbols({}, loader, debug_file);
        for (const uint64_t offset : {7, 40}) {
            EXPECT_EQ(symbols.function_at(ElfAddress{raw(file.entry()) + offset}).name, "_start");
        }
    }
}

TEST_F(Symbols, ComeFromMiniDebugInfo) {
    build_library();
    run("objcopy --only-keep-debug full mini && objcopy -S -K hidden mini && xz mini && "
        "objcopy --add-section .gnu_debugdata=mini.xz stripped packed && "
        "truncate -s -20 mini.xz && objcopy --add-section .gnu_debugdata=mini.xz stripped cut");
    EXPECT_EQ(open("packed").source(), SymbolSource::full);
    EXPECT_EQ(in("hidden").name, "hidden");
    EXPECT_EQ(in("exported").name, "exported");
    EXPECT_EQ(open("cut").source(), SymbolSource::exported_only);
}

TEST_F(Symbols, ComeFromALinkedDebugFileOnlyWhileItsChecksumHolds) {
    build_library("-Wl,--build-id=none");
    run("mkdir .debug && objcopy --only-keep-debug full .debug/m.dbg && objcopy "
        "--add-gnu-debuglink=.debug/m.dbg stripped");
    open("stripped");
    EXPECT_EQ(in("hidden").name, "hidden");
    run("echo >> .debug/m.dbg");
    open("stripped");
    EXPECT_EQ(in("hidden").name, offset_name("hidden"));
}

TEST_F(Symbols, ComeFromTheTargetsOwnRootByBuildId) {
    const std::string place = "root/usr/lib/debug/.build-id/5e/";
    build_library("-Wl,--build-id=0x5e91a0aa");
    run("mkdir -p " + place + " && cp full root/kept && ln -s /kept " + place + "91a0aa.debug");
    const os::Descriptor root = os::open_for_reading(*this / "root");
    EXPECT_FALSE(find_local_debug_file(elf::ElfFile(image("stripped")), {}));
    EXPECT_TRUE(find_local_debug_file(elf::ElfFile(image("stripped")), {}, &root));

    run("gcc -g -shared a.c -Wl,--build-id=0x5e91a0bb -o root/kept");
    EXPECT_FALSE(find_local_debug_file(elf::ElfFile(image("stripped")), {}, &root));
}

TEST_F(Symbols, OfTheVdsoReachTheCodeThatTheyJumpTo) {
    assemble({R"(
        .globl __vdso_clock_gettime, clock_gettime
        body: .cfi_startproc; .fill 300, 1, 0x90; .cfi_endproc
        other: .cfi_startproc; nop; nop; .cfi_endproc
        f __vdso_clock_gettime
        jmp body
        end __vdso_clock_gettime
        clock_gettime = __vdso_clock_gettime)"});
    open("stripped", result::ModuleKind::vdso);
    EXPECT_EQ(in("body").name, "__vdso_clock_gettime");
    EXPECT_EQ(in("other").name, offset_name("other"));
}

TEST_P(Symbols, NameTheStubThatEachCallGoesTo) {
    write("a.c", R"(
        int puts(const char*); unsigned long strlen(const char*); void* memchr(const void*, int, unsigned long);
        int main(int count, char** words) { return strlen(*words) + !memchr(words, 0, count); })");
    run(std::string("gcc -O1 -fno-builtin -w a.c -o full ") + GetParam());
    open("full");
    std::vector<std::string> names;
    for (const uint64_t target : numbers("objdump --disassemble=main --no-show-raw-insn full | "
                                         "awk '$2 == \"call\" && !/thunk/ { print $3 }'")) {
        names.push_back(at(target).name);
        EXPECT_EQ(at(target + 7).name, names.back());
    }
    EXPECT_EQ(names, (std::vector<std::string>{"strlen@plt", "memchr@plt"}));
}

INSTANTIATE_TEST_SUITE_P(Linkers, Symbols,
                         testing::Values("-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld", "-fuse-ld=mold",
                                         "-fuse-ld=bfd -static", "-fuse-ld=gold -static",
                                         "-fuse-ld=lld -static", "-fuse-ld=mold -static", "-static-pie",
                                         "-fno-pie -no-pie", "-Wl,-z,now", "-Wl,-z,ibtplt",
                                         "-fuse-ld=lld -Wl,-z,force-ibt", "-m32 -fPIC -shared -nostdlib"));

TEST_F(Symbols, NameBothHalvesOfAnIbtStubAndDemangleThem) {
    assemble({"call _ZN2ns1fEi@plt"}, "-shared -Wl,-z,ibtplt");
    open("stripped");
    EXPECT_FALSE(at(section("full", ".plt")[0]).named);
    EXPECT_EQ(at(section("full", ".plt")[0] + 16).full_name, "ns::f(int)@plt");
    EXPECT_EQ(at(section("full", ".plt.sec")[0]).name, "ns::f@plt");
}

}  // namespace
}  // namespace sepia::symbols
