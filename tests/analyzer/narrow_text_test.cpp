// Tables on a screen that is narrower than their cells.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "analyzer/render/characters.h"
#include "analyzer/render/shorten.h"
#include "analyzer/render/text_table.h"
#include "tests/analyzer/made_part.h"

namespace sepia::analyzer {
namespace {

std::string table_text(const Table& table, size_t width) {
    Output output(Screen{.width = width});
    write_text_table(table, output);
    return output.text();
}

Table waits_table() {
    return {
        .columns = {{"", "Blocked", Style::seconds}, {"", "Kind"}, {"", "Mostly woken by"}, {"", "Where"}},
        .rows = {
            {{0.6, "lock or condition", "[timer or interrupt]",
              "pthread_mutex_lock < banking::Ledger::transfer_between_accounts < worker_main_loop < main"}},
            {{0.3, "sleep", "w (tid 2425)", "nanosleep < main"}}}};
}

TEST(NarrowTable, PutsALongColumnBelowTheOthers) {
    EXPECT_EQ(table_text(waits_table(), 80), R"(Blocked  Kind               Mostly woken by
    Where
0.600 s  lock or condition  [timer or interrupt]
    pthread_mutex_lock < banking::Ledger::transfer_between_accounts <
    worker_main_loop < main
0.300 s  sleep              w (tid 2425)
    nanosleep < main
)");
    Output output(Screen{.width = 80});
    EXPECT_EQ(write_text_table(waits_table(), output), (std::vector<size_t>{2, 5}));
}

TEST(NarrowTable, WrapsAPhraseThatHasRoomEnough) {
    Table table = waits_table();
    table.columns[2].title = "";
    EXPECT_EQ(table_text(table, 80), R"(Blocked  Kind               Where
0.600 s  lock or condition  pthread_mutex_lock <
                            banking::Ledger::transfer_between_accounts <
                            worker_main_loop < main
0.300 s  sleep              nanosleep < main
)");
}

TEST(NarrowTable, IsNotWhatAPipeGets) {
    EXPECT_EQ(text::lines(table_text(waits_table(), Screen().width)).size(), 3);
}

TEST(NarrowTable, NamesTheNumbersThatItHasNoRoomFor) {
    Table table{.rows = {{}}};
    for (const char* title : {"First figure", "Second figure", "Third figure", "Last"}) {
        table.columns.push_back({"", title, Style::count});
        table.rows[0].cells.emplace_back(uint64_t{1});
    }
    EXPECT_TRUE(table_text(table, 44).ends_with("\nA wider screen also shows: Last\n"));
}

TEST(NarrowTable, FitsWhateverItHolds) {
    EXPECT_TRUE(rc::check([] {
        Table table{.columns = {{"", "Time", Style::seconds}}, .rows = {{{1.0}}, {{2.0}, 1}}};
        for (int count = *rc::gen::inRange(1, 5); count > 0; --count) {
            table.columns.push_back(
                {"", "Name", *rc::gen::element(Style::text, Style::symbol, Style::path, Style::command)});
            const auto pieces =
                rc::gen::element<std::string>(" ", "'", "/", "a.c", "<", ">", "::", "\\", "\x1b", "関");
            for (Row& row : table.rows)
                row.cells.emplace_back(text::join(*rc::gen::container<std::vector<std::string>>(pieces), ""));
        }
        table.columns.back().tree = table.columns.size() < 5 && *rc::gen::arbitrary<bool>();
        const std::string all = table_text(table, 80);
        RC_ASSERT(all.find('\x1b') == std::string::npos);
        for (const std::string_view line : text::lines(all)) RC_ASSERT(display_width(line) <= size_t{80});
    }));
}

TEST(Commands, KeepTheWordsThatTellThemApart) {
    const auto compile = [](const std::string& file) {
        return Name{
            "/usr/lib/gcc/x86_64-linux-gnu/12/cc1plus -quiet -I /home/me/project/include -MD "
            "CMakeFiles/all.dir/" +
                file + ".d -D_GNU_SOURCE /home/me/project/src/" + file + " -quiet -O2 -o /tmp/cc" + file +
                ".s",
            50};
    };
    EXPECT_EQ(shorten({compile("slow.cpp"), compile("quick.cpp")}, Style::command),
              (std::vector<std::string>{"cc1plus ... /home/me/project/src/slow.cpp ...",
                                        "cc1plus ... /home/me/project/src/quick.cpp ..."}));
    EXPECT_PRED2(contains, shorten({compile("alone.cpp")}, Style::command).front(), "src/alone.cpp");
    EXPECT_EQ(shorten({{"/usr/bin/sleep 1 [fork]", 14}}, Style::command).front(), "sleep 1 [fork]");
}

}  // namespace
}  // namespace sepia::analyzer
