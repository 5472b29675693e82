// Move-only owners of a file descriptor and of a memory mapping.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <utility>

namespace sepia::os {

class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor() { close(); }

    int get() const { return number_; }
    explicit operator bool() const { return number_ >= 0; }
    void close() {
        if (number_ >= 0) ::close(std::exchange(number_, -1));
    }

private:
    int number_ = -1;
};

class MemoryMap {
public:
    MemoryMap() = default;
    // Empty, with errno set, where mmap fails.
    MemoryMap(int descriptor, size_t size, int protection, int flags, off_t offset = 0) {
        void* start = ::mmap(nullptr, size, protection, flags, descriptor, offset);
        if (start == MAP_FAILED) return;
        data_ = static_cast<std::byte*>(start);
        size_ = size;
    }
    MemoryMap(MemoryMap&& other) noexcept
        : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
    MemoryMap& operator=(MemoryMap&& other) noexcept {
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
        return *this;
    }
    ~MemoryMap() {
        if (data_ != nullptr) ::munmap(data_, size_);
    }

    std::byte* data() const { return data_; }
    size_t size() const { return size_; }
    explicit operator bool() const { return data_ != nullptr; }

private:
    std::byte* data_ = nullptr;
    size_t size_ = 0;
};

}  // namespace sepia::os
