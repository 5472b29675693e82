#include "collector/backends/bpf/library.h"

#include "collector/backends/bpf/refusals.h"

#ifdef SEPIA_BUILT_WITHOUT

namespace sepia::collector::bpf {

void require_library() {
    throw Refusal(
        "this Sepia was built without " SEPIA_BUILT_WITHOUT,
        "Install clang and libbpf 1.0 or later (Debian: libbpf-dev, Fedora: libbpf-devel), and build "
        "Sepia again.");
}

LoadedPrograms load_programs(const sepia_bpf_settings&, WantedPrograms) {
    require_library();
    return {};
}

}  // namespace sepia::collector::bpf

#else

#include <fcntl.h>

#include <cerrno>

#include "collector/backends/bpf/kernel_types.h"
#include "collector/backends/bpf/libbpf.h"
#include "common/os/files.h"

extern "C" const char sepia_bpf_object[], sepia_bpf_object_end[];

namespace sepia::collector::bpf {
namespace {

constexpr size_t kVerifierLogBytes = 16 << 20;

// libbpf returns a negative errno.
int checked(int result, const char* step) {
    if (result < 0) throw refusal_for(-result, step);
    return result;
}

os::Descriptor own_copy(int descriptor) {
    os::Descriptor copy(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
    if (!copy) throw refusal_for(errno, "keep a descriptor");
    return copy;
}

class Object {
public:
    // The programs on tracepoints need all of the kernel's types.
    explicit Object(bool with_few_types) {
        const std::string_view bytes(sepia_bpf_object, sepia_bpf_object_end - sepia_bpf_object);
        if (with_few_types) types_ = os::Descriptor(::memfd_create("sepia-btf", MFD_CLOEXEC));
        const std::string types_path = "/proc/self/fd/" + std::to_string(types_.get());
        bpf_object_open_opts options{};
        options.sz = sizeof options;
        options.object_name = "sepia";
        // libbpf asks the verifier for it only after a failure, so these pages are seldom touched.
        options.kernel_log_buf = log_.get();
        options.kernel_log_size = kVerifierLogBytes;
        log_[0] = '\0';
        if (types_) options.btf_custom_path = types_path.c_str();  // It is read only when the programs load.
        object_.reset(LIBBPF(bpf_object__open_mem)(bytes.data(), bytes.size(), &options));
        if (!object_) throw refusal_for(errno, "read its programs");
        if (types_ &&
            !os::write_all(types_.get(), kernel_types_for(*LIBBPF(bpf_object__btf)(object_.get()), bytes)))
            throw refusal_for(errno, "keep the kernel's types");
    }

    bpf_map* map(const char* name) const { return LIBBPF(bpf_object__find_map_by_name)(object_.get(), name); }
    bpf_program* program(const char* name) const {
        return LIBBPF(bpf_object__find_program_by_name)(object_.get(), name);
    }
    os::Descriptor keep_map(const char* name) const { return own_copy(LIBBPF(bpf_map__fd)(map(name))); }
    int descriptor_of(const char* name) const { return LIBBPF(bpf_program__fd)(program(name)); }

    void resize(const char* name, size_t entries, size_t bytes) const {
        checked(LIBBPF(bpf_map__set_max_entries)(map(name), entries), "size its buffers");
        checked(LIBBPF(bpf_map__set_value_size)(map(name), bytes), "size its buffers");
    }

    void load() const {
        const int result = LIBBPF(bpf_object__load)(object_.get());
        if (result < 0) throw refusal_for(-result, "load its programs", log_.get());
    }

private:
    os::Descriptor types_;
    std::unique_ptr<char[]> log_ = std::make_unique_for_overwrite<char[]>(kVerifierLogBytes);
    std::unique_ptr<bpf_object, void (*)(bpf_object*)> object_{nullptr, LIBBPF(bpf_object__close)};
};

}  // namespace

void require_library() {
    // It would write to the terminal, which is the target's too.
    const libbpf_print_fn_t own = LIBBPF(libbpf_set_print)(nullptr);
    if (std::getenv("SEPIA_BPF_DEBUG") != nullptr) LIBBPF(libbpf_set_print)(own);
}

LoadedPrograms load_programs(const sepia_bpf_settings& settings, WantedPrograms wanted) {
    require_library();
    const Object object(!wanted.switches);
    checked(LIBBPF(bpf_map__set_initial_value)(object.map(".rodata"), &settings, sizeof settings),
            "configure its programs");
    object.resize("lanes", settings.lanes, bytes_of_lane(settings));
    object.resize("shadows", settings.lanes, settings.shadow_bytes + SEPIA_BPF_PAGE);
    checked(LIBBPF(bpf_map__set_max_entries)(object.map("python_walks"), settings.lanes), "size its buffers");
    for (const char* name : {"watch", "thread_slots"})
        LIBBPF(bpf_map__set_autocreate)(object.map(name), wanted.switches);
    LIBBPF(bpf_program__set_autoload)(object.program("sepia_sample"), wanted.samples);
    LIBBPF(bpf_map__set_autocreate)(object.map("execs"), wanted.arguments);
    LIBBPF(bpf_program__set_autoload)(object.program("sepia_exec"), wanted.arguments);
    const std::pair<const char*, bool> on_tracepoints[] = {
        {"sepia_fork", wanted.switches && settings.scope == SEPIA_BPF_MEMBERS},
        {"sepia_call", wanted.calls},
        {"sepia_return", wanted.calls},
        {"sepia_wakeup", wanted.switches},
        {"sepia_switch", wanted.switches}};
    for (const auto& [name, is_wanted] : on_tracepoints)
        LIBBPF(bpf_program__set_autoload)(object.program(name), is_wanted);
    object.load();

    LoadedPrograms loaded{object.keep_map("lanes"), object.keep_map("doorbell")};
    if (wanted.samples) loaded.sampler = own_copy(object.descriptor_of("sepia_sample"));
    if (wanted.switches) loaded.watch = object.keep_map("watch");
    for (const auto& [name, is_wanted] : on_tracepoints) {
        if (!is_wanted) continue;
        loaded.links.emplace_back(checked(
            LIBBPF(bpf_raw_tracepoint_open)(nullptr, object.descriptor_of(name)), "attach to the scheduler"));
    }
    if (wanted.arguments) {
        // A kernel without tracepoints can still be sampled. The arguments then come from /proc.
        const int link =
            LIBBPF(bpf_raw_tracepoint_open)("sched_process_exec", object.descriptor_of("sepia_exec"));
        if (link >= 0) loaded.links.emplace_back(link);
        if (link >= 0) loaded.execs = object.keep_map("execs");
    }
    return loaded;
}

}  // namespace sepia::collector::bpf

#endif
