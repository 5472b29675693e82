#include "lifetimes.h"

#include <gtest/gtest.h>

#include "analyzer/render/render.h"
#include "common/result/database.h"
#include "features/list/features.h"
#include "tests/features/collected.h"
#include "tests/support/error_of.h"

namespace sepia::features {
namespace {

class AFeatureInOneFolder : public testing::Test {
protected:
    result::Part collect(const collector::Analysis& analysis) {
        constexpr uint32_t kPid = test::Collected::kPid;
        run_.emplace(ledgers_of(analysis, {feature_}));
        run_->task(0, collector::ExecRecord{"app"});
        run_->batch.tasks.push_back({1 * kSecond, kPid, kPid + 1, collector::ForkRecord{kPid, kPid}});
        run_->batch.tasks.push_back({2 * kSecond, kPid, kPid + 1, collector::NameRecord{"worker"}});
        run_->batch.tasks.push_back({4 * kSecond, kPid, kPid + 1, collector::ExitRecord{}});
        return run_->end_part(5'000'000);
    }

    std::string csv_of(const std::string& path) {
        Options none;
        analyzer::Output output;
        render(feature_.reports.at(0).make.bind(none)(analyzer::Parts(path), {}), analyzer::Format::csv,
               output);
        return output.text();
    }

    const Feature feature_ = lifetimes();
    std::optional<test::Collected> run_;
};

TEST_F(AFeatureInOneFolder, ReportsWhatItsLedgerStored) {
    EXPECT_EQ(csv_of(collect(*feature_.analysis).path), "thread,seconds\nworker,3\n");
}

TEST_F(AFeatureInOneFolder, FindsItsTableEmptyInTheResultOfAnotherAnalysis) {
    EXPECT_EQ(csv_of(collect(collector::analyses().front()).path), "thread,seconds\n");
}

TEST_F(AFeatureInOneFolder, IsTheOnlyReaderToFindFaultWithItsTable) {
    const std::string path = collect(*feature_.analysis).path;
    result::Database(path, result::Database::Mode::write).execute("DELETE FROM threads");
    EXPECT_NO_THROW(result::read_part(path));
    EXPECT_TRUE(
        test::error_of([&] { csv_of(path); }).starts_with(path + " is damaged (in lifetimes, a row refers"));
}

}  // namespace
}  // namespace sepia::features
