#include "features/mpi/report/timeline.h"

#include <fmt/format.h>

#include "analyzer/render/numbers.h"
#include "features/mpi/replay/clocks.h"
#include "features/mpi/replay/replay.h"

namespace sepia::analyzer::mpi {
namespace {

Hue hue_of(const JobSite& site) {
    if (site.role >= Role::barrier && site.role <= Role::neighbours) return Hue::together;
    if (site.role == Role::wait || site.role == Role::test || site.role == Role::probe) return Hue::wait;
    if (site.role == Role::receive || site.role == Role::send_receive)
        return site.blocks ? Hue::wait : Hue::transfer;
    const bool is_transfer = (site.role >= Role::send && site.role <= Role::start) ||
                             site.role == Role::one_sided || site.role == Role::file;
    return is_transfer ? Hue::transfer : Hue::other;
}

Nanoseconds from_origin(Time time) {
    return std::max<Time>(time, 0);
}

std::string describe_call(const Call& call, const JobSite& site) {
    std::string text = "Called from " + place_of(site);
    if (call.is_idle) text += fmt::format("\n{} that found nothing", counted(call.count, "poll"));
    if (call.is_unfinished) text += "\nIt had not returned";
    if (call.bytes != 0) text += "\n" + format_value(call.bytes, Style::bytes);
    if (call.messages.size() != 1 || call.messages.front().peer < 0) return text;
    const Message& message = call.messages.front();
    if (message.step == Step::collective || message.step == Step::collective_done ||
        message.step == Step::awaits_collective)
        return text + fmt::format("\nRoot: rank {}", message.peer);
    const bool sends =
        message.step == Step::send || message.step == Step::send_done || message.step == Step::awaits_send;
    return text + fmt::format("\n{} rank {}{}", sends ? "To" : "From", message.peer,
                              message.tag == kAny ? "" : fmt::format(", tag {}", message.tag));
}

class Draughtsman final : public Listener {
public:
    Draughtsman(const Job& job, Drawing& drawing)
        : job_(job), drawing_(drawing), message_(drawing.name("Message", Hue::transfer)) {
        for (const JobThread& thread : job.threads) rows_.push_back(drawing.row(thread.owner, "MPI"));
        for (const JobSite& site : job.sites) names_.push_back(drawing.name(site.call, hue_of(site)));
    }

    void on_call(const CallStream& stream) override {
        const RowId row = rows_[stream.thread()];
        const Nanoseconds start = from_origin(stream.time().from);
        const Nanoseconds end = from_origin(stream.time().to);
        if (stream.time().to < 0 || !drawing_.wants_span(row, start, end)) return;
        drawing_.add_span(row, start, end, names_[stream.site()],
                          describe_call(stream.call(), job_.sites[stream.site()]));
    }

    void on_delivery(const Delivery& delivery) override {
        const auto& [send, receive, bytes, tag] = delivery;
        if (send.time.from < 0) return;
        const RowTime from{rows_[send.thread], from_origin(send.time.from)};
        const RowTime to{rows_[receive.thread], from_origin(std::max(receive.time.to, send.time.from))};
        const Nanoseconds worth = std::max(send.time.length(), receive.time.length());
        if (!drawing_.wants_arrow(from, to, worth)) return;
        drawing_.add_arrow(
            from, to, worth, message_,
            fmt::format("From rank {} to rank {}, tag {}\n{}", job_.number_of_thread(send.thread),
                        job_.number_of_thread(receive.thread), tag, format_value(bytes, Style::bytes)));
    }

private:
    const Job& job_;
    Drawing& drawing_;
    NameId message_;
    std::vector<RowId> rows_;    // By thread.
    std::vector<NameId> names_;  // By site.
};

}  // namespace

void draw_calls(const Parts& parts, const Query& /*query*/, Drawing& drawing) {
    if (!has_mpi_trace(parts)) return;
    // The drawing does its own filtering.
    Job job = load_job(parts, {}, Samples::left_out);
    if (const Time moved = correct_clocks(job); moved != 0) {
        drawing.add_limit(fmt::format(
            "MPI calls are moved by up to {:.3f} ms, to correct the hosts' clocks. Samples are not.",
            1e3 * seconds_of(moved)));
    }
    Draughtsman draughtsman(job, drawing);
    replay(job, draughtsman, Depth::messages);
    Time cutoff = kNever;
    for (const JobRank& rank : job.ranks) cutoff = std::min(cutoff, rank.cutoff.value_or(kNever));
    if (cutoff != kNever) {
        drawing.add_limit(
            fmt::format("The MPI trace reached its size limit at {}, and has only totals from there on.",
                        format_seconds(seconds_of(cutoff))));
    }
}

}  // namespace sepia::analyzer::mpi
