#include "collector/import/perf_data/tracepoint_labels.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "common/os/error.h"

namespace sepia::collector::perf_data {
namespace {

bool is_tracepoint(const RecordedEvent& event) {
    return event.attributes.type == PERF_TYPE_TRACEPOINT;
}

// libtraceevent trusts the kernel, and crashes on some damaged formats. So a child reads each one first.
bool is_safe_to_parse(const std::string& format) {
    constexpr unsigned kMostSeconds = 10;
    const pid_t child = ::fork();
    if (child == 0) {
        ::prctl(PR_SET_DUMPABLE, 0);
        for (const int signal : {SIGSEGV, SIGFPE, SIGABRT, SIGALRM}) std::signal(signal, SIG_DFL);
        ::alarm(kMostSeconds);
        try {
            trace::parse_format(format);
        } catch (const Error&) {
            ::_exit(0);  // The parent gets the same, with its reason.
        }
        ::_exit(0);
    }
    int status = 0;
    return child > 0 && ::waitpid(child, &status, 0) == child && status == 0;
}

std::optional<trace::FieldLabels> field_labels_of(const RecordedEvent& event, const Recording& recording,
                                                  Notes& notes) {
    const auto known = recording.tracepoints.find(event.attributes.config);
    if (!is_tracepoint(event) || known == recording.tracepoints.end() || known->second.format.empty())
        return std::nullopt;
    const auto& [name, format] = known->second;
    try {
        if (!is_safe_to_parse(format)) throw Error("its format cannot be read");
        return trace::FieldLabels(name, trace::parse_format(format),
                                  std::ranges::count_if(recording.events, is_tracepoint));
    } catch (const Error& error) {
        notes.push_back(fmt::format("The samples of {} have no fields: {}", name, error.what()));
        return std::nullopt;
    }
}

}  // namespace

void TracepointLabels::add(const Recording& recording, std::string_view raw, SampleRecord& sample,
                           RecordBatch& batch) {
    const auto [entry, is_new] = by_event_.try_emplace(sample.event);
    std::optional<trace::FieldLabels>& fields = entry->second;
    if (is_new) fields = field_labels_of(recording.events[sample.event], recording, batch.notes);
    if (!fields || fields->fields().empty()) return;

    const std::vector<std::string>& values = fields->values_of(std::as_bytes(std::span(raw)));
    labels_.clear();
    for (size_t index = 0; index < values.size(); ++index)
        labels_.push_back({fields->fields()[index].name, values[index]});
    if (sample.details == nullptr) sample.details = batch.new_details();
    sample.details->labels = batch.copy(labels_);
    for (std::string& note : fields->take_notes()) batch.notes.emplace_back(std::move(note));
}

}  // namespace sepia::collector::perf_data
