#include "features/processes/life.h"

#include "common/os/files.h"
#include "common/text/shell.h"
#include "common/text/split.h"

namespace sepia::features {
namespace {

// Processes that were sampled have the more room, as they are the ones that a report is about.
constexpr uint64_t kMostIdleLives = 100'000;
constexpr size_t kMostTextOfIdle = 16 << 20;
constexpr size_t kMostText = 48 << 20;
constexpr size_t kLongestKernelName = 15;

std::string command_line(std::string_view words) {
    // A program that has given itself a title pads it with NULs.
    while (words.ends_with(std::string_view("\0\0\0", 3))) words.remove_suffix(1);
    std::string line;
    while (!words.empty())
        line += (line.empty() ? "" : " ") + text::shell_word(std::string(text::take_until(words, '\0')));
    return line;
}

// The kernel cuts a name short, which the first argument has whole.
std::string whole_name(const ProgramImage& image) {
    std::string first = os::base_name(image.arguments->words.c_str());
    const bool is_whole = image.name.size() == kLongestKernelName && first.starts_with(image.name) &&
                          first.find(' ') == std::string::npos;
    return is_whole ? first : image.name;
}

}  // namespace

result::LabelId LifeWriter::label_of(const std::string& text) {
    const auto [entry, is_new] = labels_.try_emplace(text);
    if (is_new) {
        // Without a key, it is no label that a filter could ask for.
        entry->second = context_->timeline().add_label({.value = text});
        text_bytes_ += text.size();
    }
    return entry->second;
}

void LifeWriter::write(const Life& life, Nanoseconds now) {
    const collector::ProcessSettings& settings = context_->settings().processes;
    if (!life.was_sampled && !settings.keeps_idle) return;
    if (!life.was_sampled && ++idle_lives_ > kMostIdleLives) return void(++left_out_);

    const collector::Timeline& timeline = context_->timeline();
    uint8_t flags = 0;
    if (life.start < timeline.part_start() || life.start == 0) flags |= Program::began_earlier;
    if (life.end == Life::kRunning) flags |= Program::ran_on;
    if (settings.are_polled) flags |= Program::was_polled;
    for (size_t index = 0; index < life.images.size(); ++index) {
        const ProgramImage& image = life.images[index];
        const Nanoseconds end = index + 1 < life.images.size() ? life.images[index + 1].start
                                : life.end == Life::kRunning   ? now
                                                               : life.end;
        const uint64_t start = timeline.microseconds(index == 0 ? life.start : image.start);
        Program row{.pid = life.pid,
                    .parent_pid = life.parent,
                    .start_microseconds = start,
                    .microseconds = std::max(timeline.microseconds(end), start) - start,
                    .name = label_of(whole_name(image)),
                    .arguments = image.arguments->state,
                    .flags = flags};
        if (image.is_fork && !life.awaits_launch) row.flags |= Program::is_fork;
        if (row.arguments == ArgumentState::stored) {
            if (text_bytes_ < (life.was_sampled ? kMostText : kMostTextOfIdle)) {
                row.command = label_of(command_line(image.arguments->words));
            } else {
                row.arguments = ArgumentState::beyond_limit;
            }
        }
        context_->rows().append(row);
        flags |= Program::follows_exec;
    }
}

}  // namespace sepia::features
