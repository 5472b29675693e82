#include "collector/managed/hotspot/layout.h"

#include <fmt/format.h>

namespace sepia::collector::managed::hotspot {
namespace {

constexpr size_t kMostTableEntries = 4096;
constexpr uint64_t kLargestStruct = 1024;
constexpr uint64_t kMostHeaps = 8;
constexpr uint32_t kOldestJava = 11;
// What the tables do not list, such as the interpreter's frame, is known up to this one.
constexpr uint32_t kNewestJava = 25;

uint8_t width_of(std::string_view type) {
    if (type.ends_with('*') || type == "address") return 8;
    if (type == "u2" || type.ends_with("short") || type.ends_with("int16_t")) return 2;
    return type == "bool" || type == "u1" || type == "jbyte" || type.empty() ? 1 : 4;
}

// HotSpot's two tables, by names such as "CodeBlob::_size".
class Tables {
public:
    Tables(Target& target, const Exports& exports, uint64_t bias)
        : target_(target), exports_(exports), bias_(bias) {
        const uint64_t name = variable("StructEntryFieldNameOffset");
        const uint64_t type = variable("StructEntryTypeStringOffset");
        const uint64_t is_static = variable("StructEntryIsStaticOffset");
        const uint64_t offset = variable("StructEntryOffsetOffset");
        const uint64_t address = variable("StructEntryAddressOffset");
        for_each_entry("Struct", [&](const std::string& owner, std::string_view entry) {
            const std::string key = owner + "::" + text(field_of(entry, name));
            if (field_of(entry, is_static, 4) != 0) {
                statics_[key] = field_of(entry, address);
            } else {
                fields_[key] = {field_of(entry, offset), width_of(text(field_of(entry, type)))};
            }
        });
        const uint64_t size = variable("TypeEntrySizeOffset");
        for_each_entry("Type", [&](const std::string& owner, std::string_view entry) {
            sizes_[owner] = field_of(entry, size);
        });
    }

    // The first of `names` that this version has.
    Field optional(std::initializer_list<const char*> names) const {
        for (const char* name : names) {
            if (const auto found = fields_.find(name); found != fields_.end()) return found->second;
        }
        return {};
    }

    Field field(std::initializer_list<const char*> names) {
        const Field found = optional(names);
        if (!found) missing_ = *names.begin();
        return found;
    }

    uint64_t value(const char* name, size_t width = 8) {
        const auto found = statics_.find(name);
        if (found == statics_.end()) missing_ = name;
        return found != statics_.end() ? target_.word(found->second, width) : 0;
    }

    uint64_t size(const char* name) {
        const uint64_t bytes = sizes_[name];
        if (bytes == 0 || bytes > kLargestStruct) missing_ = name;
        return bytes;
    }

    bool is_empty() const { return fields_.empty(); }
    const std::string& missing() const { return missing_; }

private:
    uint64_t variable(const std::string& name) const {
        const auto found = exports_.find(std::string(kExportPrefix) + name);
        return found != exports_.end() ? target_.word(bias_ + found->second.address) : 0;
    }

    const std::string& text(RuntimeAddress address) {
        const auto [known, is_new] = texts_.try_emplace(address);
        if (is_new && address != 0) known->second = target_.text(address);
        return known->second;
    }

    template <class Visit>
    void for_each_entry(const std::string& table, Visit visit) {
        const uint64_t start = variable(table + "s");
        const uint64_t stride = std::min(variable(table + "EntryArrayStride"), kLargestStruct);
        const uint64_t owner = variable(table + "EntryTypeNameOffset");
        for (size_t index = 0; index < kMostTableEntries; ++index) {
            const std::string entry = target_.read(start + index * stride, stride);
            if (field_of(entry, owner) == 0) return;
            visit(text(field_of(entry, owner)), entry);
        }
    }

    Target& target_;
    const Exports& exports_;
    uint64_t bias_;
    std::map<RuntimeAddress, std::string> texts_;
    std::map<std::string, Field, std::less<>> fields_;
    std::map<std::string, RuntimeAddress, std::less<>> statics_;
    std::map<std::string, uint64_t, std::less<>> sizes_;
    std::string missing_;
};

void describe_code_cache(Target& target, Tables& tables, Layout& layout) {
    const RuntimeAddress list = tables.value("CodeCache::_heaps");
    const uint64_t count =
        tables.field({"GrowableArrayBase::_len", "GenericGrowableArray::_len"}).at(target, list);
    const RuntimeAddress heaps = tables.field({"GrowableArray<int>::_data"}).at(target, list);
    const Field memory = tables.field({"CodeHeap::_memory"});
    const Field map = tables.field({"CodeHeap::_segmap"});
    const Field shift = tables.field({"CodeHeap::_log2_segment_size"});
    const Field low = tables.field({"VirtualSpace::_low_boundary"});
    const Field high = tables.field({"VirtualSpace::_high_boundary"});
    for (uint64_t index = 0; index < std::min(count, kMostHeaps); ++index) {
        const RuntimeAddress heap = target.word(heaps + index * sizeof heaps);
        layout.heaps.push_back({low.at(target, heap + memory.offset), high.at(target, heap + memory.offset),
                                low.at(target, heap + map.offset),
                                static_cast<unsigned>(shift.at(target, heap) % 32)});
    }
    const RuntimeAddress queue = tables.value("AbstractInterpreter::_code");
    layout.interpreter_start = tables.field({"StubQueue::_stub_buffer"}).at(target, queue);
    layout.interpreter_end =
        layout.interpreter_start + tables.field({"StubQueue::_buffer_limit"}).at(target, queue);
    layout.call_stub_return = tables.value("StubRoutines::_call_stub_return_address");
    layout.block_bytes = tables.size("HeapBlock");
    layout.block_is_used = tables.field({"HeapBlock::Header::_used"});
}

void describe_compiled_code(Tables& tables, Layout& layout) {
    layout.nmethod_bytes = tables.size("nmethod");
    layout.blob_name = tables.field({"CodeBlob::_name"});
    layout.blob_size = tables.field({"CodeBlob::_size"});
    layout.frame_words = tables.field({"CodeBlob::_frame_size"});
    layout.frame_complete = tables.field({"CodeBlob::_frame_complete_offset"});
    layout.method = tables.field({"nmethod::_method", "CompiledMethod::_method"});
    layout.compile_id = tables.field({"nmethod::_compile_id"});
    layout.stub_offset = tables.field({"nmethod::_stub_offset"});
    layout.original_pc_offset = tables.field({"nmethod::_orig_pc_offset"});
    layout.scopes_pcs_offset = tables.field({"nmethod::_scopes_pcs_offset"});
    layout.pc_desc_bytes = tables.size("PcDesc");
    layout.pc_offset = tables.field({"PcDesc::_pc_offset"});
    layout.scope_offset = tables.field({"PcDesc::_scope_decode_offset"});

    layout.mutable_data = tables.optional({"CodeBlob::_mutable_data"});
    if (layout.mutable_data) {
        layout.relocation_bytes = tables.field({"CodeBlob::_relocation_size"});
    } else {
        layout.metadata_offset = tables.field({"nmethod::_metadata_offset"});
    }
    layout.immutable_data = tables.optional({"nmethod::_immutable_data"});
    if (layout.immutable_data) {
        layout.code_offset = tables.field({"CodeBlob::_code_offset"});
        layout.data_offset = tables.field({"CodeBlob::_data_offset"});
        layout.immutable_bytes = tables.field({"nmethod::_immutable_data_size"});
        layout.scopes_data_offset = tables.field({"nmethod::_scopes_data_offset"});
    } else {
        layout.code_begin = tables.field({"CodeBlob::_code_begin"});
        layout.scopes_data_begin = tables.field({"CompiledMethod::_scopes_data_begin"});
        layout.dependencies_offset = tables.field({"nmethod::_dependencies_offset"});
    }
}

void describe_methods(Tables& tables, Layout& layout) {
    layout.const_method = tables.field({"Method::_constMethod"});
    layout.const_method_bytes = tables.size("ConstMethod");
    layout.constants = tables.field({"ConstMethod::_constants"});
    layout.const_method_words = tables.field({"ConstMethod::_constMethod_size"});
    layout.const_method_flags = tables.field({"ConstMethod::_flags", "ConstMethod::_flags._flags"});
    layout.code_bytes = tables.field({"ConstMethod::_code_size"});
    layout.name_index = tables.field({"ConstMethod::_name_index"});
    layout.signature_index = tables.field({"ConstMethod::_signature_index"});
    layout.constant_pool_bytes = tables.size("ConstantPool");
    layout.pool_holder = tables.field({"ConstantPool::_pool_holder"});
    layout.class_name = tables.field({"Klass::_name"});
    layout.source_index_in_pool = tables.optional({"ConstantPool::_source_file_name_index"});
    layout.source_index_in_class = tables.optional({"InstanceKlass::_source_file_name_index"});
    layout.symbol_length = tables.field({"Symbol::_length"});
    layout.symbol_text = tables.field({"Symbol::_body", "Symbol::_body[0]"});
}

}  // namespace

std::optional<Layout> read_layout(Target& target, const Exports& exports, uint64_t bias,
                                  std::string& problem) {
    Tables tables(target, exports, bias);
    Layout layout{.version =
                      static_cast<uint32_t>(tables.value("Abstract_VM_Version::_vm_major_version", 4))};
    describe_code_cache(target, tables, layout);
    describe_compiled_code(tables, layout);
    describe_methods(tables, layout);
    if (target.is_out_of_reach() || tables.is_empty()) return std::nullopt;
    if (layout.version != 0 && (layout.version < kOldestJava || layout.version > kNewestJava)) {
        problem = fmt::format("its JVM is not one of Java {} to {}", kOldestJava, kNewestJava);
    } else if (!tables.missing().empty()) {
        problem = fmt::format("its JVM does not describe {}", tables.missing());
    }
    const bool is_ready = layout.version != 0 && !layout.heaps.empty() && layout.interpreter_start != 0 &&
                          layout.call_stub_return != 0;
    return problem.empty() && is_ready ? std::optional(std::move(layout)) : std::nullopt;
}

}  // namespace sepia::collector::managed::hotspot
