/* Preloaded, this makes a program speak the next version of the ABI. */
#include <sys/syscall.h>
#include <unistd.h>

#include "driver/sepia_abi.h"

int ioctl(int descriptor, unsigned long command, void* argument) {
    if (command == SEPIA_IOC_INFO) ((struct sepia_request*)argument)->version++;
    return (int)syscall(SYS_ioctl, descriptor, command, argument);
}
