#include "collector/backends/driver/side_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

namespace sepia::collector::driver {

SideProcess::SideProcess(const char* command) {
    int ends[2];
    if (::pipe2(ends, O_CLOEXEC) != 0) return;
    const os::Descriptor reading(ends[0]);
    input_ = os::Descriptor(ends[1]);

    posix_spawn_file_actions_t files;
    ::posix_spawn_file_actions_init(&files);
    ::posix_spawn_file_actions_adddup2(&files, reading.get(), STDIN_FILENO);
    ::posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    ::posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

    const char* arguments[] = {"sh", "-c", command, nullptr};
    char* no_environment[] = {nullptr};
    if (::posix_spawn(&pid_, "/bin/sh", &files, &attributes, const_cast<char**>(arguments), no_environment) !=
        0)
        pid_ = 0;
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&files);
}

bool SideProcess::succeeds() {
    input_.close();
    int status = 0;
    return pid_ > 0 && ::waitpid(std::exchange(pid_, 0), &status, 0) > 0 && status == 0;
}

}  // namespace sepia::collector::driver
