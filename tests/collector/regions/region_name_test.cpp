#include "collector/regions/region_name.h"

#include <gtest/gtest.h>

namespace sepia::collector {
namespace {

void expect_names(const char* symbol, std::initializer_list<const char*> right,
                  std::initializer_list<const char*> wrong) {
    for (const char* typed : right) EXPECT_TRUE(RegionName(typed).matches_symbol(symbol)) << typed;
    for (const char* typed : wrong) EXPECT_FALSE(RegionName(typed).matches_symbol(symbol)) << typed;
}

TEST(RegionName, MeansAPlainFunctionAndItsClones) {
    for (const char* symbol : {"draw", "draw.part.0.cold", "draw.constprop.1", "draw._omp_fn.3"})
        expect_names(symbol, {"draw", " draw ", "::draw", "draw()", "draw(int)"},
                     {"raw", "dra", "Draw", "art::draw"});
}

TEST(RegionName, MayLeaveOutScopesAndParameters) {
    // art::Scene::render(int) const
    expect_names("_ZNK3art5Scene6renderEi",
                 {"render", "Scene::render", "::art::Scene::render", "render( int )",
                  "Scene::render(int) const", "_ZNK3art5Scene6renderEi"},
                 {"::render", "cene::render", "Scene", "render()", "render(long)", "art::render"});
    expect_names("_Z4drawv.isra.0", {"draw()", "draw(void)"}, {"draw(int)", "draw() const"});
    expect_names("_ZN12_GLOBAL__N_14drawEv", {"draw", "(anonymous namespace)::draw"}, {"art::draw"});
}

TEST(RegionName, MayLeaveOutTemplateArguments) {
    // void Grid<float>::fill<int>(int)
    expect_names("_ZN4GridIfE4fillIiEEvT_",
                 {"fill", "fill<int>", "Grid::fill", "Grid<float>::fill<int>(int)", "fill(int)"},
                 {"fill<long>", "Grid", "int"});
}

TEST(RegionName, MeansAnOperatorButNotALambdaWithin) {
    expect_names("_ZN3VecclEi", {"Vec::operator()", "operator()(int)"}, {"Vec", "operator()()"});
    expect_names("_ZN3VeclsEi", {"Vec::operator<<", "operator <<(int)"}, {"operator<"});
    expect_names("_ZZ4drawvENKUlvE_clEv", {"operator()"}, {"draw", "draw()"});
}

}  // namespace
}  // namespace sepia::collector
