// The table of programs: what each of the target's processes ran, and when.
#pragma once

#include "common/result/declaration.h"
#include "common/result/part.h"

namespace sepia::features {

enum class ArgumentState : uint8_t {
    missed,  // It was gone before they could be read.
    stored,
    left_out,     // By --no-arguments.
    other_users,  // In a profile of more than the user's own processes.
    beyond_limit,
    none,  // It is a kernel thread.
};

// One program of one process. Those of a process follow each other, and each lasts until the next one's
// start.
struct Program {
    enum Flag : uint8_t {
        follows_exec = 1 << 0,   // The row before it is of the same process.
        began_earlier = 1 << 1,  // Than the part.
        ran_on = 1 << 2,         // After the part.
        is_fork = 1 << 3,        // It still runs its parent's program, with its parent's arguments.
        was_polled = 1 << 4,     // Its times are good to a few milliseconds.
    };

    uint32_t pid = 0;
    uint32_t parent_pid = 0;  // 0 where it is not known.
    uint64_t start_microseconds = 0;
    uint64_t microseconds = 0;
    result::LabelId name = result::kNoLabel;
    result::LabelId command = result::kNoLabel;  // Quoted as for a shell, where the arguments are stored.
    ArgumentState arguments = ArgumentState::missed;
    uint8_t flags = 0;
};

}  // namespace sepia::features

template <>
struct sepia::result::Schema<sepia::features::Program> {
    using Program = features::Program;
    static constexpr const char* kChunkKind = "programs";

    static void fields(auto&& visit) {
        visit("pid", &Program::pid, Coding::delta);
        visit("parent_pid", &Program::parent_pid, Coding::delta);
        visit("start_us", &Program::start_microseconds, Coding::delta);
        visit("length_us", &Program::microseconds, Coding::plain);
        visit("name", &Program::name, Coding::fresh);
        visit("command", &Program::command, Coding::fresh);
        visit("arguments", &Program::arguments, Coding::plain);
        visit("flags", &Program::flags, Coding::plain);
    }

    static bool is_sound(const Program& row, const Part& part) {
        return row.name < part.labels.size() && row.command < part.labels.size();
    }
};
