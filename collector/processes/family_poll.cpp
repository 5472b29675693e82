#include "collector/processes/family_poll.h"

#include <fmt/format.h>

#include <utility>

#include "collector/processes/arguments.h"
#include "common/os/files.h"
#include "common/os/processes.h"
#include "common/text/split.h"

namespace sepia::collector {
namespace {

constexpr size_t kMostForkingThreads = 64;

}  // namespace

std::vector<uint32_t> children_of(uint32_t pid, const std::vector<uint32_t>& threads) {
    std::vector<uint32_t> children;
    for (size_t index = 0; index < std::min(threads.size(), kMostForkingThreads); ++index) {
        const std::string list =
            os::read_file(fmt::format("/proc/{}/task/{}/children", pid, threads[index])).value_or("");
        for (const std::string_view word : text::words(list)) {
            if (const auto child = text::parse_integer<uint32_t>(word)) children.push_back(*child);
        }
    }
    return children;
}

FamilyPoll::FamilyPoll(const std::vector<uint32_t>& roots, ArgumentPolicy policy)
    : policy_(std::move(policy)) {
    for (const uint32_t pid : roots) {
        if (const auto status = os::status_of(pid)) members_[pid] = {status->started, status->image};
    }
}

bool FamilyPoll::update(uint32_t pid, Member& member, ProcessRecords& records) const {
    const Nanoseconds time = os::now();
    const auto status = os::status_of(pid);
    if (!status || status->has_ended || status->started != member.started) {
        records.changes.push_back({ProcessRecord::Kind::ended, time, pid});
        return false;
    }
    if (status->image == member.image || status->image == 0) return true;
    member.image = status->image;
    records.changes.push_back(
        {.kind = ProcessRecord::Kind::ran, .time = time, .pid = pid, .name = status->name});
    auto arguments = read_arguments(pid, policy_);
    // No record will tell of an exec in between.
    const auto after = os::status_of(pid);
    if (arguments && after && after->started == member.started && after->image == member.image)
        records.arguments.push_back(std::move(*arguments));
    return true;
}

void FamilyPoll::add_children(uint32_t parent, ProcessRecords& records, std::vector<uint32_t>& pending) {
    for (const uint32_t pid : children_of(parent, os::threads_of(parent))) {
        // A collector that attaches to its own shell finds itself.
        if (members_.contains(pid) || pid == static_cast<uint32_t>(::getpid())) continue;
        const auto status = os::status_of(pid);
        if (!status || status->has_ended || status->parent != parent) continue;
        members_[pid] = {status->started};
        pending.push_back(pid);
        records.changes.push_back({ProcessRecord::Kind::forked, std::max(last_look_, status->start_time()),
                                   pid, parent, status->name});
    }
}

bool FamilyPoll::look(ProcessRecords& records) {
    const Nanoseconds now = os::now();
    const size_t known = records.changes.size();
    // The last field of /proc/loadavg is the newest id, which is taken a moment before its task appears.
    const std::string load = os::read_file("/proc/loadavg").value_or("");
    const std::string newest = load.substr(load.rfind(' ') + 1);
    const bool has_news = newest != std::exchange(newest_task_, newest) || newest.empty();
    const bool discovers = std::exchange(had_news_, has_news) || has_news;

    std::vector<uint32_t> pending;
    pending.reserve(members_.size());
    for (const auto& [pid, member] : members_) pending.push_back(pid);
    while (!pending.empty()) {
        const uint32_t pid = pending.back();
        pending.pop_back();
        if (!update(pid, members_[pid], records)) {
            members_.erase(pid);
        } else if (discovers) {
            add_children(pid, records, pending);
        }
    }
    last_look_ = now;
    return records.changes.size() != known;
}

}  // namespace sepia::collector
