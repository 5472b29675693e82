// All that the screens show, for the present choice. Each answer is null until a worker has made it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "features/terminal/model/figures.h"
#include "features/terminal/model/offers.h"

namespace sepia::terminal {

struct Sources {
    std::shared_ptr<const Recording> recording;
    std::vector<ReportEntry> reports;  // The summary first.
    FileSearch search;
};

// For the screen's thread.
class Model {
public:
    Model(Sources sources, Choice first) : choice(std::move(first)), sources_(std::move(sources)) {}

    Choice choice;

    const Sources& sources() const { return sources_; }
    Workers& workers() { return workers_; }

    // A later state of what is being browsed. Answers of the one before stand in meanwhile.
    void replace(std::shared_ptr<const Recording> recording);

    SharedFigures functions();  // Perhaps without a tree.
    SharedFigures tree();
    const std::string& failure() const;  // Of those two.

    std::shared_ptr<const Offers> offers();
    std::shared_ptr<const Activity> activity(TimeRange axis, int steps);  // The whole extent for everything.
    std::shared_ptr<const std::vector<CounterTrack>> counters();

    // Asks for what no screen has needed yet: the tree, and the summary's warnings.
    void read_ahead();
    Notes notes_so_far();  // Warnings first.

    // What `make(opened, interest)` gives for the present choice.
    template <class Value, class Make>
    std::shared_ptr<const Value> read(Later<Value>& later, const std::string& subject, Make make) {
        return read_for(choice, later, {subject + '\0' + figures_key(choice), version()}, std::move(make));
    }

    template <class Value, class Make>
    std::shared_ptr<const Value> read_for(const Choice& chosen, Later<Value>& later, const Question& question,
                                          Make make) {
        return later.get(
            workers_, Lane::reading, question,
            [recording = sources_.recording, chosen, make = std::move(make)](const Interest& interest) {
                const Opened opened = recording->open(chosen);
                return opened.parts->despite_damage([&] { return make(opened, interest); });
            });
    }

    // What `make(source)` gives, where `source` is another answer for the present choice.
    template <class Value, class Source, class Make>
    std::shared_ptr<const Value> derive(Later<Value>& later, Question question,
                                        std::shared_ptr<const Source> source, Make make) {
        if (!source) return nullptr;
        question.subject += '\0' + figures_key(choice);
        question.version +=
            '\0' + version() + ' ' + std::to_string(reinterpret_cast<uintptr_t>(source.get()));
        return later.get(
            workers_, Lane::deriving, question,
            [source = std::move(source), make = std::move(make)](const Interest&) { return make(source); });
    }

    std::string version() const { return std::to_string(replacements_); }

private:
    std::shared_ptr<const Notes> warnings();

    Sources sources_;
    uint64_t replacements_ = 0;
    bool reads_ahead_ = false;
    Workers workers_;  // Before the answers, which call their work off as they go.
    Later<Figures> functions_, tree_;
    Later<Offers> offers_;
    Later<Activity> activity_;
    Later<std::vector<CounterTrack>> counters_;
    Later<Notes> warnings_;
};

}  // namespace sepia::terminal
