// Assembly that leans on what compilers avoid. It prints what that worked out. Each function runs ROUNDS
// times.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define BEGIN(name) \
    ".text; .globl " #name "; .type " #name ", @function; .p2align 4; " #name ": .cfi_startproc\n"
#define END(name) ".cfi_endproc; .size " #name ", . - " #name "\n"
#define BUSY "mov $20, %r11d; 9: imul %r10, %r10; dec %r11d; jnz 9b\n"

enum { ROUNDS = 500000 };

uint64_t keeps_flags(uint64_t a, uint64_t b);
uint64_t keeps_red_zone(uint64_t value);
uint64_t takes_flags_from_callee(uint64_t a, uint64_t b);
uint64_t copies_and_scans(char* to, const char* from);
uint64_t uses_loop_instruction(uint64_t trips);
uint64_t crowds_its_calls(uint64_t value);
uint64_t computes_its_target(uint64_t skipped);
uint64_t holds_a_table(uint64_t index);
uint64_t shares_a_tail(uint64_t value);
uint64_t owns_the_tail(uint64_t value);
uint64_t changes_a_global(void);
void was_split(uint64_t value);
void was_inlined(void) __asm__("was_inlined.part.0");
void moves_three_lanes(float* to, const float* from);
void adds_five_lanes(double* to, const double* from);
uint32_t global;

// clang-format off
__asm__(
    // One comparison serves several blocks, and the red zone is in use across them.
    BEGIN(keeps_flags) BUSY
    "xor %eax, %eax; mov %rdi, -8(%rsp); cmp %rsi, %rdi; jo 2f; je 1f; lea 1(%rax), %eax; jl 1f\n"
    "lea 2(%rax), %eax; 1: jp 2f; lea 4(%rax), %eax; 2: setg %cl; movzbl %cl, %ecx; lea (%rcx,%rax,2), %eax\n"
    "add -8(%rsp), %rax; ret\n" END(keeps_flags)

    BEGIN(keeps_red_zone) BUSY
    "mov %rdi, -8(%rsp); mov %rdi, -128(%rsp); lea 1f(%rip), %rax; cmp $7, %dil; jmp *%rax\n"
    "1: setl %al; movzbl %al, %eax; add -8(%rsp), %rax; add -128(%rsp), %rax; ret\n" END(keeps_red_zone)

    BEGIN(answers_in_flags) BUSY "cmp %rsi, %rdi; jne 1f; nop; 1: ret\n" END(answers_in_flags)
    BEGIN(takes_flags_from_callee) "call answers_in_flags; setl %al; movzbl %al, %eax; ret\n"
    END(takes_flags_from_callee)

    // It moves 64 bytes, and reads 10 up to the first zero.
    BEGIN(copies_and_scans)
    "mov %rdi, %rdx; mov $8, %ecx; rep movsq; mov %rdx, %rdi; xor %eax, %eax; mov $-1, %rcx; repne scasb\n"
    "sete %al; sub %rcx, %rax; ret\n" END(copies_and_scans)

    BEGIN(uses_loop_instruction)
    "mov %rdi, %rcx; xor %eax, %eax; jrcxz 2f; 1: imul $3, %rax; add %rcx, %rax; loop 1b; 2: ret\n"
    END(uses_loop_instruction)

    BEGIN(steps_on) BUSY "inc %rdi; mov %rdi, %rax; ret\n" END(steps_on)
    BEGIN(crowds_its_calls)
    "call steps_on; call steps_on; lea steps_on(%rip), %rdx; xor %esi, %esi; nop; nop\n"
    "call *%rdx; call *%rdx; mov %eax, %edi\n"
    "call steps_on; ret\n" END(crowds_its_calls)

    BEGIN(computes_its_target) BUSY
    "lea 1f(%rip), %rdx; lea (%rdx,%rdi,4), %rdx; xor %eax, %eax; stc; jmp *%rdx\n"
    "1: adc $1, %rax; adc $2, %rax; adc $4, %rax; adc $8, %rax; ret\n" END(computes_its_target)

    BEGIN(holds_a_table) BUSY
    "lea 1f(%rip), %rax; movzbl (%rax,%rdi), %eax; ret; 1: .byte 0x90, 0x91, 0x92, 0x93, 0x94, 0x95\n"
    END(holds_a_table)

    BEGIN(shares_a_tail) "lea 5(%rdi), %eax; jmp .Ltail\n" END(shares_a_tail)
    BEGIN(owns_the_tail) "mov %edi, %eax; .Ltail: add %eax, %eax;" BUSY "ret\n" END(owns_the_tail)

    // As GCC splits them. One goes on to its part every other time; the other's callers go straight there.
    BEGIN(was_split) "test $1, %dil; jz 1f; jmp was_split.part.0; 1: ret\n" END(was_split)
    BEGIN(was_split.part.0) BUSY "ret\n" END(was_split.part.0)
    BEGIN(was_inlined) "jmp was_inlined.part.0; nop; nop; nop; nop; nop\n" END(was_inlined)
    BEGIN(was_inlined.part.0) BUSY "ret\n" END(was_inlined.part.0)

    // A constant follows the relative address.
    BEGIN(changes_a_global) BUSY "addl $70000, global(%rip); xorb $3, global(%rip); mov global(%rip), %eax; ret\n"
    END(changes_a_global)

    BEGIN(moves_three_lanes) BUSY
    "mov $0x80008080, %eax; vmovd %eax, %xmm0; vpmovsxbd %xmm0, %ymm9; vmaskmovps (%rsi), %ymm9, %ymm1\n"
    "vmaskmovps %ymm1, %ymm9, (%rdi); vzeroupper; ret\n" END(moves_three_lanes)

    BEGIN(adds_five_lanes) BUSY
    "mov $0xff1f, %eax; kmovw %eax, %k3; vmovupd (%rsi), %zmm0{%k3}{z}; vfmadd231pd %zmm0, %zmm0, %zmm0{%k3}\n"
    "vmovupd %zmm0, (%rdi){%k3}; vzeroupper; ret\n" END(adds_five_lanes));
// clang-format on

int main(void) {
    static char to[64], from[64] = "nine long";
    static float floats[16] = {1, 2, 3, 4, 5, 6, 7, 8};
    static double doubles[16] = {1, 2, 3, 4, 5, 6, 7, 8};
    const int has_avx2 = __builtin_cpu_supports("avx2");
    const int has_avx512 = __builtin_cpu_supports("avx512f");
    uint64_t sum = 0;
    for (uint64_t round = 0; round < ROUNDS; ++round) {
        sum = sum * 31 + keeps_flags(round % 5, round % 3) + keeps_red_zone(round);
        sum = sum * 31 + takes_flags_from_callee(round % 5, round % 3) + copies_and_scans(to, from);
        sum = sum * 31 + uses_loop_instruction(round % 2 * 50) + crowds_its_calls(round);
        sum = sum * 31 + computes_its_target(round % 4) + holds_a_table(round % 6);
        sum = sum * 31 + shares_a_tail(round) + owns_the_tail(round) + changes_a_global();
        was_split(round);
        was_inlined();
        if (has_avx2) moves_three_lanes(floats + 8, floats);
        if (has_avx512) adds_five_lanes(doubles + 8, doubles);
    }
    printf("%lu %s %g %g %g\n", (unsigned long)sum, to, floats[10], floats[11], doubles[12] + doubles[13]);
}
