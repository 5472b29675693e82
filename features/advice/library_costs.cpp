#include "features/advice/library_costs.h"

#include <algorithm>
#include <unordered_map>

#include "analyzer/query/own_line.h"
#include "common/text/split.h"

namespace sepia::analyzer::advice {
namespace {

struct Meaning {
    Cost cost = Cost::none;
    std::string_view call;  // As the user would write it.
};

const std::unordered_map<std::string_view, Cost>& known_calls() {
    static const auto kCalls = [] {
        constexpr std::pair<Cost, std::string_view> kLists[] = {
            {Cost::string_length, "strlen strnlen wcslen strcat strncat"},
            {Cost::copying, "memcpy memmove mempcpy strcpy stpcpy strncpy wmemcpy wmemmove bcopy"},
            {Cost::system_call,
             "read write pread pwrite pread64 pwrite64 readv writev recv send recvfrom sendto recvmsg "
             "sendmsg lseek "
             "lseek64 open open64 openat close stat stat64 lstat fstat fstat64 fstatat fstatat64 statx "
             "access "
             "ioctl fcntl getpid getppid gettid getuid getrusage getrandom times"},
            {Cost::waiting,
             "futex sched_yield nanosleep clock_nanosleep poll ppoll select pselect6 epoll_wait "
             "epoll_pwait wait4 clone clone3 fork vfork execve exit exit_group"},
            {Cost::allocation,
             "malloc calloc realloc free cfree memalign posix_memalign aligned_alloc mallocx "
             "sdallocx rust_alloc rust_dealloc rust_realloc runtime.mallocgc"},
            {Cost::exception,
             "cxa_throw cxa_rethrow cxa_allocate_exception cxa_begin_catch cxa_end_catch "
             "Unwind_RaiseException Unwind_Resume gxx_personality_v0"}};
        std::unordered_map<std::string_view, Cost> calls;
        for (const auto& [cost, names] : kLists) {
            for (const std::string_view name : text::words(names)) calls.emplace(name, cost);
        }
        return calls;
    }();
    return kCalls;
}

Meaning look_up(std::string_view name) {
    const auto found = known_calls().find(name);
    return found == known_calls().end() ? Meaning() : Meaning{found->second, found->first};
}

// glibc has many names for one call: __GI___libc_write, __memmove_avx_unaligned_erms.
Meaning meaning_in_user_space(std::string_view name, bool is_system) {
    if (name.starts_with("operator new")) return {Cost::allocation, "new"};
    if (name == "syscall" && is_system) return {Cost::system_call, ""};
    if (name.starts_with("operator delete")) return {Cost::allocation, "delete"};
    name = name.substr(0, name.find('@'));
    for (const std::string_view prefix : {"__GI_", "__libc_", "je_", "tc_", "mi_"}) {
        if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
    }
    const size_t underscores = std::min(name.find_first_not_of('_'), name.size());
    name.remove_prefix(underscores);
    Meaning meaning = look_up(name);
    if (meaning.cost == Cost::none && underscores != 0) {
        meaning = look_up(name.substr(0, name.find('_')));
        if (meaning.cost > Cost::copying) return {};
    }
    // The user may well have a `read`, but a `malloc` is an allocator wherever it lies.
    return is_system || meaning.cost >= Cost::allocation ? meaning : Meaning();
}

bool is_kernel_entry(std::string_view name) {
    return name.find("syscall") != name.npos || name.find("SYSCALL") != name.npos ||
           name.ends_with("sys_call");
}

bool moves_data(std::string_view name) {
    constexpr auto kWords =
        std::to_array<std::string_view>({"copy", "clear_", "rep_", "memcpy", "memset", "zero"});
    return std::ranges::any_of(kWords,
                               [name](std::string_view word) { return name.find(word) != name.npos; });
}

Meaning meaning_in_kernel(std::string_view name) {
    if (name.ends_with("page_fault")) return {Cost::page_fault, ""};
    if (const size_t mark = name.find("_sys_"); mark != name.npos && name.starts_with("__")) {
        name.remove_prefix(mark + 5);
        return {look_up(name).cost == Cost::waiting ? Cost::waiting : Cost::system_call, name};
    }
    return {is_kernel_entry(name) ? Cost::system_call : Cost::none, ""};
}

// A stack, or the frames of one location: its innermost frame of the user's, and what lies beyond that.
struct Charge {
    std::optional<result::SourceFrame> own;
    Meaning meaning;

    void go_on(const Charge& inner) {
        if (inner.own) {
            *this = inner;
        } else if (inner.meaning.cost > meaning.cost ||
                   (inner.meaning.cost == meaning.cost && meaning.call.empty())) {
            meaning = inner.meaning;
        }
    }
};

class Charges {
public:
    Charges(const result::Part& part, const OwnCode& own, std::span<const result::FunctionId> copiers)
        : part_(part),
          own_(own),
          functions_(part.functions.size()),
          locations_(part.locations.size()),
          stacks_(part.stacks.size()) {
        for (const result::FunctionId id : copiers) functions_[id] = {false, {Cost::copying, "memcpy"}};
        std::fill_n(stacks_.begin(), result::kStackRoots, Charge());
    }

    // Most samples are in the user's code, and need no look at their callers.
    Charge of(const SampledStack& stack) {
        const Charge& leaf = of_location(stack.leaf);
        if (leaf.own) return leaf;
        Charge charge = of_stack(stack.callers);
        charge.go_on(leaf);
        return charge;
    }

private:
    Charge of_stack(result::StackId id) {
        std::vector<result::StackId> path;
        Charge charge;
        for (;; id = part_.stacks[id].caller) {
            if (const std::optional<Charge>& known = stacks_[id]) {
                charge = *known;
                break;
            }
            path.push_back(id);
            if (of_location(part_.stacks[id].location).own) break;
        }
        for (auto next = path.rbegin(); next != path.rend(); ++next) {
            charge.go_on(of_location(part_.stacks[*next].location));
            stacks_[*next] = charge;
        }
        return charge;
    }

    const Charge& of_location(result::LocationId id) {
        std::optional<Charge>& known = locations_[id];
        if (known) return *known;
        const result::Location& location = part_.locations[id];
        Charge inner;
        result::SourceFrame frame = location.source == result::kNoSourceFrame
                                        ? result::SourceFrame{.function = location.function}
                                        : part_.source_frames[location.source];
        for (;; frame = part_.source_frames[frame.inlined_at]) {
            const auto [is_own, meaning] = of_function(location, frame);
            if (is_own) return known.emplace(Charge{frame, inner.meaning});
            Charge outer{std::nullopt, meaning};
            outer.go_on(inner);
            inner = outer;
            if (frame.inlined_at == result::kNoSourceFrame) return known.emplace(inner);
        }
    }

    std::pair<bool, Meaning> of_function(const result::Location& location, const result::SourceFrame& frame) {
        std::optional<std::pair<bool, Meaning>>& known = functions_[frame.function];
        if (known) return *known;
        const result::Function& function = part_.functions[frame.function];
        const result::Module& module = part_.modules[part_.module_of(location, frame.function)];
        const result::FileId file = function.file != result::kNoFile ? function.file : frame.file;
        const bool is_system = module.kind == result::ModuleKind::unknown ||
                               own_.is_system(module, &function, part_.files[file].path);
        Meaning meaning;
        if (module.kind == result::ModuleKind::kernel) meaning = meaning_in_kernel(function.name);
        if (module.kind == result::ModuleKind::file)
            meaning = meaning_in_user_space(function.name, is_system);
        return known.emplace(!is_system && meaning.cost == Cost::none, meaning);
    }

    const result::Part& part_;
    const OwnCode& own_;
    std::vector<std::optional<std::pair<bool, Meaning>>> functions_;  // With whether it is the user's.
    std::vector<std::optional<Charge>> locations_;
    std::vector<std::optional<Charge>> stacks_;
};

}  // namespace

void add_library_costs(const result::Part& part, std::span<const SampledStack> stacks, const OwnCode& own,
                       std::span<const result::FunctionId> copiers, std::array<CostSum, kCosts>& sums) {
    Charges charges(part, own, copiers);
    using Line = std::tuple<result::FunctionId, result::FileId, uint32_t>;
    const auto line_of = [](const std::optional<result::SourceFrame>& frame) {
        return frame ? Line(frame->function, frame->file, frame->line) : Line();
    };
    // On the way into the kernel a stack may not name its call. It is then taken for what its line mostly
    // calls.
    std::vector<std::pair<const SampledStack*, Charge>> charged;
    std::map<Line, double> excess_of_waiting;
    for (const SampledStack& stack : stacks) {
        const Charge charge = charges.of(stack);
        const Cost cost = charge.meaning.cost;
        // A runtime's own threads are not the user's to mend.
        if (cost == Cost::none || (!charge.own && part.run.stacks == result::StackMode::full)) continue;
        charged.emplace_back(&stack, charge);
        if (!charge.meaning.call.empty() && (cost == Cost::waiting || cost == Cost::system_call))
            excess_of_waiting[line_of(charge.own)] +=
                (cost == Cost::waiting ? 1.0 : -1.0) * stack.time.weight;
    }
    std::map<std::tuple<Cost, result::FunctionId, result::FileId, uint32_t>, Nanoseconds> by_line;
    for (const auto& [sampled, charge] : charged) {
        const SampledStack& stack = *sampled;
        const auto& [frame, meaning] = charge;
        if (meaning.cost == Cost::system_call && meaning.call.empty() &&
            excess_of_waiting[line_of(frame)] > 0)
            continue;
        CostSum& sum = sums[static_cast<size_t>(meaning.cost)];
        sum.time += stack.time;
        if (!meaning.call.empty()) sum.by_call[std::string(meaning.call)] += stack.time.weight;
        if (frame) by_line[{meaning.cost, frame->function, frame->file, frame->line}] += stack.time.weight;
        const result::Location& leaf = part.locations[stack.leaf];
        if (meaning.cost != Cost::system_call) continue;
        const std::string& name = part.functions[leaf.function].name;
        if (part.modules[leaf.module].kind != result::ModuleKind::kernel || is_kernel_entry(name)) {
            sum.at_edge += stack.time;
        } else if (moves_data(name)) {
            sum.moving += stack.time.weight;
        }
    }
    for (const auto& [key, time] : by_line) {
        const auto [cost, function, file, line] = key;
        sums[static_cast<size_t>(cost)]
            .by_line[{part.functions[function].name, source_line_text(part.files[file].path, line)}] += time;
    }
}

}  // namespace sepia::analyzer::advice
