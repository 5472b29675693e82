#include "collector/shims/shim_backend.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <list>
#include <unordered_map>

#include "collector/backends/timer/preload.h"
#include "collector/backends/timer/proc_files.h"
#include "collector/shims/shim.h"
#include "common/os/files.h"
#include "common/os/installed.h"
#include "runtime/guest/messages.h"
#include "runtime/python/items.h"

namespace sepia::collector {
namespace {

constexpr uint32_t kUsualShimStack = 64 << 10;
constexpr uint32_t kLargestShimStack = 1 << 20;

uint32_t shim_stack_bytes(const Shim& shim, const Plan& plan) {
    if (!shim.sends_stacks || plan.stacks == result::StackMode::none) return 0;
    return plan.stack_copy_bytes != 0 ? std::min(plan.stack_copy_bytes, kLargestShimStack) : kUsualShimStack;
}

transport::Channel::Capacity capacity_for(const Shim& shim, const Plan& plan) {
    transport::Channel::Capacity capacity = shim.capacity;
    capacity.settings_bytes += sizeof(SepiaGuestSettings);
    if (shim.sends_stacks) {
        capacity.largest_payload += sizeof(SepiaGuestStack) + SEPIA_RECORD_ALIGNMENT +
                                    SEPIA_PYTHON_MOST_BYTES + shim_stack_bytes(shim, plan);
    }
    return capacity;
}

std::string why_no_shim_loads(const Target& target) {
    if (target.scope != Scope::launched) return "the target was running already";
    // The loader names none itself, and preloads all the same.
    if (os::base_name(target.program).starts_with("ld-linux-x86-64")) return "";
    const std::string why = timer::why_it_cannot_load_the_agent(target.program);
    return why.empty() ? "" : target.program + " " + why;
}

bool ends_a_program(const TaskRecord& record) {
    return std::holds_alternative<ExecRecord>(record.change) ||
           (std::holds_alternative<ExitRecord>(record.change) && record.tid == record.pid);
}

class ShimLink {
public:
    ShimLink(const Shim& shim, const Plan& plan, const Target& target, Environment& environment)
        : shim_(shim), why_not_(why_no_shim_loads(target)) {
        if (shim.follows_a_runtime && !plan.follows_runtimes) why_not_ = "--runtimes off was given";
        try {
            if (why_not_.empty()) open(plan, environment);
            set_paused(target.paused);
        } catch (const Error& error) {
            channel_.reset();
            why_not_ = error.what();
        }
    }

    int doorbell() const { return channel_ ? channel_->doorbell() : -1; }

    void set_paused(bool paused) {
        if (channel_) std::atomic_ref(settings().is_paused).store(paused ? 1 : 0);
    }

    void drain(RecordBatch& batch, bool is_last, TaskNews news) {
        if (!why_not_.empty()) tell(batch, kShimNotLoaded, std::as_bytes(std::span(why_not_)));
        why_not_.clear();
        if (!channel_) return;
        // A pipeline that is behind would soon shed records. Left in the rings, they are the shim's to lose.
        // But once a program has ended, its records' addresses would mean nothing.
        const bool is_behind =
            batch.stack_limit != SIZE_MAX && !is_last && std::ranges::none_of(batch.tasks, ends_a_program);
        const size_t former_records = batch.shim_records.size();
        channel_->read(
            is_behind ? 0 : batch.horizon, [&](const SepiaRecord& record, std::string_view shared) {
                if (record.kind >= kShimNotLoaded) return;
                batch.shim_records.push_back({record.time, record.pid, record.tid, record.kind,
                                              batch.copy(std::as_bytes(std::span(shared))), &shim_});
            });
        if (shim_.sends_stacks && news == TaskNews::of_sampled) add_mappings(batch, former_records);
        channel_->acknowledge();
        tell_count(batch, kShimLost, channel_->lost() - lost_);
        lost_ = channel_->lost();
        if (is_last) {
            tell_count(batch, kShimNameless, std::atomic_ref(settings().nameless_processes).load());
            tell_count(batch, kShimSandboxed, std::atomic_ref(settings().sandboxed_processes).load());
        }
        if (shim_.after_reading != nullptr) shim_.after_reading(&settings() + 1, batch, is_last);
    }

private:
    void open(const Plan& plan, Environment& environment) {
        const std::string library = os::installed_library(fmt::format("libsepia-{}.so", shim_.name));
        channel_.emplace(capacity_for(shim_, plan));
        settings() = {.stack_bytes = shim_stack_bytes(shim_, plan),
                      .follows_python = plan.reads_script_frames()};
        timer::preload(library, environment);
        std::string variable = fmt::format("SEPIA_{}", shim_.name);
        for (char& letter : variable) letter = static_cast<char>(std::toupper(letter));
        environment.set({variable + "=" + channel_->address()});
        if (shim_.prepare != nullptr) shim_.prepare(&settings() + 1, environment);
    }

    // Such a backend tells of code only once a sample has met it, which may be after a stack has.
    void add_mappings(RecordBatch& batch, size_t first) {
        std::erase_if(mappings_read_,
                      [&batch](const auto& read) { return read.second + kSecond < batch.horizon; });
        for (const ShimRecord& record : std::span(batch.shim_records).subspan(first)) {
            if (record.pid == 0 || !mappings_read_.try_emplace(record.pid, batch.horizon).second) continue;
            for (MappingRecord& mapping :
                 executable_mappings(timer::read_thread_file({record.pid, record.pid}, "maps")))
                batch.tasks.push_back({record.time, record.pid, record.pid, std::move(mapping)});
        }
    }

    SepiaGuestSettings& settings() const { return channel_->settings<SepiaGuestSettings>(); }

    void tell(RecordBatch& batch, ShimNotice kind, std::span<const std::byte> payload) const {
        batch.shim_records.push_back(
            {.time = batch.horizon, .kind = kind, .payload = batch.copy(payload), .shim = &shim_});
    }

    void tell_count(RecordBatch& batch, ShimNotice kind, uint64_t count) const {
        if (count != 0) tell(batch, kind, std::as_bytes(std::span(&count, 1)));
    }

    const Shim& shim_;
    std::string why_not_;
    std::optional<transport::Channel> channel_;
    uint64_t lost_ = 0;
    std::unordered_map<uint32_t, Nanoseconds> mappings_read_;  // By pid, within the last second.
};

class WithShims final : public Backend {
public:
    WithShims(std::unique_ptr<Backend> inner, const Plan& plan, const Target& target)
        : inner_(std::move(inner)), setup_(inner_->setup()) {
        Environment environment;
        environment.set(setup_.environment);
        for (const Shim* shim : plan.shims) links_.emplace_back(*shim, plan, target, environment);
        setup_.environment = environment.entries();
    }

    const Setup& setup() const override { return setup_; }

    std::vector<int> descriptors() const override {
        std::vector<int> all = inner_->descriptors();
        for (const ShimLink& link : links_) {
            if (link.doorbell() >= 0) all.push_back(link.doorbell());
        }
        return all;
    }

    void drain(RecordBatch& batch) override {
        inner_->drain(batch);
        for (ShimLink& link : links_) link.drain(batch, has_stopped_, setup_.task_news);
    }

    void pause() override {
        for (ShimLink& link : links_) link.set_paused(true);
        inner_->pause();
    }

    void resume() override {
        for (ShimLink& link : links_) link.set_paused(false);
        inner_->resume();
    }

    void stop() override {
        has_stopped_ = true;
        inner_->stop();
    }

    bool set_frequency(uint64_t samples_per_second) override {
        return inner_->set_frequency(samples_per_second);
    }
    void set_sparse(bool is_sparse) override { inner_->set_sparse(is_sparse); }
    std::vector<result::Count> counts() override { return inner_->counts(); }

private:
    std::unique_ptr<Backend> inner_;
    Setup setup_;
    std::list<ShimLink> links_;
    bool has_stopped_ = false;
};

}  // namespace

std::unique_ptr<Backend> add_shims(std::unique_ptr<Backend> backend, const Plan& plan, const Target& target) {
    if (plan.shims.empty()) return backend;
    return std::make_unique<WithShims>(std::move(backend), plan, target);
}

}  // namespace sepia::collector
