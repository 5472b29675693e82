#include "common/pmu/event_spec.h"

#include <gtest/gtest.h>

#include "tests/support/error_of.h"

namespace sepia::pmu {
namespace {

using Groups = std::vector<std::vector<std::string>>;

TEST(EventList, SplitsAtCommasOutsideBracesAndSlashes) {
    EXPECT_EQ(split_event_list("a, b"), (Groups{{"a"}, {"b"}}));
    EXPECT_EQ(split_event_list("{a,b},c"), (Groups{{"a", "b"}, {"c"}}));
    EXPECT_EQ(split_event_list("cpu/event=0x3c,umask=0/,d"), (Groups{{"cpu/event=0x3c,umask=0/"}, {"d"}}));
    EXPECT_EQ(split_event_list("{a:p,cpu/x,edge/}:u"), (Groups{{"a:p:u", "cpu/x,edge/:u"}}));
}

TEST(EventList, RefusesWhatDoesNotPairUp) {
    for (const char* list : {"", "a,,b", "{a,b", "a}", "{{a}}", "cpu/event=1", "{a}b", "a{b}", "{}"})
        EXPECT_TRUE(test::error_of([&] { split_event_list(list); }).starts_with("cannot read")) << list;
}

TEST(EventSpec, ReadsTheSameEventInEachToolsSpelling) {
    for (const char* text : {"UOPS_ISSUED.ANY:c1:e1:USER", "skl::uops_issued:any:c=1:e=1:u",
                             "cpu/uops_issued.any,cmask=0x1,edge/u", "Uops_Issued.Any:C1:E1:U"}) {
        const EventSpec spec = parse_event_spec(text);
        EXPECT_EQ(spec.name, "uops_issued.any") << text;
        EXPECT_EQ(spec.terms, (std::vector<Term>{{"cmask", 1}, {"edge", 1}})) << text;
        EXPECT_EQ(spec.modifiers(), "u") << text;
    }
}

}  // namespace
}  // namespace sepia::pmu
