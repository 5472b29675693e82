// A 32-bit program that needs no 32-bit C library.

__attribute__((noinline, used)) void inner(void) {
    for (long left = 300000000; left > 0; --left) __asm__ volatile("");
}

__attribute__((noinline, used)) void outer(void) {
    inner();
    __asm__ volatile("" ::: "memory");
}

__asm__(
    ".globl _start\n"
    ".type _start, @function\n"
    "_start: call outer\n"
    "mov $1, %eax\n"  // exit(0)
    "xor %ebx, %ebx\n"
    "int $0x80\n"
    ".size _start, . - _start\n");
