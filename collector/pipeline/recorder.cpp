#include "collector/pipeline/recorder.h"

#include "common/finalize/totals.h"

namespace sepia::collector {
namespace {

result::Event to_row(const PlannedEvent& planned) {
    const pmu::Event& event = planned.event;
    return {.name = event.name,
            .unit = event.unit,
            .pmu = event.pmu,
            .core_type = event.core_type,
            .group = planned.group,
            .period = planned.period,
            .frequency = planned.frequency,
            .measures_cpu_time = planned.measures_cpu_time,
            .user = event.user,
            .kernel = event.kernel,
            .precise = event.precise,
            .state = planned.state,
            .heap = planned.heap};
}

}  // namespace

Recorder::Recorder(const std::string& part_path, const result::Run& run,
                   const std::vector<PlannedEvent>& events, std::vector<std::string> search_directories,
                   result::Readers readers)
    : path_(part_path),
      run_(run),
      writer_(std::in_place, part_path, run, readers),
      namer_(std::move(search_directories)) {
    for (result::EventId id = 0; id < events.size(); ++id) writer_->put(id, to_row(events[id]));
    writer_->commit();
}

void Recorder::add_note(const Note& note) {
    writer_->put(notes_++, note);
    if (note.severity == Severity::failure) failures_.push_back(note.text);
}

void Recorder::add_count(const result::Count& count) {
    writer_->put(counts_++, count);
}

std::vector<finalize::Namer::SourceId> Recorder::commit(Increment increment) {
    for (finalize::CodeSource& source : increment.sources) namer_.add_source(std::move(source));
    auto stale_sources = namer_.refresh_jit_names();
    std::vector<result::Location> locations;
    locations.reserve(increment.locations.size());
    for (const auto& [source, address, announced, script, replaced] : increment.locations) {
        locations.push_back(script ? namer_.locate(script) : namer_.locate(source, address, announced.get()));
        locations.back().replaced = replaced;
    }
    for (const auto source : increment.spent_sources) namer_.let_go(source);

    run_.elapsed = std::max(increment.horizon, run_.start_monotonic) - run_.start_monotonic;
    run_.traits.add(increment.traits);
    run_.lost_samples += increment.losses.samples;
    run_.lost_records += increment.losses.task_records;
    run_.throttles += increment.losses.throttles;
    run_.shortened_stacks += increment.losses.shortened_stacks;
    run_.left_out_time += increment.left_out.time;
    run_.left_out_samples += increment.left_out.samples;
    run_.undecided_samples += increment.left_out.undecided;

    if (increment.part_end) {
        run_.user_time = run_.user_time.value_or(0) + increment.part_end->target_time.user;
        run_.system_time = run_.system_time.value_or(0) + increment.part_end->target_time.system;
    }

    namer_.flush(*writer_);
    for (const Note& note : increment.notes) add_note(note);
    for (const result::Label& label : increment.labels) writer_->put(labels_++, label);
    increment.rows.write(*writer_);
    writer_->append(locations);
    writer_->append(increment.stacks);
    writer_->append(increment.spans);
    writer_->append(increment.samples);
    writer_->put(run_);
    writer_->commit();
    return stale_sources;
}

void Recorder::finish() {
    run_.state = result::State::collected;
    writer_->put(run_);
    writer_->finish();
    writer_.reset();
}

void Recorder::add_totals() {
    const result::Part part = result::read_part(path_);
    const finalize::Totals totals = finalize::add_up(part);
    result::write_totals(path_, totals.functions, totals.threads);
}

std::vector<std::string> Recorder::finalize(os::Progress& progress) {
    namer_.finalize(path_, progress);
    return namer_.warnings();
}

}  // namespace sepia::collector
