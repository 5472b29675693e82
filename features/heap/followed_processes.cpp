#include "features/heap/followed_processes.h"

#include <fmt/format.h>

#include "collector/backends/timer/proc_files.h"
#include "common/os/files.h"
#include "common/os/processes.h"
#include "common/text/split.h"
#include "features/heap/heap_messages.h"

namespace sepia::collector::heap {
namespace {

constexpr size_t kLongestProgramName = 255;

std::string_view text_in(std::span<const std::byte> payload) {
    return {reinterpret_cast<const char*>(payload.data()), payload.size()};
}

// "RssAnon:     1234 kB"
uint64_t kibibytes_in(std::string_view status, std::string_view key) {
    const size_t start = status.find(key);
    if (start == std::string_view::npos) return 0;
    status.remove_prefix(start + key.size());
    return text::parse_integer<uint64_t>(text::trim(status.substr(0, status.find('k')))).value_or(0);
}

// Once the first thread has ended, only the others show the memory.
std::string status_with_memory(uint32_t pid) {
    std::string status = timer::read_thread_file({pid, pid}, "status");
    if (status.find("\nRssAnon:") != std::string::npos) return status;
    const std::vector<uint32_t> threads = os::threads_of(pid);
    const auto other = std::ranges::find_if(threads, [pid](uint32_t tid) { return tid != pid; });
    return other == threads.end() ? "" : timer::read_thread_file({pid, *other}, "status");
}

}  // namespace

std::string name_in(std::span<const std::byte> payload) {
    const std::string_view text = text_in(payload);
    return std::string(text.substr(0, std::min(text.find('\0'), kLongestProgramName)));
}

bool FollowedProcesses::greet(const SepiaRecord& record, std::span<const std::byte> payload,
                              RecordBatch& batch) {
    const auto hello = take_value<SepiaHeapHello>(payload);
    if (!hello) return false;
    if (const auto former = processes_.find(record.pid); former != processes_.end()) {
        if (former->second.birth == hello->birth) return false;
        // A forked child is another process with the same id. Any other has run an exec.
        if (hello->is_forked != 0) end({record.pid}, record.time, batch);
    }
    const std::string name = name_in(std::as_bytes(std::span(hello->name)));
    processes_[record.pid] = {.birth = hello->birth, .threads = {{record.pid, name}}};
    batch.tasks.push_back({record.time, record.pid, record.pid, ExecRecord{name}});
    return true;
}

bool FollowedProcesses::see(const SepiaRecord& record, std::span<const std::byte> payload,
                            RecordBatch& batch) {
    if (record.kind == SEPIA_HEAP_HELLO && !greet(record, payload, batch)) return false;
    const auto found = processes_.find(record.pid);
    if (found == processes_.end()) {
        ++batch.losses.samples;
        return false;
    }
    Process& process = found->second;
    process.last_record = record.time;
    process.is_exiting |= record.kind == SEPIA_HEAP_EXITING;
    if (record.kind == SEPIA_HEAP_THREAD) {
        const auto [thread, is_new] = process.threads.try_emplace(record.tid);
        if (is_new)
            batch.tasks.push_back({record.time, record.pid, record.tid, ForkRecord{record.pid, record.pid}});
        if (std::string name = name_in(payload); std::exchange(thread->second, name) != name)
            batch.tasks.push_back({record.time, record.pid, record.tid, NameRecord{std::move(name)}});
    } else if (record.kind == SEPIA_HEAP_MAPPINGS) {
        add_code(
            record,
            payload.empty() ? timer::read_thread_file({record.pid, record.tid}, "maps") : text_in(payload),
            process, batch);
    }
    return true;
}

void FollowedProcesses::add_code(const SepiaRecord& record, std::string_view maps, Process& process,
                                 RecordBatch& batch) {
    const auto identity = [](const MappingRecord& mapping) {
        return std::tie(mapping.start, mapping.length, mapping.offset, mapping.device, mapping.inode);
    };
    for (MappingRecord& mapping : executable_mappings(maps)) {
        const RuntimeAddress end = mapping.start + mapping.length;
        auto old = process.code.upper_bound(mapping.start);
        if (old != process.code.end() && identity(old->second) == identity(mapping)) continue;
        while (old != process.code.end() && old->second.start < end) old = process.code.erase(old);
        process.code[end] = mapping;
        if (timer::was_replaced_since(record.time, mapping))
            mapping.inode = ~record.time;  // Which no file has.
        const uint32_t tid = process.threads.contains(record.tid) ? record.tid : record.pid;
        batch.tasks.push_back({record.time, record.pid, tid, std::move(mapping)});
    }
}

std::vector<uint32_t> FollowedProcesses::find_ended(bool among_all) const {
    std::vector<uint32_t> ended;
    for (const auto& [pid, process] : processes_) {
        if (!among_all && !process.is_exiting) continue;
        if (const auto status = os::status_of(pid); !status || status->has_ended) ended.push_back(pid);
    }
    return ended;
}

void FollowedProcesses::end(const std::vector<uint32_t>& pids, Nanoseconds earliest, RecordBatch& batch) {
    for (const uint32_t pid : pids) {
        const auto ended = processes_.extract(pid);
        const Nanoseconds time = std::max(earliest, ended.mapped().last_record + 1);
        for (const auto& [tid, name] : ended.mapped().threads) {
            if (tid != pid) batch.tasks.push_back({time, pid, tid, ExitRecord{}});
        }
        batch.tasks.push_back({time, pid, pid, ExitRecord{}});
    }
}

// Only so that a server which starts a thread for each request does not fill our memory. The first thread's
// exit stands for that of its process.
void FollowedProcesses::end_threads(Nanoseconds now, RecordBatch& batch) {
    if (now < next_look_at_threads_) return;
    next_look_at_threads_ = now + kSecond;
    for (auto& [pid, process] : processes_) {
        std::erase_if(process.threads, [&, pid = pid](const auto& thread) {
            if (thread.first == pid || timer::thread_exists(thread.first)) return false;
            batch.tasks.push_back({now, pid, thread.first, ExitRecord{}});
            return true;
        });
    }
}

features::Resident FollowedProcesses::resident_size(uint64_t own_bytes) const {
    features::Resident sum;
    for (const auto& [pid, process] : processes_) {
        const std::string status = status_with_memory(pid);
        const uint64_t shared = kibibytes_in(status, "\nRssShmem:");
        const uint64_t files =
            kibibytes_in(status, "\nRssFile:") + shared - std::min(shared, own_bytes >> 10);
        sum.kibibytes += kibibytes_in(status, "\nRssAnon:") + files;
        sum.file_kibibytes += files;
    }
    return sum;
}

}  // namespace sepia::collector::heap
