#include "features/counting/tracing/address_space.h"

#include <fcntl.h>

#include <algorithm>

#include "collector/tracking/proc_maps.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::counting {
namespace {

using result::NotCounted;

constexpr uint64_t kPage = 4096;
constexpr uint64_t kLowestMapping = 1 << 16;
constexpr uint64_t kTrapOffset =
    64;  // In the page of the tracer's own code, which starts with a system call.
constexpr uint64_t kNameOffset = 128;

uint64_t in_whole_pages(uint64_t bytes) {
    return bytes + -bytes % kPage;
}

std::string read_maps(const Tracee& tracee) {
    return os::read_file(proc_path(tracee.tid(), "maps")).value_or("");
}

// A write to a shared one would change the file.
std::vector<collector::MappingRecord> private_code_of_files(std::string_view maps) {
    std::string lines;
    for (const std::string_view line : text::split(maps, '\n')) {
        if (line.find(" r-xp ") < line.find('/') && line.find('/') != line.npos) lines.append(line) += '\n';
    }
    return collector::executable_mappings(lines);
}

// The nearest place below; or else the farthest above, which leaves the heap most room. Never below the
// stack.
uint64_t free_place(const std::vector<collector::MappingRecord>& mappings, symbols::AddressRange reach,
                    uint64_t size) {
    const uint64_t lowest = std::max(kLowestMapping, reach.end - std::min(reach.end, arch::kLongReach));
    const uint64_t highest = (reach.start + arch::kLongReach) / kPage * kPage;
    uint64_t below = 0;
    uint64_t above = 0;
    uint64_t free_from = 0;
    for (const collector::MappingRecord& mapping : mappings) {
        const uint64_t end = std::min(mapping.start, highest);
        if (end >= std::max(free_from, lowest) + size &&
            (mapping.path != "[stack]" || end < mapping.start - (1 << 30)))
            (end <= reach.start ? below : above) = end - size;
        free_from = mapping.start + mapping.length;
        if (mapping.path == "[stack]") break;
    }
    return below != 0 ? below : above;
}

}  // namespace

std::optional<uint64_t> Installed::original_of(uint64_t pc) const {
    const auto& all = module->copy.instructions;
    const auto next =
        std::ranges::upper_bound(all, pc - copy, {}, [](const auto& one) -> uint64_t { return one.offset; });
    return next != all.begin() && next[-1].offset == pc - copy ? std::optional(next[-1].address)
                                                               : std::nullopt;
}

std::optional<uint64_t> Installed::copy_of(uint64_t pc) const {
    const auto& all = module->copy.instructions;
    const auto found = std::ranges::find(all, pc - bias, &CopiedInstruction::address);
    return found != all.end() ? std::optional(copy + found->offset) : std::nullopt;
}

std::optional<uint64_t> AddressSpace::map_near(Tracee& tracee, symbols::AddressRange reach, uint64_t size) {
    const uint64_t place = free_place(collector::all_mappings(read_maps(tracee)), reach, size);
    if (place == 0) return std::nullopt;
    // Only a hint, since another thread may take that place meanwhile.
    const auto mapped =
        tracee.call(call_site_, SYS_mmap,
                    {place, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX, 0});
    if (!mapped ||
        (*mapped + arch::kLongReach >= reach.end && *mapped + size <= reach.start + arch::kLongReach))
        return mapped;
    tracee.call(call_site_, SYS_munmap, {*mapped, size});
    return std::nullopt;
}

bool AddressSpace::share_counters(Tracee& tracee) {
    const auto descriptor =
        tracee.call(call_site_, SYS_memfd_create, {call_site_ + kNameOffset, MFD_CLOEXEC});
    if (!descriptor) return false;
    const std::string path = proc_path(tracee.tid(), "fd/" + std::to_string(*descriptor));
    counters_ = std::make_shared<CounterFile>(os::Descriptor(::open(path.c_str(), O_RDWR | O_CLOEXEC)),
                                              outcome_.counters);
    if (counters_->is_usable()) {
        const auto address = tracee.call(
            call_site_, SYS_mmap, {0, counters_->size(), PROT_READ | PROT_WRITE, MAP_SHARED, *descriptor, 0});
        window_ = {address.value_or(0), counters_->size()};
    }
    tracee.call(call_site_, SYS_close, {*descriptor});
    return window_.address != 0;
}

void AddressSpace::hook_loader(Tracee& tracee, uint64_t hook) {
    const std::string code = tracee.read(hook, arch::kLongJumpBytes + arch::kLongestInstruction);
    size_t free = arch::size_of_empty_function(code);
    while (free != 0 && free < arch::kLongJumpBytes) {
        const arch::MovableInstruction filler = arch::decode_movable(std::string_view(code).substr(free), 0);
        free = filler.is_padding ? free + filler.size : 0;
    }
    const std::string function = arch::trapping_function(window_.address);
    arch::SpanningCode jump{code.substr(0, arch::kLongJumpBytes)};
    if (free == 0 || !tracee.write(call_site_ + kTrapOffset, function)) return;
    hooked_ = {hook, jump.bytes};
    jump.put_long_jump(0, hook, call_site_ + kTrapOffset);
    if (tracee.write(hook, jump.bytes)) trap_ = call_site_ + kTrapOffset + function.size() - 1;
}

void AddressSpace::remove_hook(Tracee& tracee) {
    tracee.write(hooked_.first, hooked_.second);
}

bool AddressSpace::set_up(Tracee& tracee) {
    uint64_t hook = 0;
    for (const collector::MappingRecord& mapping : private_code_of_files(read_maps(tracee))) {
        const MappedFile& file = files_.find(tracee.tid(), mapping);
        const auto bias = file.bias_in(mapping);
        if (file.loader_hook != 0 && bias) hook = *bias + file.loader_hook;
    }
    // It has one thread, so its first instruction can be borrowed.
    const uint64_t entry = call_site_ = arch::TracedRegisters(tracee.tid()).pc();
    const std::string borrowed = tracee.read(entry, arch::kSystemCallCode.size());
    if (borrowed.size() != arch::kSystemCallCode.size() || !tracee.write(entry, arch::kSystemCallCode))
        return false;
    const uint64_t near = hook != 0 ? hook : entry;
    const auto page = map_near(tracee, {near, near}, kPage);
    tracee.write(entry, borrowed);
    if (!page) return false;
    call_site_ = *page;
    if (!tracee.write(*page, arch::kSystemCallCode) || !tracee.write(*page + kNameOffset, "sepia-counters") ||
        !share_counters(tracee))
        return false;
    if (hook != 0) hook_loader(tracee, hook);
    return hook == 0 || trap_ != 0;
}

std::shared_ptr<AddressSpace> AddressSpace::forked(Window window) const {
    auto child = std::make_shared<AddressSpace>(*this);
    child->window_ = window;
    return child;
}

Slot AddressSpace::give_counters(Tracee& tracee, const Slot& parents) {
    if (has_stopped_counting_) return {parents.window};
    const uint64_t offset = counters_->take_slot();
    if (offset >= window_.size && !is_sandboxed(tracee.tid())) {
        // With an old size of 0, this maps the same file once more.
        if (const auto address =
                tracee.call(call_site_, SYS_mremap, {window_.address, 0, counters_->size(), MREMAP_MAYMOVE}))
            window_ = {*address, counters_->size()};
    }
    if (offset == 0 || offset >= window_.size) {
        if (offset != 0) counters_->give_back(offset);
        for (const auto& [start, installed] : installed_)
            outcome_.missed[installed.module] = NotCounted::not_installed;
        return {parents.window};
    }
    arch::TracedRegisters registers(tracee.tid());
    registers.set_counters(window_.address + offset);
    registers.store();
    return {window_, offset};
}

bool AddressSpace::install(Tracee& tracee, const PlannedModule& module, uint64_t bias, uint64_t key) {
    const ModuleCopy& copy = module.copy;
    const auto is_intact = [&](const Patch& patch) {
        return tracee.read(bias + patch.address, patch.original.size()) == patch.original;
    };
    if (is_sandboxed(tracee.tid()) || !std::ranges::all_of(copy.patches, is_intact)) return false;
    const auto place = map_near(tracee, {bias + copy.reach.start, bias + copy.reach.end},
                                in_whole_pages(copy.code.bytes.size()));
    if (!place || !tracee.write(*place, copy.code.placed(bias - *place))) return false;
    const auto apply = [&](const Patch& patch) {
        return tracee.write(bias + patch.address, patch.changed.placed(*place - bias));
    };
    if (!std::ranges::all_of(copy.patches, apply)) {
        for (const Patch& patch : copy.patches) tracee.write(bias + patch.address, patch.original);
        return false;
    }
    installed_[key] = {&module, bias, *place};
    return true;
}

// A mapping that the program has split, or made anonymous for the sake of huge pages, still leads to its
// copy.
void AddressSpace::forget_unmapped(Tracee& tracee, const Mappings& mappings) {
    std::erase_if(seen_, [&](const auto& seen) {
        const auto next =
            std::ranges::upper_bound(mappings, seen.first, {}, &collector::MappingRecord::start);
        if (next != mappings.begin() && seen.first - next[-1].start < next[-1].length) return false;
        const auto gone = installed_.extract(seen.first);
        if (gone && !is_sandboxed(tracee.tid()))
            tracee.call(call_site_, SYS_munmap,
                        {gone.mapped().copy, gone.mapped().module->copy.code.bytes.size()});
        return true;
    });
}

AddressSpace::News AddressSpace::follow_mappings(Tracee& tracee) {
    const std::string maps = read_maps(tracee);
    if (maps.empty()) {
        const std::string name = os::read_file(proc_path(tracee.tid(), "comm")).value_or("");
        if (!name.empty()) outcome_.left_out.emplace(text::trim(name), "its memory could not be read");
        return News::none;
    }
    forget_unmapped(tracee, collector::all_mappings(maps));
    News news = News::none;
    for (const collector::MappingRecord& mapping : private_code_of_files(maps)) {
        if (std::exchange(seen_[mapping.start], mapping.inode) == mapping.inode) continue;
        const MappedFile& file = files_.find(tracee.tid(), mapping);
        const std::string name = os::base_name(mapping.path);
        if (name.starts_with("libasan.so") || name.starts_with("liblsan.so")) return News::leak_checker;
        if (file.sets_counter_register && !has_stopped_counting_) news = News::register_taken;
        if (file.planned == nullptr) continue;
        const auto bias = file.bias_in(mapping);
        if (!bias && file.is_as_planned) continue;
        if (has_stopped_counting_ || !file.is_as_planned ||
            !install(tracee, *file.planned, *bias, mapping.start))
            outcome_.missed[file.planned] = NotCounted::not_installed;
    }
    return news;
}

void AddressSpace::stop_counting(Tracee& tracee) {
    has_stopped_counting_ = true;
    for (const auto& [start, installed] : installed_) {
        const ModuleCopy& copy = installed.module->copy;
        std::string code = copy.code.placed(installed.bias - installed.copy);
        for (const arch::Stretch stretch : copy.counting) {
            const std::string jump = arch::CodeWriter::skipping(stretch);
            code.replace(stretch.offset, jump.size(), jump);
        }
        tracee.write(installed.copy, code);
        outcome_.missed[installed.module] = NotCounted::uses_counter_register;
    }
}

}  // namespace sepia::counting
