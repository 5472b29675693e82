// An allocator for large tables that are read at random: on small pages, each read would miss the TLB too.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>
#include <vector>

namespace sepia {

template <class Item>
struct HugePages {
    using value_type = Item;
    static constexpr size_t kPage = size_t{2} << 20;

    static std::align_val_t alignment(size_t count) {
        return std::align_val_t{count * sizeof(Item) >= kPage ? kPage : alignof(std::max_align_t)};
    }

    HugePages() = default;
    template <class Other>
    explicit HugePages(const HugePages<Other>&) {}

    Item* allocate(size_t count) {
        const size_t bytes = count * sizeof(Item);
        void* block = ::operator new(bytes, alignment(count));
        if (bytes >= kPage) ::madvise(block, bytes, MADV_HUGEPAGE);  // Only a hint.
        return static_cast<Item*>(block);
    }
    void deallocate(Item* block, size_t count) { ::operator delete(block, alignment(count)); }

    bool operator==(const HugePages&) const = default;
};

template <class Item>
using LargeVector = std::vector<Item, HugePages<Item>>;

}  // namespace sepia
