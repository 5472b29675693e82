#include "collector/backends/bpf/exec_reader.h"

#include <atomic>
#include <cerrno>

#include "collector/backends/bpf/programs/exec_layout.h"
#include "collector/backends/bpf/programs/layout.h"
#include "collector/backends/bpf/refusals.h"
#include "collector/processes/arguments.h"

namespace sepia::collector::bpf {
namespace {

// Of the word before each record, which also has its length. See Linux's Documentation/bpf/ringbuf.rst.
constexpr uint32_t kIsBeingWritten = 1U << 31;
constexpr size_t kRecordHeaderBytes = 8;
constexpr size_t kExecRingBytes = SEPIA_BPF_EXEC_RING;
constexpr size_t kPositionPage = SEPIA_BPF_PAGE;

static_assert(size_t{SEPIA_BPF_LONG_ARGUMENTS} == kMostArgumentBytes);

template <class Word>
Word acquire(const std::byte* place) {
    return __atomic_load_n(reinterpret_cast<const Word*>(place), __ATOMIC_ACQUIRE);
}

}  // namespace

ExecReader::ExecReader(const os::Descriptor& ring)
    : consumer_(ring.get(), kPositionPage, PROT_READ | PROT_WRITE, MAP_SHARED),
      producer_(ring.get(), kPositionPage + 2 * kExecRingBytes, PROT_READ, MAP_SHARED, kPositionPage) {
    if (!consumer_ || !producer_) throw refusal_for(errno, "map its buffers");
}

void ExecReader::drain(RecordBatch& batch) {
    const auto head = acquire<uint64_t>(producer_.data());
    auto tail = acquire<uint64_t>(consumer_.data());
    while (tail < head) {
        const std::byte* header = producer_.data() + kPositionPage + tail % kExecRingBytes;
        const auto length = acquire<uint32_t>(header);
        if ((length & kIsBeingWritten) != 0) break;
        tail += kRecordHeaderBytes + length;
        const auto* exec = reinterpret_cast<const sepia_bpf_exec*>(header + kRecordHeaderBytes);
        const std::string_view words(reinterpret_cast<const char*>(exec + 1), length - sizeof *exec);
        batch.processes.arguments.push_back(
            {exec->time, exec->time, exec->pid, exec->user,
             exec->size <= words.size()
                 ? std::string(words.substr(0, exec->size))
                 : arguments_around_gap(words.substr(0, words.size() / 2), words.substr(words.size() / 2))});
    }
    std::atomic_ref(*reinterpret_cast<uint64_t*>(consumer_.data())).store(tail, std::memory_order_release);
}

}  // namespace sepia::collector::bpf
