#include "features/counting/tracing/counter_file.h"

#include <algorithm>
#include <utility>

namespace sepia::counting {
namespace {

constexpr uint64_t kCounterPage = 4096;
constexpr uint64_t kFirstSlots = 4;

}  // namespace

CounterFile::CounterFile(os::Descriptor file, std::vector<uint64_t>& totals)
    : file_(std::move(file)),
      totals_(totals),
      slot_bytes_((totals.size() * sizeof(uint64_t) / kCounterPage + 1) * kCounterPage),
      size_(kCounterPage) {
    if (!grow(kFirstSlots)) return;
    header_ = os::MemoryMap(file_.get(), kCounterPage, PROT_READ | PROT_WRITE, MAP_SHARED);
    if (!header_) return;
    pthread_mutexattr_t attributes;
    ::pthread_mutexattr_init(&attributes);
    ::pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    ::pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    watching_ = reinterpret_cast<pthread_mutex_t*>(header_.data());
    ::pthread_mutex_init(watching_, &attributes);
    ::pthread_mutex_lock(watching_);
}

CounterFile::~CounterFile() {
    stop_watching();
    std::vector<uint64_t> words(kCounterPage / sizeof(uint64_t));
    for (off_t page = kCounterPage; (page = ::lseek(file_.get(), page, SEEK_DATA)) > 0;
         page += kCounterPage) {
        if (::pread(file_.get(), words.data(), kCounterPage, page) != static_cast<ssize_t>(kCounterPage))
            break;
        const size_t first = (page - kCounterPage) % slot_bytes_ / sizeof(uint64_t);
        for (size_t id = first; id < std::min(totals_.size(), first + words.size()); ++id)
            totals_[id] += words[id - first];
    }
}

void CounterFile::stop_watching() {
    if (watching_ != nullptr) ::pthread_mutex_unlock(std::exchange(watching_, nullptr));
}

bool CounterFile::grow(uint64_t slots) {
    if (::ftruncate(file_.get(), size_ + slots * slot_bytes_) != 0) return false;
    for (uint64_t slot = slots; slot-- > 0;) free_.push_back(size_ + slot * slot_bytes_);
    size_ += slots * slot_bytes_;
    return true;
}

uint64_t CounterFile::take_slot() {
    if (free_.empty() && !grow((size_ - kCounterPage) / slot_bytes_)) return 0;
    const uint64_t slot = free_.back();
    free_.pop_back();
    return slot;
}

}  // namespace sepia::counting
