#include "features/latency/stored_waits.h"

#include <bit>
#include <cmath>
#include <map>
#include <numbers>

#include "analyzer/query/idle.h"
#include "common/result/feature_table.h"
#include "common/result/waits.h"
#include "common/text/split.h"
#include "features/latency/part_reading.h"

namespace sepia::analyzer::latency {
namespace {

using result::Timing;
using result::Waits;

// Slices of one wait are timed to the microsecond.
constexpr uint64_t kLargestSeamMicroseconds = 10;
constexpr uint64_t kMostPiecesOfRow = 8;
constexpr int kFarthestClass = 2;

Basis basis_of(const result::Part& part, result::LabelId labels) {
    const result::Label& label = part.labels[labels];
    if (label.key != result::waits::kBasisKey) return Basis::seen;
    return label.value == result::waits::kEstimated ? Basis::estimated : Basis::unseen;
}

// The waits that were seen, by thread and by the power of two of their length.
class SeenWaits {
public:
    explicit SeenWaits(const std::vector<LikeWaits>& all) {
        for (const auto& [row, basis, has_longest] : all) {
            if (basis != Basis::seen || row.length == 0) continue;
            Class& like = classes_[{row.thread, std::bit_width(row.length)}];
            // The chance that a snapshot meets a wait grows with its length.
            const double weight = static_cast<double>(row.count) / static_cast<double>(row.length);
            like.weights.push_back(weight + (like.weights.empty() ? 0 : like.weights.back()));
            like.rows.push_back(&row);
        }
    }

    // Null where the thread has none of about that length. Successive picks spread evenly over those that it
    // has.
    const Waits* pick(const Waits& unseen) {
        const int own = static_cast<int>(std::bit_width(unseen.length));
        for (int step = 0; step <= 2 * kFarthestClass; ++step) {
            const auto found =
                classes_.find({unseen.thread, own + (step % 2 == 0 ? -step / 2 : (step + 1) / 2)});
            if (found == classes_.end()) continue;
            auto& [rows, weights, position] = found->second;
            position = std::fmod(position + std::numbers::phi, 1);
            return rows[std::ranges::lower_bound(weights, position * weights.back()) - weights.begin()];
        }
        return nullptr;
    }

private:
    struct Class {
        std::vector<const Waits*> rows;
        std::vector<double> weights;  // Each with all before it.
        double position = 0;
    };

    std::map<std::pair<result::ThreadId, int>, Class> classes_;
};

// Every wait's length is known, but not every wait's stack.
std::vector<LikeWaits> with_estimated_stacks(const std::vector<LikeWaits>& stored) {
    SeenWaits seen(stored);
    std::vector<LikeWaits> all;
    for (LikeWaits rest : stored) {
        // The longest wait stays in the last piece.
        for (uint64_t pieces = std::min(rest.row.count, kMostPiecesOfRow); rest.basis == Basis::unseen;
             --pieces) {
            const Waits* model = seen.pick(rest.row);
            if (model == nullptr) break;
            LikeWaits piece{rest.row, Basis::estimated, pieces == 1 && rest.has_longest};
            if (pieces > 1) {
                const Nanoseconds mean = rest.row.others / (rest.row.count - 1);
                piece.row.count = rest.row.count / pieces;
                piece.row.length = mean;
                piece.row.others = mean * (piece.row.count - 1);
                rest.row.count -= piece.row.count;
                rest.row.others -= piece.total();
            }
            piece.row.callers = model->callers;
            piece.row.leaf = model->leaf;
            piece.row.labels = model->labels;
            (pieces > 1 ? all.emplace_back() : rest) = piece;
        }
        all.push_back(rest);
    }
    return all;
}

// The label is "NAME (tid 123)".
result::ThreadOrNone waker_in(const result::Part& part, result::LabelId labels,
                              const std::map<uint32_t, result::ThreadId>& by_tid) {
    const std::string waker = label_value(part, labels, result::waits::kWakerKey);
    std::string_view last_word = std::string_view(waker).substr(waker.rfind(' ') + 1);
    const auto tid = text::parse_integer<uint32_t>(text::take_until(last_word, ')'));
    const auto found = tid ? by_tid.find(*tid) : by_tid.end();
    return found != by_tid.end() ? found->second + 1 : 0;
}

bool was_polled(const result::Part& part) {
    return part.run.traits.has(result::Trait::polled_states) ||
           part.run.traits.has(result::Trait::partly_polled);
}

// The first release kept only samples: slices of the waits that were seen, and sums of the others.
std::vector<LikeWaits> waits_in_samples(const result::Part& part) {
    std::vector<LikeWaits> all;
    std::map<uint32_t, result::ThreadId> by_tid;
    for (result::ThreadId id = 0; id < part.threads.size(); ++id) by_tid[part.threads[id].tid] = id;
    std::map<result::ThreadId, size_t> latest;
    const auto add = [&](const result::Sample& sample) {
        const Basis basis = basis_of(part, sample.labels);
        Waits row{.start_microseconds = sample.microseconds,
                  .length = sample.period,
                  .thread = sample.thread,
                  .cpu = sample.cpu,
                  .callers = sample.callers,
                  .leaf = sample.leaf,
                  .labels = sample.labels,
                  .timing = was_polled(part) ? Timing::polled : Timing::exact};
        if (basis != Basis::seen) {
            row.count = 0;
            return all.push_back({row, basis, false});
        }
        const auto [entry, is_first] = latest.try_emplace(sample.thread, all.size());
        Waits* before = is_first ? nullptr : &all[entry->second].row;
        if (before != nullptr && before->leaf == row.leaf && before->callers == row.callers &&
            before->start_microseconds + before->length / kMicrosecond + kLargestSeamMicroseconds >=
                row.start_microseconds) {
            before->length += row.length;
            return;
        }
        entry->second = all.size();
        row.waker = waker_in(part, sample.labels, by_tid);
        all.push_back({row});
    };
    result::for_each_sample_chunk(part, [&](std::span<const result::Sample> samples) {
        for (const result::Sample& sample : samples) {
            if (part.events[sample.event].state == result::ThreadState::blocked) add(sample);
        }
    });
    return all;
}

// Likewise. A window in which states are summed has a span of waiting if it had any wait.
std::vector<result::Stretch> stretches_in_spans(const result::Part& part) {
    std::vector<result::Stretch> all;
    std::map<result::ThreadId, result::Stretch> open;  // Of threads that have waited.
    for (const result::Span& span : part.spans) {
        if (span.thread == result::kEveryThread) continue;
        const auto found = open.find(span.thread);
        if (span.kind == result::SpanKind::blocked) {
            if (found != open.end() && found->second.microseconds * kMicrosecond >= result::Waits::kAlone)
                all.push_back(found->second);
            open[span.thread] = {.start_microseconds = span.start_microseconds + span.microseconds,
                                 .thread = span.thread,
                                 .timing = Timing::polled};
        } else if (found != open.end() &&
                   (span.kind == result::SpanKind::running || span.kind == result::SpanKind::runnable)) {
            found->second.microseconds += span.microseconds;
            if (span.kind == result::SpanKind::running)
                found->second.running_microseconds += span.microseconds;
        }
    }
    return all;
}

}  // namespace

std::vector<LikeWaits> waits_of(const result::Part& part) {
    if (!has_single_waits(part)) return waits_in_samples(part);
    std::vector<LikeWaits> stored;
    for (const Waits& row : result::read_rows<Waits>(part)) {
        // Polling knows only the mean of waits that fell together.
        const bool is_mean = row.timing == Timing::polled && (row.count > 1 || row.length < Waits::kAlone);
        stored.push_back({row, basis_of(part, row.labels), !is_mean});
    }
    return with_estimated_stacks(stored);
}

std::vector<result::Stretch> stretches_of(const result::Part& part) {
    std::vector<result::Stretch> stored = result::read_rows<result::Stretch>(part);
    // Spans that were made up by polling leave out the short waits.
    return has_single_waits(part) || !stored.empty() || was_polled(part) ? stored : stretches_in_spans(part);
}

}  // namespace sepia::analyzer::latency
