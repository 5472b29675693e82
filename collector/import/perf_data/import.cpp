#include "collector/import/perf_data/import.h"

#include <fmt/format.h>

#include "collector/import/perf_data/descriptions.h"
#include "collector/import/perf_data/events.h"
#include "collector/import/perf_data/recorded_modules.h"
#include "collector/import/perf_data/sample_stacks.h"
#include "collector/pipeline/recorder.h"
#include "collector/pipeline/resolver.h"
#include "common/pmu/cpu.h"
#include "common/text/shell.h"
#include "common/text/split.h"

namespace sepia::collector::perf_data {
namespace {

constexpr size_t kRowsPerCommit = 1 << 18;

result::Run describe_run(const Reader& reader, const ImportSettings& settings) {
    const Recording& recording = reader.recording();
    std::vector<std::string> words(recording.command.size());
    std::ranges::transform(recording.command, words.begin(), text::shell_word);
    if (!settings.stores_arguments && !words.empty()) words.resize(1);
    result::Traits traits{result::Trait::imported};
    if (is_of_hotspots(recording)) traits.add({result::Trait::plain_time});
    const std::optional<pmu::CpuModel> cpu = cpu_model_of(recording);
    result::Run run{.sepia_version = settings.sepia_version,
                    .analysis = is_of_hotspots(recording) ? "hotspots" : "events",
                    .command = text::join(words, " "),
                    .backend = "import",
                    .backend_reason = std::string(text::trim("recorded by perf " + recording.perf_version)),
                    .traits = traits,
                    .stacks = result::StackMode::none,
                    .host = recording.host,
                    .kernel = recording.kernel_release,
                    .cpu_model = cpu ? cpu->text() : "",
                    .cpu_name = recording.cpu_name,
                    .cpu_count = recording.cpu_count,
                    .threads_per_core = recording.threads_per_core,
                    .start_monotonic = reader.start()};
    if (!settings.cpu_model.empty()) run.cpu_model = settings.cpu_model;
    if (settings.threads_per_core != 0) run.threads_per_core = settings.threads_per_core;
    for (const RecordedEvent& event : recording.events) {
        const perf_event_attr& attributes = event.attributes;
        if (has_stacks(attributes)) run.stacks = std::min(run.stacks, result::StackMode::frame_pointers);
        if (has_stack_dumps(attributes) || has_branch_stacks(attributes))
            run.stacks = result::StackMode::full;
        if (has_stack_dumps(attributes))
            run.stack_copy_bytes = std::max(run.stack_copy_bytes, attributes.sample_stack_user);
    }
    return run;
}

// Reports show the first event unless asked for another, so those that have samples come first.
class EventRows {
public:
    EventRows(const Recording& recording, const std::vector<result::Sample>& first_samples, bool are_all) {
        std::vector<PlannedEvent> events = describe_events(recording);
        std::vector<uint64_t> samples(events.size());
        std::vector<uint64_t> periods(events.size());
        for (const result::Sample& sample : first_samples) {
            ++samples[sample.event];
            periods[sample.event] += sample.period;
        }
        row_of_.resize(events.size());
        for (const bool with_samples : {true, false}) {
            for (size_t index = 0; index < events.size(); ++index) {
                PlannedEvent& event = events[index];
                if ((samples[index] != 0) != with_samples) continue;
                const bool is_read = index < recording.events.size() &&
                                     (recording.events[index].attributes.sample_type & PERF_SAMPLE_READ) != 0;
                if (!with_samples && !event.is_sampled() && (are_all || !is_read)) continue;
                if (!event.is_sampled()) {
                    // Its leader's samples read it.
                    event.frequency = events[event.group].frequency;
                    if (event.frequency == 0)
                        event.period =
                            std::max<uint64_t>(periods[index] / std::max<uint64_t>(samples[index], 1), 1);
                }
                row_of_[index] = rows_.size();
                rows_.push_back(event);
            }
        }
    }

    const std::vector<PlannedEvent>& rows() const { return rows_; }

    // Leaves out the samples of an event that was not meant to have any.
    void renumber(std::vector<result::Sample>& samples) const {
        std::erase_if(samples, [this](const result::Sample& sample) { return !row_of_[sample.event]; });
        for (result::Sample& sample : samples) sample.event = row_of_[sample.event].value_or(0);
    }

private:
    std::vector<PlannedEvent> rows_;
    std::vector<std::optional<result::EventId>> row_of_;
};

}  // namespace

bool is_of_hotspots(const Recording& recording) {
    const std::vector<PlannedEvent> events = describe_events(recording);
    const auto first = std::ranges::find_if(events, &PlannedEvent::is_sampled);
    return first != events.end() && (first->measures_cpu_time || first->event.unit == EventUnit::cycles);
}

Imported import_recording(Reader& reader, const std::string& part_path, const ImportSettings& settings,
                          os::Progress& progress) {
    const Recording& recording = reader.recording();
    RecordedModules modules(recording, settings.search_directories, settings.kallsyms);
    Resolver resolver({.events = describe_events(recording),
                       .start = reader.start(),
                       .search_directories = settings.search_directories,
                       .recorded = &modules,
                       .processes = {.arguments = {settings.stores_arguments}}},
                      settings.ledgers);
    Imported imported;
    std::optional<EventRows> events;
    std::optional<Recorder> recorder;
    const auto commit = [&](bool is_last) {
        Increment increment = resolver.take_increment();
        increment.part_end.reset();  // A recording does not have the kernel's account of CPU time.
        if (!recorder) {
            events.emplace(recording, increment.samples, is_last);
            result::Run run = describe_run(reader, settings);
            if (!events->rows().empty() && events->rows().front().event.pmu == pt::kPmu)
                run.traits.add({result::Trait::exact_counts});
            recorder.emplace(part_path, std::move(run), events->rows(), settings.search_directories,
                             result::Readers::owner);
        }
        // A trace's samples have stacks, whatever the others have.
        if (std::ranges::any_of(increment.samples,
                                [&](const auto& one) { return one.event >= recording.events.size(); }))
            recorder->run().stacks = result::StackMode::full;
        events->renumber(increment.samples);
        imported.samples += increment.samples.size();
        append(imported.notes, increment.notes);
        recorder->commit(std::move(increment));
    };

    RecordBatch last;
    last.part_end.emplace();
    for (RecordBatch batch; reader.read(batch);) {
        last.horizon = batch.horizon;
        resolver.resolve(batch);
        if (resolver.pending_rows() > kRowsPerCommit) commit(false);
        if (reader.size() != 0) progress.update("Reading MiB", reader.position() >> 20, reader.size() >> 20);
    }
    resolver.resolve(last);
    commit(true);
    progress.clear();

    Notes last_notes = modules.notes();
    append(last_notes, reader.damage());
    for (const Note& note : last_notes) recorder->add_note(note);
    const Nanoseconds end = recording.written != 0 ? recording.written : os::read_clock(CLOCK_REALTIME);
    recorder->run().start_realtime = end - std::min(end, recorder->run().elapsed);
    recorder->finish();
    imported.events = events->rows().size();
    for (const auto& problem : recorder->finalize(progress)) imported.notes.push_back(warning(problem));
    append(imported.notes, last_notes);
    return imported;
}

}  // namespace sepia::collector::perf_data
