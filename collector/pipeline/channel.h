// A queue between two threads.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

namespace sepia::collector {

template <class Item>
class Channel {
public:
    explicit Channel(size_t capacity = SIZE_MAX) : capacity_(capacity) {}

    // Waits for room. False, dropping the item, once the channel is closed.
    bool send(Item item) {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return closed_ || items_.size() < capacity_; });
        if (closed_) return false;
        items_.push_back(std::move(item));
        lock.unlock();
        changed_.notify_all();
        return true;
    }

    // Waits for an item. Nothing once the channel is closed and empty.
    std::optional<Item> receive() {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return closed_ || !items_.empty(); });
        return take(lock);
    }

    std::optional<Item> try_receive() {
        std::unique_lock lock(mutex_);
        return take(lock);
    }

    size_t size() const {
        const std::lock_guard lock(mutex_);
        return items_.size();
    }

    void close() {
        const std::lock_guard lock(mutex_);
        closed_ = true;
        changed_.notify_all();
    }

private:
    std::optional<Item> take(std::unique_lock<std::mutex>& lock) {
        if (items_.empty()) return std::nullopt;
        std::optional<Item> item = std::move(items_.front());
        items_.pop_front();
        lock.unlock();
        changed_.notify_all();
        return item;
    }

    const size_t capacity_;
    mutable std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Item> items_;
    bool closed_ = false;
};

}  // namespace sepia::collector
