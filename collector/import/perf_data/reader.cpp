#include "collector/import/perf_data/reader.h"

#include <fmt/format.h>

#include <array>

#include "collector/import/perf_data/descriptions.h"
#include "common/os/error.h"
#include "common/os/files.h"
#include "common/symbols/byte_reader.h"

namespace sepia::collector::perf_data {
namespace {

// Small enough to be still in the CPU's cache when it is resolved.
constexpr size_t kBatchBytes = 512 << 10;
// Before its first sample, perf describes each process of the machine.
constexpr size_t kMostOpeningRecords = 1 << 20;

}  // namespace

std::vector<Input> Reader::open(const std::string& path) {
    std::vector<Input> inputs;
    const bool is_directory = path != "-" && os::is_directory(path);
    if (is_directory && !os::exists(path + "/data")) {
        throw Error(
            fmt::format("cannot read {}: it is a directory, and not one that 'perf record --threads' made. "
                        "Name a file.",
                        path));
    }
    inputs.push_back(Input::open(is_directory ? path + "/data" : path));
    for (size_t number = 0; is_directory && os::exists(fmt::format("{}/data.{}", path, number)); ++number)
        inputs.push_back(Input::open(fmt::format("{}/data.{}", path, number)));
    return inputs;
}

Reader::Reader(std::vector<Input> inputs, size_t most_held_bytes, uint64_t trace_limit)
    : name_(inputs.front().name()), order_(most_held_bytes), trace_(trace_limit) {
    recording_.written = inputs.front().modified();
    header_ = read_header(inputs.front(), recording_);
    if (recording_.has_thread_files && inputs.size() == 1) {
        throw Error(
            fmt::format("{} is the header of a 'perf record --threads' directory, whose samples are in "
                        "data.0 and so on. Name that directory.",
                        name_));
    }
    sources_.reserve(inputs.size());
    for (Input& input : inputs) {
        size_ += input.size().value_or(0);
        sources_.push_back({{std::move(input), sources_.empty() ? header_.data_size : std::nullopt}});
    }

    const auto& released = order_.released();
    for (size_t seen = 0; start_ == 0 || !has_samples_;) {
        const bool has_more = released.size() < kMostOpeningRecords && read_record();
        for (; start_ == 0 && seen < released.size(); ++seen) start_ = released[seen].stamp.time;
        if (!has_more) break;
    }
    has_samples_ = true;  // No event may be added from here on.
    horizon_ = start_;
    check_events();
}

void Reader::check_events() const {
    if (recording_.is_of_perf_stat) {
        throw Error(
            fmt::format("{0} holds the counts of 'perf stat record', and no samples. Import what "
                        "'perf stat -x, report -i {0}' prints.",
                        name_));
    }
    if (recording_.events.empty()) {
        const std::string& problem = sources_.front().stream.problem();
        throw Error(fmt::format("{} describes no event{}. Record again.", name_,
                                problem.empty() ? "" : ": it " + problem));
    }
    for (const RecordedEvent& event : recording_.events) {
        if (const uint64_t unknown = event.attributes.sample_type & ~perf_records::kKnownFields;
            unknown != 0) {
            throw Error(
                fmt::format("{} has samples with fields that this Sepia does not know (sample_type "
                            "{:#x}). Record without the option that adds them.",
                            name_, unknown));
        }
    }
}

uint64_t Reader::position() const {
    uint64_t sum = 0;
    for (const Source& source : sources_) sum += source.stream.position();
    return sum;
}

// False once all have been read and released.
bool Reader::read_record() {
    // The files of several threads are read abreast.
    Source& source = *std::ranges::min_element(
        sources_, {}, [](const Source& one) { return std::pair(one.has_ended, one.latest); });
    if (source.has_ended) {
        order_.release_all();
        return false;
    }
    const auto record = source.stream.next();
    if (!record) {
        source.has_ended = true;
    } else if (record->type == kFinishedRound) {
        if (sources_.size() == 1) order_.end_round();
    } else if (record->type == kAttribute) {
        add_attribute(record->body);
    } else if (record->type == kAuxTraceInfo) {
        if (!has_samples_) trace_.describe(record->body, recording_);
    } else if (record->type == kAuxTrace) {
        const std::string header(record->body);
        trace_.add_data(header, source.stream.trace_data(trace_.room()));
    } else if (record->type >= kFirstOfPerfsOwn) {
        add_description(*record, recording_);
    } else {
        if (!record->is_sample()) trace_.see(*record, recording_);
        if (Decoder::wants(record->type)) hold(*record, source);
    }
    return true;
}

void Reader::add_attribute(std::string_view body) {
    const auto [type, size] = symbols::ByteReader(body).read<std::array<uint32_t, 2>>();
    if (has_samples_) return;
    if (size < PERF_ATTR_SIZE_VER0 || size > body.size())
        throw Error(fmt::format("{} is damaged: it claims an event of {} bytes. Record again.", name_, size));
    if (recording_.events.size() == kMostEvents)
        throw Error(fmt::format("{} has more than {} events. Record fewer.", name_, kMostEvents));
    add_event(body.substr(0, size), body.substr(size), recording_);
}

void Reader::hold(const Record& record, Source& source) {
    auto stamp = stamp_of(record, recording_);
    const bool is_sample = record.type == PERF_RECORD_SAMPLE;
    if (!stamp) {
        decoder_.notable().unreadable += is_sample ? 1 : 0;
        return;
    }
    has_samples_ |= is_sample;
    // Without times, the order of the file is all there is.
    const perf_event_attr& attributes = recording_.events[stamp->counter.event].attributes;
    const bool is_timed = (attributes.sample_type & PERF_SAMPLE_TIME) != 0;
    lacks_times_ |= is_sample && !is_timed;
    if (!is_timed || (!is_sample && !attributes.sample_id_all)) {
        if (record.type != PERF_RECORD_LOST_SAMPLES) stamp->time = source.latest + 1;
    }
    source.latest = std::max(source.latest, stamp->time);
    order_.add({*stamp, record.type, record.misc, std::string(record.body)});
}

bool Reader::read(RecordBatch& batch) {
    batch.clear();
    if (has_concluded_) return false;
    auto& released = order_.released();
    for (size_t bytes = 0; bytes < kBatchBytes;) {
        if (released.empty() && !read_record() && released.empty()) {
            conclude(batch);
            break;
        }
        if (released.empty()) continue;
        bytes += released.front().memory();
        horizon_ = std::max(horizon_, released.front().stamp.time);
        decoder_.decode(std::move(released.front()), batch);
        released.pop_front();
    }
    batch.horizon = horizon_;
    return true;
}

void Reader::conclude(RecordBatch& batch) {
    has_concluded_ = true;
    decoder_.finish(batch);
    batch.processor_trace = trace_.take();
    if (batch.processor_trace) horizon_ = std::max(horizon_, batch.processor_trace->last_turn());
    constexpr const char* kLoss = "its build ids and event names, which perf writes last, are missing";
    if (header_.is_unfinished) {
        damage_.push_back(
            warning(fmt::format("{} is truncated: perf was killed, or is still writing it. The samples so "
                                "far were imported, but {}.",
                                name_, kLoss)));
    }
    uint64_t trace_bytes = 0;
    for (const Source& source : sources_) {
        trace_bytes += source.stream.trace_bytes();
        if (source.stream.problem().empty() || header_.is_unfinished) continue;
        damage_.push_back(warning(fmt::format(
            "{} {}. Only the samples before that were imported{}.", source.stream.name(),
            source.stream.problem(), header_.lacks_descriptions ? fmt::format(", and {}", kLoss) : "")));
    }
    if (header_.lacks_descriptions && damage_.empty())
        damage_.push_back(
            warning(fmt::format("{} is truncated after its samples: some of {}.", name_, kLoss)));
    const NotableSamples& notable = decoder_.notable();
    if (notable.unreadable != 0)
        damage_.push_back(warning(fmt::format("{} damaged sample(s) were left out.", notable.unreadable)));

    const auto note = [&batch](bool applies, std::string text) {
        if (applies) batch.notes.push_back(std::move(text));
    };
    note(trace_bytes != 0 && !recording_.has_processor_trace,
         fmt::format("{} bytes of hardware trace (AUX data) were passed over. To turn a trace into "
                     "samples, run 'perf inject --itrace=i100us --strip' first.",
                     trace_bytes));
    note(order_.stragglers() != 0,
         fmt::format("{} record(s) came too late to be put in order, so a few samples may have no name.",
                     order_.stragglers()));
    note(lacks_times_,
         "The samples have no times, so the elapsed time and --time-filter mean nothing. Record with "
         "'perf record -T'.");
    note(notable.of_other_systems != 0,
         fmt::format("{} sample(s) fell in a virtual machine or a hypervisor, whose code is not named.",
                     notable.of_other_systems));
    note(notable.idle != 0,
         fmt::format("{} sample(s) of the clock fell in the idle task, and count as CPU time. To "
                     "leave them out, add --filter 'process!=swapper'.",
                     notable.idle));
    note(!recording_.is_native(),
         fmt::format("It was recorded on {}. Only {} programs can be read, so there are "
                     "modules but no functions, and stack dumps are not unwound.",
                     recording_.architecture, arch::kFamilyName));
}

}  // namespace sepia::collector::perf_data
