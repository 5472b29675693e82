#include "common/symbols/demangle.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "common/symbols/symbol_table.h"

namespace sepia::symbols {
namespace {

std::string both(std::string_view symbol) {
    const Function function = demangle(symbol);
    return function.name + " | " + function.full_name;
}

TEST(Demangling, GivesABareAndAFullName) {
    EXPECT_EQ(both("main"), "main | main");
    EXPECT_EQ(both("_ZNK2ns1A1fEl"), "ns::A::f | ns::A::f(long) const");
    EXPECT_EQ(both("_ZN2ns1fIiEEvT_"), "ns::f<int> | ns::f<int>(int)");
    EXPECT_EQ(both("_Z4textB5cxx11v"), "text | text[abi:cxx11]()");
    EXPECT_EQ(both("_Z4loopv._omp_fn.1"), "loop._omp_fn.1 | loop()._omp_fn.1");
    EXPECT_EQ(both("_Zebra"), "_Zebra | _Zebra");
}

TEST(Demangling, DropsRustsHashes) {
    EXPECT_EQ(demangle("_ZN4core3fmt5write17h0123456789abcdefE").full_name, "core::fmt::write");
    EXPECT_EQ(demangle("_ZN3app12Vec$LT$T$GT$4push17h0123456789abcdefE").name, "app::Vec<T>::push");
    EXPECT_EQ(demangle("_RINvCs1234_3app4spinhEB2_").name, "app::spin::<u8>");
}

// The symbols in these tests are those of Debian 12's compilers.
TEST(Demangling, NamesACoroutinesBodyAfterTheCoroutine) {
    EXPECT_EQ(both("_ZN4work6crunchEPZNS_6crunchEiE23_ZN4work6crunchEi.Frame.actor"),
              "work::crunch.actor | work::crunch(int).actor");
    EXPECT_EQ(both("_ZN4work1tEPZNS_1tIdEE4TaskT_E27_ZN4work1tIdEE4TaskT_.Frame.destroy"),
              "work::t<double>.destroy | work::t<double>(double).destroy");
    EXPECT_EQ(demangle("_ZZ4mainENUlvE_clEPZZ4mainENKS_clEvE26_ZZ4mainENKUlvE_clEv.Frame.actor").name,
              "main::{lambda()#1}::operator().actor");
    EXPECT_EQ(demangle("_ZN4work6crunchEi.resume").name, "work::crunch.resume");  // Clang's.
}

TEST(Demangling, ReadsFortran) {
    EXPECT_EQ(both("__solver_MOD_relax"), "solver::relax | solver::relax");
    EXPECT_EQ(demangle("__solver_MOD_relax._omp_fn.0").name, "solver::relax._omp_fn.0");
    EXPECT_EQ(demangle("__solver.impl_MOD_hidden").name, "solver.impl::hidden");
    EXPECT_EQ(demangle("__solver_MOD___copy_solver_T").name, "solver::__copy_solver_T");
}

TEST(Demangling, ReadsD) {
    EXPECT_EQ(both("_D3app4work1S1mMxFlZi"), "app.work.S.m | app.work.S.m(long) const");
    EXPECT_EQ(both("_D3app4work6crunchFmZ4nestMFNaNbNiNfZi"),
              "app.work.crunch.nest | app.work.crunch(ulong).nest()");
    EXPECT_EQ(both("_D3app4work__T2twTiZQgFNaNbNiNfiZi"), "app.work.tw!(int).tw | app.work.tw!(int).tw(int)");
    EXPECT_EQ(demangle("_Dmain").name, "D main");
}

TEST(Demangling, LeavesADNameThatWouldFillMemory) {
    // Each parameter maps the one before to itself.
    std::string symbol = "_D1fFHiiHQeQg";
    for (int count = 0; count < 60; ++count) symbol += "HQgQi";
    EXPECT_EQ(demangle(symbol.substr(0, 13) + "Zv").full_name, "f(int[int], int[int][int[int]])");
    EXPECT_EQ(demangle(symbol + "Zv").full_name, symbol + "Zv");
}

TEST(Demangling, ReadsOcaml) {
    EXPECT_EQ(both("camlStdlib__Hashtbl__add_969"), "Stdlib.Hashtbl.add | Stdlib.Hashtbl.add_969");
    EXPECT_EQ(demangle("camlMy_mod__crunch_it$27_85").name, "My_mod.crunch_it'");
    EXPECT_EQ(demangle("camlMy_mod__$2b$21_153").name, "My_mod.+!");
    EXPECT_EQ(demangle("camlMy_mod__fun_165").name, "My_mod.fun_165");
    EXPECT_EQ(demangle("camlMy_mod__entry").name, "My_mod.entry");
}

TEST(Demangling, ReadsFreePascal) {
    EXPECT_EQ(both("UN_$$_CRUNCH$INT64$ANSISTRING$$INT64"),
              "UN.CRUNCH | UN.CRUNCH(INT64, ANSISTRING): INT64");
    EXPECT_EQ(both("UN$_$TC_$__$$_GO$LONGINT"), "UN.TC.GO | UN.TC.GO(LONGINT)");
    EXPECT_EQ(both("UN$_$TC_$_GO$LONGINT_$$_NESTED"), "UN.TC.GO.NESTED | UN.TC.GO(LONGINT).NESTED");
    EXPECT_EQ(demangle("P$PR_$$_OWN$LONGINT").name, "PR.OWN");
    EXPECT_EQ(both("SYSTEM_$$_$assign$OLEVARIANT$$CHAR"), "SYSTEM.assign | SYSTEM.assign(OLEVARIANT): CHAR");
}

// In a module that is made from `source`, and also has the symbol `other`.
Function in_module(std::string_view symbol, std::string_view source, std::string_view other = "main") {
    SymbolTable table({{{.start = 1, .size = 1, .name = symbol, .unit = source.ends_with(".m") ? 1U : 0U},
                        {.start = 2, .size = 1, .name = other}},
                       {"", source}});
    return table.function_of(*table.covering(1));
}

TEST(Demangling, ReadsAdaHaskellAndObjectiveCWhereTheModuleShowsThem) {
    EXPECT_EQ(in_module("_ada_hello", "hello.adb").name, "hello");
    EXPECT_EQ(in_module("hello__pk__Oadd", "hello.adb").name, "hello.pk.\"+\"");
    EXPECT_EQ(in_module("hello__pk__run__2.1", "hello.adb").name, "hello.pk.run");
    EXPECT_NE(in_module("hello__pk__run__2.1", "hello.adb").full_name,
              in_module("hello__pk__run.0", "hello.adb").full_name);
    EXPECT_EQ(in_module("gnat__directory_operations__open", "", "__gnat_malloc").name,
              "gnat.directory_operations.open");
    EXPECT_EQ(in_module("sqlite__step", "hello.adb").name, "sqlite__step");

    EXPECT_EQ(in_module("Main_zdwcrunchzuzzzq_info", "", "ZCMain_main_info").name, "Main.$wcrunch_z'");
    EXPECT_EQ(in_module("base_GHCziShow_zdwitos_info", "").full_name, "base:GHC.Show.$witos");
    EXPECT_EQ(in_module("ghczmprim_GHCziTypes_ZC_con_info", "", "ZCMain_main_info").full_name,
              "ghc-prim:GHC.Types.:");

    EXPECT_EQ(in_module("_i_My_C__add_to_", "o.m").name, "-[My_C add:to:]");
    EXPECT_EQ(in_module("_c_My_C__make", "o.m").name, "+[My_C make]");
    EXPECT_EQ(in_module("_i_My_C_Cat_run", "o.m").name, "_i_My_C_Cat_run");  // Of My_C(Cat), or of My(C_Cat)?
}

TEST(Demangling, LeavesTheNamesOfC) {
    for (const char* name :
         {"uv__io_poll", "system__call", "_ada_init", "png_Image_read_info", "Py_get_info", "_i_list__add",
          "_DYNAMIC", "_D3", "_Runtime", "__hash_MOD_INIT", "__MOD_x", "dgemm_", "caml_call_gc", "camlIdle",
          "camlFoo__bar", "Proxy_$$_javassist_1", "__libc_start_main"}) {
        EXPECT_EQ(in_module(name, "a.c").name, name);
        EXPECT_EQ(in_module(name, "a.c").full_name, name);
    }
}

TEST(Demangling, TakesAnyTextInAnyLanguage) {
    EXPECT_TRUE(rc::check([](uint8_t language) {
        const std::vector<std::string> pieces{"_D",  "_ada_", "caml", "_i_", "_MOD_", "_$$_",   "$_$",
                                              "_$_", "_info", "__",   "_",   "$",     "SO",     "Q",
                                              "z",   "A",     "a",    "1",   ".",     ".Frame", "_Z"};
        std::string symbol = *rc::gen::elementOf(pieces);
        for (const auto& piece : *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces)))
            symbol += piece;
        const Function function = demangle(symbol, static_cast<Language>(language % 4));
        RC_ASSERT(!function.name.empty() && !function.full_name.empty());
    }));
}

TEST(Demangling, TakesTheLongNamesOfTemplates) {
    std::string symbol = "_Z1f";
    for (int count = 0; count < 500; ++count) symbol += "4Type";
    EXPECT_EQ(demangle(symbol).name, "f");
}

TEST(Demangling, LeavesANameThatWouldFillMemory) {
    // Each parameter is a pair of the one before.
    std::string symbol = "_Z1f1PIiiE";
    for (const char last : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
        symbol += std::string("S_IS") + last + "_S" + last + "_E";
    }
    EXPECT_EQ(demangle(symbol.substr(0, 20)).full_name, "f(P<int, int>, P<P<int, int>, P<int, int> >)");
    EXPECT_EQ(demangle(symbol).full_name, symbol);
    const std::string nested = "_Z1f" + std::string(kLongestMangledName - 5, 'P') + "i";
    EXPECT_EQ(demangle(nested).full_name, nested);
}

TEST(Demangling, AlwaysGivesAName) {
    EXPECT_TRUE(rc::check([](bool rust) {
        const auto letter = rc::gen::elementOf(std::string("NEIKLSTZCvi_.$B0123"));
        const Function function = demangle((rust ? "_R" : "_Z") + *rc::gen::container<std::string>(letter));
        RC_ASSERT(!function.name.empty() && !function.full_name.empty());
    }));
}

TEST(Clones, LoseTheirSuffixesAndNothingElseDoes) {
    for (const char* clone : {"f.cold", "f.cold.12", "f.part.0", "f.isra.0.cold", "f.constprop.3.isra.0",
                              "f.lto_priv.1", "f.llvm.1234567890123456789", "f.localalias"}) {
        EXPECT_EQ(origin_name(clone), "f");
    }
    for (const char* other :
         {"f", "f.0", "main.part", "f._omp_fn.0", ".cold", "f.part.", "runtime.main.func1"}) {
        EXPECT_EQ(origin_name(other), other);
    }
}

}  // namespace
}  // namespace sepia::symbols
