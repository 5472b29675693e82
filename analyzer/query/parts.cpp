#include "analyzer/query/parts.h"

#include <algorithm>

#include "analyzer/query/read_ahead.h"
#include "common/os/files.h"
#include "common/os/progress.h"
#include "common/result/directory.h"
#include "common/result/intervals.h"
#include "common/text/shell.h"

namespace sepia::analyzer {
namespace {

// By their names alone, so that a minute of a week's results reads one file.
std::vector<std::string> parts_within(const std::vector<std::string>& paths, const ClockRange& range) {
    std::vector<std::string> kept;
    for (size_t index = 0; index < paths.size(); ++index) {
        const Nanoseconds start = result::interval_start(paths[index]).value_or(0);
        const auto next = index + 1 < paths.size() ? result::interval_start(paths[index + 1]) : std::nullopt;
        if (start < range.until && next.value_or(UINT64_MAX) > range.since) kept.push_back(paths[index]);
    }
    return kept;
}

// A running collector removes old intervals.
bool is_absent_interval(const std::string& path) {
    return result::interval_start(path) && !os::exists(path);
}

// "--pid 12 -- sleep 3" keeps its scope.
void drop_arguments(std::string& command) {
    const std::vector<std::string_view> words = text::split_shell_words(command);
    auto program = words.begin();
    if (command.starts_with("--")) {
        program = std::ranges::find(words, "--");
        if (program != words.end()) ++program;
    }
    if (program != words.end()) command.resize(program->data() + program->size() - command.data());
}

}  // namespace

Parts::Parts(const std::string& result, bool shows_progress, ClockRange range, FrameView view,
             Charging charging)
    : name_(result),
      range_(range),
      view_(view),
      charging_(std::move(charging)),
      shows_progress_(shows_progress) {
    const std::vector<std::string> all = result::find_parts(result);
    if (name_.empty()) name_ = os::directory_name(all.at(0));
    if (name_.starts_with("./") && name_.size() > 2) name_.erase(0, 2);

    paths_ = range.is_everything() ? all : parts_within(all, range);
    std::optional<result::Part> first;
    while (!paths_.empty() && !(first = read(paths_.front()))) paths_.erase(paths_.begin());
    if (!first && !left_out_.empty()) throw Error(left_out_.begin()->second);
    if (!first) throw Error(name_ + " has nothing in that range of time. Widen --since and --until.");
    has_ranks_ = first->run.rank.has_value();
    origin_ = first->run.start_realtime;
    for (size_t index = 1; has_ranks_ && index < paths_.size(); ++index) {
        if (const auto run = result::read_run(paths_[index]))
            origin_ = std::min(origin_, run->start_realtime);
    }
    origin_ = std::max(origin_, range.since);
    if (paths_.size() > 1) return;
    loaded_.push_back(std::move(*first));
    paths_.clear();
}

Parts::Parts(std::string name, std::vector<result::Part> parts, FrameView view, Charging charging)
    : name_(std::move(name)), view_(view), charging_(std::move(charging)), loaded_(std::move(parts)) {
    for (result::Part& part : loaded_) change_stacks(part);
    if (loaded_.empty()) return;
    origin_ = loaded_.front().run.start_realtime;
    has_ranks_ = loaded_.front().run.rank.has_value();
}

std::optional<result::Part> Parts::read(const std::string& path) const {
    result::Part part;
    try {
        part = result::read_part(path);
        change_stacks(part);
    } catch (const Error& error) {
        if (!is_absent_interval(path)) left_out_[path] = error.what();
        return std::nullopt;
    }
    if (!cut_to_range(part.run)) return std::nullopt;
    return part;
}

void Parts::hide_arguments() {
    hides_arguments_ = true;
    for (result::Part& part : loaded_) drop_arguments(part.run.command);
}

void Parts::change_stacks(result::Part& part) const {
    show_frames(view_, part);
    charge_to_own_code(charging_, view_ != FrameView::native && has_script_frames(part), part);
}

bool Parts::cut_to_range(result::Run& run) const {
    const Nanoseconds end = run.start_realtime + run.elapsed;
    if (end < range_.since || run.start_realtime >= range_.until) return false;
    if (run.start_realtime < range_.since || end > range_.until) {
        // The kernel's accounts are of the whole part.
        run.user_time = run.system_time = run.collector_time = std::nullopt;
        run.elapsed = std::min(end, range_.until) - run.start_realtime;
    }
    return true;
}

void Parts::for_each(const std::function<void(const result::Part&)>& visit) const {
    for (const result::Part& part : loaded_) visit(part);
    os::Progress progress(shows_progress_);
    ReadAhead ahead(paths_);
    bool is_any_sound = paths_.empty();
    for (size_t index = 0; index < paths_.size(); ++index) {
        progress.update("Reading parts", index, paths_.size());
        DecodedPart* decoded = ahead.next();
        if (left_out_.contains(paths_[index])) continue;  // So that all passes agree.
        // Only `read` gives another view.
        if (decoded != nullptr &&
            (charging_.mode != CallStackMode::all || changes_frames(view_, decoded->part)))
            decoded = nullptr;
        std::optional<result::Part> part;
        if (decoded == nullptr) part = read(paths_[index]);
        if (decoded == nullptr ? !part : !cut_to_range(decoded->part.run)) continue;
        is_any_sound = true;
        if (hides_arguments_) drop_arguments((part ? *part : decoded->part).run.command);
        visited_ = decoded;
        visit(part ? *part : decoded->part);
        visited_ = nullptr;
    }
    if (!is_any_sound && !left_out_.empty()) throw Error(left_out_.begin()->second);
}

Nanoseconds Parts::since_origin(Nanoseconds realtime) const {
    return std::max(realtime, origin_) - origin_;
}

void Parts::for_each_chunk(const result::Part& part,
                           const std::function<void(std::span<const result::Sample>)>& visit) const {
    os::Progress progress(shows_progress_ && paths_.empty());
    const uint64_t total = result::count_samples(part);
    uint64_t done = 0;
    std::vector<result::Sample> moved;
    const auto visit_moved = [&](std::span<const result::Sample> samples) {
        progress.update("Reading samples", done += samples.size(), total);
        if (part.run.start_realtime == origin_ && range_.is_everything()) return visit(samples);
        moved.clear();
        for (const result::Sample& sample : samples) {
            const Nanoseconds time = part.run.start_realtime + sample.microseconds * kMicrosecond;
            if (!range_.holds(time)) continue;
            moved.emplace_back(sample).microseconds = since_origin(time) / kMicrosecond;
        }
        visit(moved);
    };
    if (visited_ != nullptr && &visited_->part == &part && visited_->samples) {
        constexpr size_t kRowsInCache = 256;
        const std::span<const result::Sample> all = *visited_->samples;
        for (size_t start = 0; start < all.size(); start += kRowsInCache)
            visit_moved(all.subspan(start, std::min(kRowsInCache, all.size() - start)));
        return;
    }
    bool is_in_visitor = false;
    try {
        result::for_each_sample_chunk(part, [&](std::span<const result::Sample> samples) {
            is_in_visitor = true;
            visit_moved(samples);
            is_in_visitor = false;
        });
    } catch (const Error& error) {
        if (!is_in_visitor && !paths_.empty())
            was_interrupted_ = left_out_.emplace(part.path, error.what()).second;
        throw;
    }
}

}  // namespace sepia::analyzer
