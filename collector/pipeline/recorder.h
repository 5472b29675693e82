// Names the locations of each increment, and commits it to the result.
#pragma once

#include "collector/plan/plan.h"
#include "collector/tables/increment.h"

namespace sepia::collector {

// Belongs to the writing thread while the pipeline runs, and to the caller before and after.
class Recorder {
public:
    Recorder(const std::string& part_path, const result::Run& run, const std::vector<PlannedEvent>& events,
             std::vector<std::string> search_directories, result::Readers readers = result::Readers::anyone);

    const std::string& path() const { return path_; }
    // Where that is empty, and until `finish`.
    const result::Part& part_in_memory() const { return *writer_->in_memory(); }

    // Stored with the next commit.
    result::Run& run() { return run_; }
    void add_note(const Note& note);
    void add_count(const result::Count& count);

    // Returns the sources whose earlier locations must not be reused.
    std::vector<finalize::Namer::SourceId> commit(Increment increment);

    // What the increments gave as reasons to fail the collection.
    const std::vector<std::string>& failures() const { return failures_; }

    // Closes the result as collected.
    void finish();

    // After that: adds lines and inlined functions. Returns its warnings.
    std::vector<std::string> finalize(os::Progress& progress);

    // Or, far cheaper, just the totals behind the SQL views.
    void add_totals();

private:
    std::string path_;
    result::Run run_;
    std::optional<result::PartWriter> writer_;
    finalize::Namer namer_;
    std::vector<std::string> failures_;
    uint32_t notes_ = 0;
    uint32_t counts_ = 0;
    result::LabelId labels_ = 1;
};

}  // namespace sepia::collector
