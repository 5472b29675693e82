#include "collector/instrumentation/inbox.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <thread>
#include <utility>

#include "common/os/error.h"
#include "common/os/installed.h"
#include "runtime/itt/messages.h"

namespace sepia::collector {
namespace {

constexpr std::string_view kLibraryName = "libsepia-itt.so";
constexpr size_t kLeastBufferedBytes = 16 << 20;
constexpr size_t kBufferedBytesPerCpu = 512 << 10;

static_assert(static_cast<int>(AnnotationRecord::Kind::inherited_code) == SEPIA_INHERITED_CODE);

}  // namespace

Inbox::Inbox(bool has_command, const std::vector<PlannedEvent>& events, bool backend_is_paused)
    : pauses_wait_(std::ranges::any_of(events, [](const PlannedEvent& planned) {
          return !planned.is_sampled() && planned.state == result::ThreadState::running;
      })) {
    if (!has_command) return;
    try {
        open(backend_is_paused);
    } catch (const Error& error) {
        notes_.push_back(
            fmt::format("Calls of the ITT API or of sepia.h, if any, had no effect: {}.", error.what()));
    }
}

void Inbox::open(bool backend_is_paused) {
    const std::string library = os::installed_library(kLibraryName);
    channel_.emplace(transport::Channel::Capacity{
        .total_bytes =
            std::max(kLeastBufferedBytes, std::thread::hardware_concurrency() * kBufferedBytesPerCpu),
        .largest_payload = sizeof(SepiaMessageBody) + SEPIA_LONGEST_NAME,
        .settings_bytes = sizeof(SepiaInboxSettings),
        .keeps_room_for_urgent = true,
        .has_doorbell = true});
    channel_->settings<SepiaInboxSettings>().pauses_wait = pauses_wait_ ? 1 : 0;
    set_backend_paused(backend_is_paused);

    environment_ = {SEPIA_INBOX_VARIABLE "=" + channel_->address(), "SEPIA_LIBRARY=" + library};
    offer("INTEL_LIBITTNOTIFY64", library);
    offer("INTEL_JIT_PROFILER64", library);
}

void Inbox::offer(const char* variable, const std::string& library) {
    const char* own = std::getenv(variable);
    if (own == nullptr || *own == '\0' || std::string_view(own).ends_with(kLibraryName)) {
        environment_.push_back(fmt::format("{}={}", variable, library));
    } else {
        notes_.push_back(
            fmt::format("{} was left as it was set, so those ITT calls went to {}. Unset it to have them in "
                        "this profile.",
                        variable, own));
    }
}

void Inbox::set_backend_paused(bool paused) {
    if (channel_)
        std::atomic_ref(channel_->settings<SepiaInboxSettings>().backend_is_paused).store(paused ? 1 : 0);
}

void Inbox::acknowledge() {
    if (channel_) channel_->acknowledge();
}

Inbox::News Inbox::drain(RecordBatch& batch, bool is_last) {
    News news;
    if (channel_) {
        channel_->read(batch.horizon, [&](const SepiaRecord& sent, std::string_view payload) {
            take(sent, payload, batch, news);
        });
    }
    if (const uint64_t lost = is_last && channel_ ? channel_->lost() : 0) {
        notes_.push_back(
            fmt::format("{} of the target's annotations were lost to a full buffer, so tasks and frames are "
                        "undercounted, and "
                        "some samples may have the wrong task. Annotate larger pieces of work.",
                        lost));
    }
    std::ranges::move(std::exchange(notes_, {}), std::back_inserter(batch.notes));
    return news;
}

void Inbox::take(const SepiaRecord& sent, std::string_view payload, RecordBatch& batch, News& news) {
    SepiaMessageBody body{};
    if (has_detached_ || payload.size() < sizeof body) return;
    std::memcpy(&body, payload.data(), sizeof body);
    std::string name(payload.substr(sizeof body, SEPIA_LONGEST_NAME));
    has_client_ = true;
    const bool is_backdated = sent.kind != SEPIA_CODE && body.size_or_time != 0;
    TaskRecord record{.time = is_backdated ? std::min(body.size_or_time, sent.time) : sent.time,
                      .pid = sent.pid,
                      .tid = sent.tid};
    if (sent.kind == SEPIA_PAUSE || sent.kind == SEPIA_RESUME || sent.kind == SEPIA_DETACH) {
        news.paused = sent.kind != SEPIA_RESUME;
        news.detached = has_detached_ = sent.kind == SEPIA_DETACH;
        record.change = PauseRecord{*news.paused};
    } else if (sent.kind == SEPIA_MARK) {
        record.change = MarkRecord{std::move(name)};
    } else if (sent.kind > SEPIA_INHERITED_CODE) {
        return;
    } else if (sent.pid != 0) {
        record.change = AnnotationRecord{static_cast<AnnotationRecord::Kind>(sent.kind),
                                         static_cast<uint32_t>(is_backdated ? 0 : body.size_or_time), body.id,
                                         std::move(name)};
    } else {
        if (!std::exchange(has_foreign_client_, true)) {
            notes_.emplace_back(
                "The tasks, frames and names that were announced in another pid namespace are left out. "
                "Run the collector inside it.");
        }
        return;
    }
    batch.tasks.push_back(std::move(record));
}

}  // namespace sepia::collector
