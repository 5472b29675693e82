// The bytes of an ELF file, kept open so that they outlive its deletion. Any thread may use one.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "common/elf/addresses.h"
#include "common/os/clock.h"
#include "common/os/descriptor.h"

namespace sepia::elf {

class Image {
public:
    // Throws Error unless it is a regular file.
    Image(os::Descriptor file, std::string path);
    // For the vDSO and other files that exist only in memory.
    Image(std::string bytes, std::string path, Nanoseconds modified = 0);

    const std::string& path() const { return path_; }
    uint64_t size() const { return size_; }
    Nanoseconds modified() const { return modified_; }

    // True once the file was overwritten in place, so that what is read from it now is another program.
    bool overwritten() const;

    // -1 for one in memory.
    int descriptor() const { return file_.get(); }
    bool is_deleted() const;

    // One that keeps neither the file's space nor its mount busy. Null where the file cannot be read whole.
    std::shared_ptr<const Image> copy_to_memory() const;

    // Fills all of `into`, or returns false.
    bool read(FileOffset offset, std::span<std::byte> into) const;

private:
    friend class ElfFile;

    os::Descriptor file_;
    std::string bytes_;
    std::string path_;
    uint64_t size_ = 0;
    Nanoseconds modified_ = 0;
};

using SharedImage = std::shared_ptr<const Image>;

// Null where the path is no regular file that can be read.
SharedImage open_image(const std::string& path);

}  // namespace sepia::elf
