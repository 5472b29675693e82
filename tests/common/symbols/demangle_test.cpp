#include "common/symbols/demangle.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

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
