// launches DIRECTORY NAME [UID]: runs that program in each of libc's ways.
#define _GNU_SOURCE
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int launch(int way, const char* path, const char* name) {
    char* arguments[] = {(char*)name, "a", "b", NULL};
    pid_t child = 0;
    int status = 0;
    switch (way) {
        case 0:
            return execve(path, arguments, environ);
        case 1:
            return execv(path, arguments);
        case 2:
            return execvp(name, arguments);
        case 3:
            return execvpe(name, arguments, environ);
        case 4:
            return execl(path, name, "a", "b", NULL);
        case 5:
            return execlp(name, name, "a", "b", NULL);
        case 6:
            return execle(path, name, "a", "b", NULL, environ);
        case 7:
            return posix_spawn(&child, path, NULL, NULL, arguments, environ) || wait(&status) < 0 || status;
        case 8:
            return posix_spawnp(&child, name, NULL, NULL, arguments, environ) || wait(&status) < 0 || status;
        case 9:
            return system(path) != 0;
        case 10:
            return fexecve(open(path, O_RDONLY), arguments, environ);
        default:
            return pclose(popen(path, "w")) != 0;
    }
}

int main(int argc, char** argv) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", argv[1], argv[2]);
    if (argc > 3 && setuid(atoi(argv[3])) != 0) return 1;
    for (int way = 0, status = 0; way <= 11; ++way) {
        if (fork() == 0) _exit(setenv("PATH", argv[1], 1) || launch(way, path, argv[2]));
        if (wait(&status) < 0 || status != 0) return 1;
    }
    return 0;
}
