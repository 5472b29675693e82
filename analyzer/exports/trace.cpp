// Slices on one track must nest, and the format has a track for each thread alone. So a thread's tasks and
// its states each get a made-up thread beside it, as does each row that a feature draws.
#include "analyzer/exports/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analyzer/exports/thread_timelines.h"
#include "analyzer/exports/trace_strips.h"
#include "analyzer/query/selected_spans.h"
#include "analyzer/render/escapes.h"
#include "analyzer/render/numbers.h"
#include "analyzer/reports/drawing.h"
#include "analyzer/reports/views.h"

namespace sepia::analyzer {
namespace {

// Linux has no pid above 2^22, so adding this makes an id that is free, and in which the real one still
// shows.
constexpr uint64_t kIdStep = 10'000'000;
// Some 200 MB of JSON, which a browser still loads.
constexpr uint64_t kMostDrawnSpans = 1'000'000;

class EventWriter {
public:
    EventWriter(const Profile& profile, Output& output) : profile_(profile), output_(output) {
        for (FrameId id = 0; id < profile.frames.size(); ++id) {
            const uint32_t module = profile.frames[id].module;
            frames_.push_back(
                fmt::format(R"("cat":"stack","name":{}{})", json_text(frame_label(profile, id)),
                            module == kNone ? "" : argument("module", profile.modules[module].label)));
        }
    }

    void add_process(const ProcessKey& key, const ProcessTimeline& process) {
        const uint64_t pid = pid_of(key, process.name);
        for (const auto& [real_tid, thread] : process.threads) {
            const auto track = [&, tid = real_tid](const std::string& name) {
                const uint64_t id = free_id(tid, tids_);
                add_name("thread_name", pid, id, name);
                return fmt::format(R"("pid":{},"tid":{})", pid, id);
            };
            add_stacks(track(thread.name), thread.stacks);
            if (!thread.states.empty()) add_spans(track(thread.name + " state"), thread.states);
            if (!thread.tasks.empty()) add_spans(track(thread.name + " tasks"), thread.tasks);
        }
    }

    // These may overlap in any way, which the format's asynchronous events allow.
    void add_shared_spans(const std::vector<NamedSpan>& spans) {
        if (spans.empty()) return;
        const uint64_t pid = free_id(kIdStep, pids_);
        add_name("process_name", pid, pid, "Marks and spans");
        for (size_t id = 0; id < spans.size(); ++id) {
            const NamedSpan& span = spans[id];
            const std::string common = fmt::format(R"("pid":{0},"tid":{0},{1})", pid, naming(span));
            if (span.kind == result::SpanKind::mark) {
                add(fmt::format(R"("ph":"i","s":"g","ts":{},{})", span.start, common));
                continue;
            }
            for (const auto& [phase, time] : {std::pair('b', span.start), std::pair('e', span.end)})
                add(fmt::format(R"("ph":"{}","id2":{{"local":"{:#x}"}},"ts":{},{})", phase, id + 1, time,
                                common));
        }
    }

    // The format has no gaps, so where nothing was measured the last value stays.
    void add_counters(const std::vector<CounterTrack>& tracks, TimeRange range) {
        if (tracks.empty()) return;
        const uint64_t pid = free_id(kIdStep, pids_);
        add_name("process_name", pid, pid, "Counters");
        for (const auto& [name, unit, points] : tracks) {
            for (size_t index = 0; index < points.size() && points[index].microseconds < range.to; ++index) {
                const bool is_over =
                    index + 1 < points.size() && points[index + 1].microseconds <= range.from;
                if (is_over || !points[index].value) continue;
                add(fmt::format(R"("ph":"C","pid":{},"ts":{},"name":{},"args":{{"{}":{}}})", pid,
                                std::max(points[index].microseconds, range.from), json_text(name),
                                name_of(unit), *points[index].value));
            }
        }
    }

    // Returns how many spans overlapped too many others to be written.
    uint64_t add_drawing(const Drawing& drawing) {
        std::map<RowId, Strips> strips;
        uint64_t left_out = 0;
        for (const Drawing::Stroke& span : drawing.spans()) {
            const std::optional<size_t> strip = strips[span.from.row].place(span.from.time, span.to.time);
            if (strip) add_drawn_slice(drawing, span, *strip);
            left_out += strip ? 0 : 1;
        }
        uint64_t id = 0;
        for (const Drawing::Stroke& arrow : drawing.arrows()) {
            const std::string common = fmt::format(R"("id":{},"cat":"arrow","name":{}{})", ++id,
                                                   json_text(drawing[arrow.name].text), details_of(arrow));
            Nanoseconds earliest = 0;
            for (const auto& [phase, end] :
                 {std::pair(R"("s")", arrow.from), {R"("f","bp":"e")", arrow.to}}) {
                const std::optional<Strips::Foothold> held = strips[end.row].foothold(end.time);
                // A flow needs a slice at each end, and the span may have been too short to keep.
                if (!held) add_drawn_slice(drawing, {end, {end.row, end.time + 1}, arrow.name}, 0);
                earliest = std::max(earliest, held ? held->time : end.time);
                add(fmt::format(R"("ph":{},{},"ts":{},{})", phase,
                                track_of(drawing, end.row, held ? held->strip : 0), microseconds(earliest),
                                common));
            }
        }
        return left_out;
    }

private:
    static std::string microseconds(Nanoseconds time) {
        return fmt::format("{}.{:03}", time / kMicrosecond, time % kMicrosecond);
    }

    static std::string details_of(const Drawing::Stroke& stroke) {
        return stroke.details.empty() ? "" : argument("details", stroke.details);
    }

    uint64_t pid_of(const ProcessKey& key, const std::string& name) {
        const auto [entry, is_new] = processes_.try_emplace(key);
        if (is_new) {
            entry->second = free_id(std::get<0>(key), pids_);
            add_name("process_name", entry->second, entry->second, name);
        }
        return entry->second;
    }

    const std::string& track_of(const Drawing& drawing, RowId id, size_t strip) {
        std::string& track = drawn_tracks_[{id, strip}];
        if (!track.empty()) return track;
        const RowOwner& owner = drawing[id].owner;
        const uint64_t pid =
            pid_of({owner.pid, owner.host, owner.rank}, process_label(owner.process, owner.rank));
        // The real id is the thread's own, even where it has no samples.
        const uint64_t tid = free_id(kIdStep + owner.tid, tids_);
        const std::string name = owner.tid == 0 ? owner.name : owner.name + " " + drawing[id].track;
        add_name("thread_name", pid, tid, strip == 0 ? name : fmt::format("{} ({})", name, strip + 1));
        return track = fmt::format(R"("pid":{},"tid":{})", pid, tid);
    }

    void add_drawn_slice(const Drawing& drawing, const Drawing::Stroke& span, size_t strip) {
        if (!output_.wants_more()) return;
        add(fmt::format(R"("ph":"X",{},"ts":{},"dur":{},"cat":{},"name":{}{})",
                        track_of(drawing, span.from.row, strip), microseconds(span.from.time),
                        microseconds(span.to.time - span.from.time), json_text(drawing[span.from.row].track),
                        json_text(drawing[span.name].text), details_of(span)));
    }

    static std::string argument(const char* key, std::string_view value) {
        return fmt::format(R"(,"args":{{"{}":{}}})", key, json_text(value));
    }

    // Ranks on different hosts can have the same ids, and Perfetto keeps 0 for idle time.
    static uint64_t free_id(uint64_t id, std::set<uint64_t>& taken) {
        while (id == 0 || !taken.insert(id).second) id += kIdStep;
        return id;
    }

    static std::string naming(const NamedSpan& span) {
        const char* kind = span_kind_name(span.kind);
        if (span.kind < result::SpanKind::running)
            return fmt::format(R"("cat":"{}","name":{})", kind,
                               json_text(span.label.empty() ? kind : span.label));
        return fmt::format(R"("cat":"state","name":"{}"{})", kind,
                           span.label.empty() ? "" : argument("summed_over_us", span.label));
    }

    void add(std::string_view fields) {
        output_.write(std::exchange(is_first_, false) ? "\n{" : ",\n{");
        output_.write(fields);
        output_.write("}");
    }

    void add_name(const char* what, uint64_t pid, uint64_t tid, const std::string& name) {
        add(fmt::format(R"("ph":"M","pid":{},"tid":{},"name":"{}"{})", pid, tid, what,
                        argument("name", name)));
    }

    void add_slice(const std::string& track, const Stretch& time, const std::string& naming) {
        add(fmt::format(R"("ph":"X",{},"ts":{},"dur":{},{})", track, time.start, time.end - time.start,
                        naming));
    }

    void add_spans(const std::string& track, const std::vector<NamedSpan>& spans) {
        for (const NamedSpan& span : spans) add_slice(track, span, naming(span));
    }

    // A frame's slice lasts while one sample after another holds it. Callers come before their callees,
    // since that order decides among slices of the same extent.
    void add_stacks(const std::string& track, const std::vector<TimedStack>& stacks) {
        std::vector<TimedStack> slices;
        std::vector<size_t> open;
        std::vector<NodeId> path;
        for (const TimedStack& stack : stacks) {
            path.clear();
            for (NodeId id = stack.node; profile_.nodes[id].parent != kNone; id = profile_.nodes[id].parent)
                path.push_back(id);
            size_t kept = 0;
            for (; kept < open.size() && !path.empty(); ++kept, path.pop_back()) {
                TimedStack& slice = slices[open[kept]];
                if (slice.node != path.back() || slice.end != stack.start) break;
                slice.end = stack.end;
            }
            for (open.resize(kept); !path.empty(); path.pop_back()) {
                open.push_back(slices.size());
                slices.push_back({{stack.start, stack.end}, path.back()});
            }
        }
        for (size_t index = 0; index < slices.size() && output_.wants_more(); ++index)
            add_slice(track, slices[index], frames_[profile_.nodes[slices[index].node].frame]);
    }

    const Profile& profile_;
    Output& output_;
    std::vector<std::string> frames_;  // The fields that name each.
    std::set<uint64_t> pids_, tids_;
    std::map<ProcessKey, uint64_t> processes_;
    std::map<std::pair<RowId, size_t>, std::string> drawn_tracks_;  // The fields that name each.
    bool is_first_ = true;
};

}  // namespace

Notes write_trace(const Parts& parts, const Profile& profile, const std::vector<ReportEntry>& reports,
                  Output& output) {
    Query query = profile.query;
    query.keys = {Key::function};
    const Timelines timelines = read_timelines(parts, query);
    output.write(R"({"traceEvents":[)");
    EventWriter events(timelines.profile, output);
    ThreadKeys sampled;
    for (const auto& [key, process] : timelines.processes) {
        events.add_process(key, process);
        for (const auto& [tid, thread] : process.threads)
            sampled.emplace(std::get<2>(key), std::get<0>(key), tid);
    }
    const Drawing drawing = drawing_of(reports, parts, profile.query, kMostDrawnSpans, std::move(sampled));
    const uint64_t crowded_out = events.add_drawing(drawing);
    events.add_shared_spans(timelines.spans);
    events.add_counters(counter_tracks(reports, parts, profile.query), query.time);
    output.write("\n],\"displayTimeUnit\":\"ms\"}\n");

    Notes notes;
    for (const std::string& sentence : drawing.limits()) notes.push_back(warning(sentence));
    if (crowded_out != 0) {
        notes.push_back(
            warning(fmt::format("The trace lacks {}, each of which overlaps {} others on its row.",
                                counted(crowded_out, "span"), Strips::kMost)));
    }
    if (!notes.empty())
        notes.back().text += " To see more of a part of the run, export it with --time-filter.";
    return notes;
}

}  // namespace sepia::analyzer
