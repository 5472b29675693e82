#include "features/terminal/model/model.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/reports/views.h"

namespace sepia::terminal {
namespace {

// For what is of the whole result. Keeping the frames saves reading it again.
Choice all_samples(const Choice& choice) {
    return {.frames = choice.frames, .charging = choice.charging};
}

}  // namespace

void Model::replace(std::shared_ptr<const Recording> recording) {
    sources_.recording = std::move(recording);
    ++replacements_;
}

SharedFigures Model::functions() {
    return read(functions_, "", Figures::quickly);
}

SharedFigures Model::tree() {
    SharedFigures figures = functions();
    return !figures || figures->has_tree() ? figures : read(tree_, "", Figures::with_tree);
}

const std::string& Model::failure() const {
    return functions_.failure().empty() && functions_.is_current() ? tree_.failure() : functions_.failure();
}

std::shared_ptr<const Offers> Model::offers() {
    return read_for(all_samples(choice), offers_, {"", version()},
                    [reports = sources_.reports](const Opened& opened, const Interest&) {
                        return offers_of(*opened.parts, reports);
                    });
}

std::shared_ptr<const Activity> Model::activity(TimeRange axis, int steps) {
    const Question question{fmt::format("{} {} {}", axis.from, axis.to, samples_key(choice)),
                            fmt::format("{} {}", version(), steps)};
    return activity_.get(
        workers_, Lane::reading, question,
        [recording = sources_.recording, chosen = choice, axis, steps](const Interest& interest) {
            Activity activity{axis.is_everything() ? recording->extent() : axis,
                              std::vector<double>(std::max(steps, 1))};
            recording->measure(chosen, activity, interest);
            return activity;
        });
}

std::shared_ptr<const std::vector<CounterTrack>> Model::counters() {
    return read_for(all_samples(choice), counters_, {},
                    [reports = sources_.reports](const Opened& opened, const Interest&) {
                        return counter_tracks(reports, *opened.parts, opened.query);
                    });
}

std::shared_ptr<const Notes> Model::warnings() {
    // A live recording has other parts for each range of time, and a result has not.
    Choice chosen = all_samples(choice);
    if (replacements_ != 0) chosen.query.time = choice.query.time;
    const Question question{"",
                            fmt::format("{} {} {}", version(), chosen.query.time.from, chosen.query.time.to)};
    return read_for(chosen, warnings_, question,
                    [](const Opened& opened, const Interest&) { return warnings_of(*opened.parts); });
}

void Model::read_ahead() {
    reads_ahead_ = true;
    tree();
    warnings();
}

Notes Model::notes_so_far() {
    const SharedFigures figures = functions();
    Notes notes = figures ? figures->profile().warnings : Notes();
    if (const auto of_run = reads_ahead_ ? warnings() : nullptr) append(notes, *of_run);
    std::ranges::stable_sort(notes, std::greater{}, &Note::is_warning);
    return notes;
}

}  // namespace sepia::terminal
