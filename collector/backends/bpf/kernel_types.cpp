#include "collector/backends/bpf/kernel_types.h"

#ifndef SEPIA_BUILT_WITHOUT

#include <fmt/format.h>

#include <cerrno>
#include <set>
#include <unordered_map>

#include "collector/backends/bpf/libbpf.h"
#include "collector/backends/bpf/refusals.h"
#include "common/cache/cache.h"
#include "common/os/files.h"

namespace sepia::collector::bpf {
namespace {

using OwnedTypes = std::unique_ptr<btf, void (*)(btf*)>;

OwnedTypes own(btf* types) {
    if (types == nullptr) throw refusal_for(errno, "read the kernel's BTF");
    return {types, LIBBPF(btf__free)};
}

// Copies each of the kernel's structs whose name is wanted, with the wanted members alone. Every pointer
// becomes one to void: libbpf finds what it points to by name.
class TypePicker {
public:
    explicit TypePicker(const btf& wanted) {
        for (uint32_t id = 1, count = LIBBPF(btf__type_cnt)(&wanted); id < count; ++id) {
            const btf_type* type = type_by_id_(&wanted, id);
            if (!btf_is_struct(type) || type->name_off == 0) continue;
            for (const btf_member& member : std::span(btf_members(type), btf_vlen(type)))
                wanted_[name_at_(&wanted, type->name_off)].insert(name_at_(&wanted, member.name_off));
        }
    }

    std::string pick() {
        for (uint32_t id = 1, count = LIBBPF(btf__type_cnt)(kernel_.get()); id < count; ++id) {
            if (btf_is_struct(type_by_id_(kernel_.get(), id))) copy(id);
        }
        uint32_t size = 0;
        const auto* bytes = static_cast<const char*>(LIBBPF(btf__raw_data)(picked_.get(), &size));
        if (bytes == nullptr) throw refusal_for(ENOMEM, "read the kernel's BTF");
        return {bytes, size};
    }

private:
    struct Member {
        const char* name;
        int type;
        uint32_t bit_offset;
    };

    // The copy's id; 0 or less for a type that is left out.
    int copy(uint32_t id) {
        const btf_type* type = type_by_id_(kernel_.get(), id);
        const char* name = name_at_(kernel_.get(), type->name_off);
        if (btf_is_mod(type) || btf_is_typedef(type)) return copy(type->type);
        if (btf_is_ptr(type)) return LIBBPF(btf__add_ptr)(picked_.get(), 0);
        if (btf_is_int(type))
            return LIBBPF(btf__add_int)(picked_.get(), name, type->size, btf_int_encoding(type));
        if (btf_is_array(type)) {
            const int element = copy(btf_array(type)->type);
            if (element <= 0) return 0;
            return LIBBPF(btf__add_array)(picked_.get(), copy(btf_array(type)->index_type), element,
                                          btf_array(type)->nelems);
        }
        const auto wanted = btf_is_struct(type) ? wanted_.find(name) : wanted_.end();
        if (wanted == wanted_.end()) return 0;
        std::vector<Member> members;
        copy_members(type, 0, wanted->second, members);
        const int copied = LIBBPF(btf__add_struct)(picked_.get(), name, type->size);
        for (const Member& member : members)
            LIBBPF(btf__add_field)(picked_.get(), member.name, member.type, member.bit_offset, 0);
        return copied;
    }

    // Those of a struct or union without a name count as its parent's own.
    void copy_members(const btf_type* type, uint32_t start, const std::set<std::string_view>& wanted,
                      std::vector<Member>& into) {
        for (uint32_t index = 0; btf_is_composite(type) && index < btf_vlen(type); ++index) {
            const btf_member& member = btf_members(type)[index];
            const char* name = name_at_(kernel_.get(), member.name_off);
            const uint32_t offset = start + btf_member_bit_offset(type, index);
            if (*name == '\0') {
                const int inner = LIBBPF(btf__resolve_type)(kernel_.get(), member.type);
                if (inner > 0) copy_members(type_by_id_(kernel_.get(), inner), offset, wanted, into);
            } else if (wanted.contains(name) && btf_member_bitfield_size(type, index) == 0) {
                if (const int copied = copy(member.type); copied > 0) into.push_back({name, copied, offset});
            }
        }
    }

    decltype(&btf__type_by_id) type_by_id_ = LIBBPF(btf__type_by_id);
    decltype(&btf__name_by_offset) name_at_ = LIBBPF(btf__name_by_offset);
    std::unordered_map<std::string_view, std::set<std::string_view>> wanted_;  // Members, by struct.
    OwnedTypes kernel_ = own(LIBBPF(btf__load_vmlinux_btf)());
    OwnedTypes picked_ = own(LIBBPF(btf__new_empty)());
};

}  // namespace

std::string kernel_types_for(const btf& wanted, std::string_view object) {
    // The notes hold the kernel's build id.
    const std::string notes = os::read_file("/sys/kernel/notes").value_or("");
    const cache::Cache cache = notes.empty() ? cache::Cache() : cache::Cache::of_user();
    const std::hash<std::string_view> hash;
    const std::string key = fmt::format(
        "btf-1-{:016x}-{:016x}", hash(notes + os::read_file("/proc/version").value_or("")), hash(object));
    if (const auto entry = cache.find(key)) return std::string(entry->bytes);
    std::string types = TypePicker(wanted).pick();
    cache.store(key, types);
    return types;
}

}  // namespace sepia::collector::bpf

#endif
