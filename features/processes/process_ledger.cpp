#include "features/processes/process_ledger.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "collector/processes/arguments.h"
#include "common/os/processes.h"

namespace sepia::features {
namespace {

using collector::ArgumentsRecord;
using collector::ProcessRecord;

constexpr Nanoseconds kKeptAfterEnd = kSecond;
constexpr unsigned kMostStacksSearched = 64;
// A process that execs in a loop keeps its latest programs.
constexpr size_t kMostImages = 64;

}  // namespace

ProcessLedger::ProcessLedger(collector::LedgerContext& context)
    : context_(context), settings_(context.settings().processes), writer_(context) {}

std::shared_ptr<FoundArguments> ProcessLedger::unknown_arguments() const {
    return std::make_shared<FoundArguments>(
        FoundArguments{settings_.arguments.are_stored ? ArgumentState::missed : ArgumentState::left_out});
}

Life& ProcessLedger::begin_life(uint32_t pid, uint32_t parent, Nanoseconds time, ProgramImage image) {
    const auto [entry, is_new] = lives_.try_emplace(pid);
    if (!is_new) {
        entry->second.end = std::min(entry->second.end, time);
        writer_.write(entry->second, time);
    }
    return entry->second = {.pid = pid, .parent = parent, .start = time, .images = {std::move(image)}};
}

Life* ProcessLedger::find_or_meet(uint32_t pid, Nanoseconds time) {
    if (const auto known = lives_.find(pid); known != lives_.end()) return &known->second;
    if (!context_.settings().attaches || pid == 0 || !not_found_.try_emplace(pid, time).second)
        return nullptr;
    const auto status = os::status_of(pid);
    if (!status || status->start_time() > time) return nullptr;  // Gone, and perhaps its id is another's.
    not_found_.erase(pid);
    const Nanoseconds start = status->start_time() < context_.settings().start ? 0 : status->start_time();
    Life& life = begin_life(pid, status->parent, start, {start, status->name, unknown_arguments()});
    if (status->is_kernels) {
        life.images.back().arguments->state = ArgumentState::none;
    } else if (auto arguments = collector::read_arguments(pid, settings_.arguments)) {
        unplaced_.push_back(std::move(*arguments));
    }
    return &life;
}

void ProcessLedger::fork(uint32_t pid, uint32_t parent, Nanoseconds time, const std::string& name) {
    const Life* origin = find_or_meet(parent, time);
    const bool is_known = origin != nullptr && origin->end >= time;
    begin_life(pid, parent, time,
               {time, is_known ? origin->images.back().name : name,
                is_known ? origin->images.back().arguments : unknown_arguments(), true});
}

void ProcessLedger::exec(uint32_t pid, Nanoseconds time, const std::string& name) {
    ProgramImage image{time, name, unknown_arguments()};
    const bool was_known = lives_.contains(pid);
    Life* life = find_or_meet(pid, time);
    if (life == nullptr || life->end < time) return void(begin_life(pid, 0, time, std::move(image)));
    if (std::exchange(life->awaits_launch, false) && !settings_.are_polled)
        image.arguments = life->images.back().arguments;
    // A fork is on its way to this program, and /proc has just shown this one, or a later one.
    if (life->images.back().is_fork || !was_known) life->images.pop_back();
    if (life->images.size() == kMostImages) life->images.erase(life->images.begin());
    life->images.push_back(std::move(image));
    life->end = Life::kRunning;
}

void ProcessLedger::end(uint32_t pid, Nanoseconds time) {
    const auto known = lives_.find(pid);
    if (known == lives_.end() || known->second.end != Life::kRunning) return;
    known->second.end = time;
    ends_.emplace_back(time, pid);
}

void ProcessLedger::apply(const ProcessRecord& record) {
    if (record.kind == ProcessRecord::Kind::forked) fork(record.pid, record.parent, record.time, record.name);
    if (record.kind == ProcessRecord::Kind::ran) exec(record.pid, record.time, record.name);
    if (record.kind == ProcessRecord::Kind::ended) end(record.pid, record.time);
    if (record.kind != ProcessRecord::Kind::launched) return;
    Life& life = begin_life(record.pid, record.parent, record.time,
                            {record.time, record.name, unknown_arguments(), true});
    life.awaits_launch = true;
    keep_arguments({.words = record.words}, *life.images.back().arguments);
}

void ProcessLedger::begin_batch(collector::RecordBatch& batch) {
    if (!std::exchange(has_begun_, true)) {
        for (const uint32_t pid : settings_.named) find_or_meet(pid, batch.horizon);
    }
    for (const ProcessRecord& record : batch.processes.changes) apply(record);
    for (ArgumentsRecord& record : batch.processes.arguments) unplaced_.push_back(std::move(record));
    if (batch.losses.task_records != 0 && !settings_.are_polled) last_loss_ = batch.horizon;
    if (batch.part_end && writer_.left_out() != 0) {
        batch.notes.push_back(
            fmt::format("There were too many processes to list. At least {} are left out, none "
                        "of which was sampled.",
                        writer_.left_out()));
    }
}

void ProcessLedger::see_task(const collector::TaskRecord& record, collector::Ending ending) {
    if (settings_.are_polled) return;
    if (const auto* forked = std::get_if<collector::ForkRecord>(&record.change)) {
        if (forked->parent_pid == record.pid) return;
        const std::string* name = context_.name_if_known({forked->parent_pid, forked->parent_tid});
        fork(record.pid, forked->parent_pid, record.time, name != nullptr ? *name : "[unknown]");
    } else if (const auto* program = std::get_if<collector::ExecRecord>(&record.change)) {
        exec(record.pid, record.time, program->name);
    } else if (ending.program && std::holds_alternative<collector::ExitRecord>(record.change)) {
        end(record.pid, record.time);
    }
}

void ProcessLedger::see_sample(const collector::SampleRecord& record, const result::Sample& /*row*/) {
    Life* life = find_or_meet(record.pid, record.time);
    if (life == nullptr) return;
    life->was_sampled = true;
    const ProgramImage& image = life->images.back();
    FoundArguments& arguments = *image.arguments;
    // Without exact records, a stack may be that of a later program.
    if (arguments.state != ArgumentState::missed || settings_.are_polled || may_have_ended(image) ||
        life->end < record.time || record.tid != record.pid || record.stacks == nullptr ||
        record.stacks->user.stack.empty() || ++arguments.stacks_searched > kMostStacksSearched)
        return;
    if (const auto found = collector::arguments_in_stack(record.stacks->user))
        keep_arguments(*found, arguments);
}

void ProcessLedger::keep_arguments(const ArgumentsRecord& record, FoundArguments& arguments) const {
    if (arguments.state != ArgumentState::missed) return;
    if (!settings_.arguments.allows(record.user)) {
        arguments.state = ArgumentState::other_users;
    } else if (!record.words.empty()) {
        arguments = {ArgumentState::stored, record.words};
    }
}

// Only to a program that had the id throughout the reading.
void ProcessLedger::give_arguments(const ArgumentsRecord& record) {
    const auto known = lives_.find(record.pid);
    if (known == lives_.end() || record.until > known->second.end) return;
    const std::vector<ProgramImage>& images = known->second.images;
    const auto next = std::ranges::upper_bound(images, record.until, {}, &ProgramImage::start);
    if (next == images.begin() || next[-1].start > record.from || may_have_ended(next[-1])) return;
    keep_arguments(record, *next[-1].arguments);
}

void ProcessLedger::end_batch(Nanoseconds horizon, bool ends_part) {
    std::erase_if(unplaced_, [&](const ArgumentsRecord& record) {
        // A poll has checked its own readings.
        if (record.until > horizon && !settings_.are_polled) return false;
        give_arguments(record);
        return true;
    });
    for (; !ends_.empty() && (ends_part || ends_.front().first + kKeptAfterEnd < horizon);
         ends_.pop_front()) {
        const auto life = lives_.find(ends_.front().second);
        if (life == lives_.end() || life->second.end != ends_.front().first) continue;
        writer_.write(life->second, horizon);
        lives_.erase(life);
    }
    std::erase_if(not_found_,
                  [horizon](const auto& entry) { return entry.second + kKeptAfterEnd < horizon; });
    if (!ends_part) return;
    for (auto& [pid, life] : lives_) {
        writer_.write(life, horizon);
        life.images.erase(life.images.begin(), life.images.end() - 1);
        life.was_sampled = false;
    }
}

void ProcessLedger::forget_ids() {
    writer_ = LifeWriter(context_);
}

}  // namespace sepia::features
