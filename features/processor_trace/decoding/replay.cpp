#include "features/processor_trace/decoding/replay.h"

#include <fmt/format.h>

#include <list>

#include "common/result/unknown_cpu.h"
#include "features/processor_trace/decoding/call_follower.h"
#include "features/processor_trace/decoding/gap_notes.h"

namespace sepia::collector::pt {
namespace {

using features::GapCause;

struct Loss {
    Nanoseconds from = 0;
    Nanoseconds to = 0;
    GapCause cause = GapCause::overflow;
};

struct Cursor {
    uint32_t key = 0;  // Its CPU or thread.
    const Stream& stream;
    StreamDecoder decoder;
    Step next;  // The `entered` at which it waits for the others.
    std::optional<Loss> gap;
};

class Replay {
public:
    Replay(Trace& trace, TaskHistory& history, LedgerContext& context, result::EventId instructions,
           Nanoseconds end)
        : trace_(trace),
          history_(history),
          code_(context),
          rows_(context, code_, instructions, end),
          following_{context, code_, rows_, trace.is_filtered},
          end_(end) {}

    void run() {
        std::list<Cursor> cursors;
        std::multimap<Nanoseconds, Cursor*> waiting;
        for (auto& [key, stream] : trace_.streams) {
            std::erase_if(stream.turns, [](const Turn& turn) { return turn.tid == UINT32_MAX; });
            std::ranges::stable_sort(stream.turns, {}, &Turn::time);
            waiting.emplace(0,
                            &cursors.emplace_back(Cursor{key, stream, {trace_, stream}, {Step::Kind::left}}));
        }
        while (!waiting.empty() && !rows_.is_full()) {
            Cursor& cursor = *waiting.extract(waiting.begin()).mapped();
            if (take_turn(cursor)) waiting.emplace(cursor.decoder.time(), &cursor);
        }
        for (auto& [thread, follower] : followers_) {
            catch_up(thread.first, UINT64_MAX, follower);
            follower.finish();
        }
        const bool is_timed =
            std::ranges::any_of(cursors, [](const Cursor& one) { return one.decoder.time() != 0; });
        conclude(is_timed, !waiting.empty());
    }

private:
    // False at the stream's end.
    bool take_turn(Cursor& cursor) {
        CallFollower* follower = nullptr;
        TracedCode::Image* image = nullptr;
        Step step = cursor.next;
        if (step.kind == Step::Kind::entered) {
            std::tie(follower, image) = enter(cursor);
            if (follower != nullptr) follower->follow(step, last_time_ = cursor.decoder.time());
        }
        for (step = cursor.decoder.next(); step.kind != Step::Kind::entered && step.kind != Step::Kind::end;
             step = cursor.decoder.next()) {
            if (step.kind == Step::Kind::gap) {
                begin_gap(cursor, step, image);
            } else if (follower != nullptr) {
                follower->follow(step, cursor.decoder.time());
                last_time_ = cursor.decoder.time();
            }
            if (rows_.is_full()) return true;
        }
        if (cursor.gap) end_gap(cursor, *cursor.gap, step.kind == Step::Kind::end);
        cursor.gap.reset();
        cursor.next = step;
        if (step.kind == Step::Kind::end && cursor.stream.was_cut) note_cut(cursor);
        return step.kind != Step::Kind::end;
    }

    // The limit cuts each CPU's stream at another time. What a thread did there is missing from its later
    // turns.
    void note_cut(const Cursor& cursor) {
        for (const Turn& turn : turns_from(cursor.stream, cursor.decoder.time())) {
            Nanoseconds& since = cut_since_.try_emplace(turn.tid, turn.time).first->second;
            since = std::min(since, turn.time);
        }
    }

    static std::span<const Turn> turns_from(const Stream& stream, Nanoseconds time) {
        auto first = std::ranges::lower_bound(stream.turns, time, {}, &Turn::time);
        if (first == stream.turns.end() && !stream.turns.empty()) --first;
        return {first, stream.turns.end()};
    }

    CallFollower& follower_of(TrackedThread& thread) {
        return followers_.try_emplace({thread.tid, &thread}, following_, thread).first->second;
    }

    // No follower for a thread whose trace has been cut.
    std::pair<CallFollower*, TracedCode::Image*> enter(Cursor& cursor) {
        const Nanoseconds time = cursor.decoder.time();
        const std::span<const Turn> turns = turns_from(cursor.stream, time);
        const TaskId task = !turns.empty()     ? TaskId{turns.front().pid, turns.front().tid}
                            : trace_.is_by_cpu ? TaskId{UINT32_MAX, UINT32_MAX}
                                               : TaskId{0, cursor.key};
        // Without times, the program is the one that its thread ran last.
        const Nanoseconds when = time != 0 ? time : UINT64_MAX;
        TrackedThread& thread = history_.thread_at(task, when);
        TracedCode::Image& image = code_.image_of(history_.code_at(*thread.process, when));
        cursor.decoder.use(image.for_decoder.get(),
                           [&image](RuntimeAddress address) { return TracedCode::has_code(image, address); });
        if (const auto cut = cut_since_.find(task.tid); cut != cut_since_.end() && time > cut->second)
            return {nullptr, &image};
        CallFollower& follower = follower_of(thread);
        catch_up(task.tid, when, follower);
        if (history_.has_pause_between(follower.time(), time)) follower.forget_stack();
        follower.begin_turn(image, trace_.is_by_cpu ? cursor.key : result::kUnknownCpu, time);
        return {&follower, &image};
    }

    void begin_gap(Cursor& cursor, const Step& step, TracedCode::Image* image) {
        if (cursor.gap) return;
        // An overflow bears the time of its end.
        const Nanoseconds from = image != nullptr && step.cause == GapCause::overflow && last_time_ != 0
                                     ? std::min(last_time_, cursor.decoder.time())
                                     : cursor.decoder.time();
        cursor.gap = {from, from, step.cause};
        gaps_.add(step.cause, step.cause == GapCause::missing_code && step.address != 0 && image != nullptr
                                  ? TracedCode::explain_absence(*image, step.address)
                                  : "");
    }

    // Every thread that had a turn within it has lost its stack by the time that it next runs.
    void end_gap(const Cursor& cursor, Loss gap, bool is_last) {
        gap.to = is_last ? std::max(end_, gap.from) : cursor.decoder.time();
        if (cursor.stream.turns.empty()) losses_.emplace(trace_.is_by_cpu ? UINT32_MAX : cursor.key, gap);
        const std::span<const Turn> turns = turns_from(cursor.stream, gap.from);
        for (size_t index = 0; index < turns.size(); ++index) {
            const bool is_final = turns[index].time >= gap.to || index + 1 == turns.size();
            if (!is_final && turns[index + 1].tid == turns[index].tid) continue;
            const Nanoseconds to =
                is_final && !is_last ? gap.to : std::clamp(turns[index].time, gap.from, gap.to);
            losses_.emplace(turns[index].tid, Loss{gap.from, to, gap.cause});
            gap.from = to;
            if (is_final) break;
        }
    }

    void catch_up(uint32_t tid, Nanoseconds time, CallFollower& follower) {
        for (auto loss = losses_.lower_bound(tid); loss != losses_.end() && loss->first == tid;) {
            if (loss->second.to > time) {
                ++loss;
                continue;
            }
            follower.lose(loss->second.from, loss->second.to, loss->second.cause);
            loss = losses_.erase(loss);
        }
    }

    void conclude(bool is_timed, bool has_too_many_rows) {
        LedgerContext& context = following_.context;
        rows_.write({.bytes = trace_.bytes,
                     .gaps = gaps_.count(),
                     .is_timed = is_timed,
                     .was_cut = trace_.was_cut || has_too_many_rows});
        // The summary of a recording that has samples too is of those, which the trace's faults do not touch.
        const bool has_samples = std::ranges::any_of(context.events(), [](const PlannedEvent& one) {
            return one.is_sampled() && one.event.pmu != kPmu;
        });
        const auto say = [&](std::string text) {
            context.add_note({std::move(text), warning_if(!has_samples)});
        };
        for (std::string& text : gaps_.notes()) say(std::move(text));
        if (has_too_many_rows) {
            say(fmt::format(
                "The trace has too many different stacks, and was decoded only up to {:.3f} s. Trace one "
                "function, or a shorter time.",
                to_seconds(last_time_ - std::min(last_time_, context.timeline().part_start()))));
        } else if (trace_.was_cut) {
            say(fmt::format(
                "The trace was cut at its limit of {:g} MiB, and nothing after that is counted. Raise "
                "--trace-limit, or trace one function or a shorter time.",
                static_cast<double>(trace_.limit) / (1 << 20)));
        }
    }

    Trace& trace_;
    TaskHistory& history_;
    TracedCode code_;
    TraceRows rows_;
    Following following_;
    Nanoseconds end_;
    Nanoseconds last_time_ = 0;
    std::map<std::pair<uint32_t, const TrackedThread*>, CallFollower> followers_;
    std::multimap<uint32_t, Loss> losses_;       // By thread, until it runs again.
    std::map<uint32_t, Nanoseconds> cut_since_;  // By thread.
    GapNotes gaps_;
};

}  // namespace

void replay(Trace& trace, TaskHistory& history, LedgerContext& context, result::EventId instructions,
            Nanoseconds end) {
    Replay(trace, history, context, instructions, end).run();
}

}  // namespace sepia::collector::pt
