"""Writes a program of random flow graphs that counts its own floating-point operations and calls."""

import random

FUNCTIONS = 24
CONDITIONS = ["e", "ne", "l", "ge", "s", "ns", "p", "np", "b", "ae", "o", "no", "le", "g"]
STIR = "imul $1103515245, %rbx, %rbx; ror $17, %rbx; add $12345, %rbx"
MAIN = f"""
#include <stdio.h>
typedef unsigned long Word;
extern Word (*const functions[])(Word, long);
Word flops[{FUNCTIONS}], calls[{FUNCTIONS}];
int main(void) {{
    Word state = 1;
    for (int round = 0; round < 2500; ++round)
        for (int i = 0; i < {FUNCTIONS}; ++i) state = functions[i](state + round, 100);
    for (int i = 0; i < {FUNCTIONS}; ++i) printf("f%d %lu %lu %lu\\n", i, flops[i], calls[i], state);
}}
"""


def function(generator, number):
    """rbx is its state, r14 limits its jumps back, and r15 counts. The flags live on across most blocks."""
    blocks = generator.randrange(2, 14)
    label = f".L{number}_{{}}".format
    lines = [f".type f{number}, @function; f{number}: .cfi_startproc; push %rbx; push %r14; push %r15",
             f"mov %rdi, %rbx; mov %rsi, %r14; xor %r15d, %r15d; incq calls+{8 * number}(%rip)"]
    for block in range(blocks):
        additions = generator.randrange(3)
        lines += [f"{label(block)}:", *["addsd %xmm1, %xmm0"] * additions]
        lines += [f"lea {additions}(%r15), %r15"] * (additions > 0)
        condition = generator.choice(CONDITIONS)
        lines += generator.sample([STIR, f"set{condition} %al; movzbl %al, %eax; lea (%rax,%rbx), %rbx", "cmp %bl, %bh",
                                   "mov %rbx, -16(%rsp); bswap %rbx; xor -16(%rsp), %bl; add $1, %rbx", "nop"],
                                  generator.randrange(3))
        later = [label(generator.randrange(block + 1, blocks + 1)) for _ in range(4)]
        earlier = label(generator.randrange(max(block - 3, 0), block + 1))
        endings = ["", f"j{condition} {later[0]}", f"j{condition} {later[0]}; jmp {later[1]}",
                   f"{STIR}; dec %r14; jg {earlier}", f"dec %r14; js {later[0]}; {STIR}; j{condition} {earlier}",
                   f"movzbl %bh, %eax; and $3, %eax; lea 1f(%rip), %rdx; movslq (%rdx,%rax,4), %rax; add %rdx, %rax\n"
                   f"jmp *%rax; .pushsection .rodata; 1: .long {', '.join(f'{to} - 1b' for to in later)}; .popsection"]
        if number >= 4:
            callee = generator.randrange(4)
            endings.append(f"mov %rbx, %rdi; mov $2, %esi; call f{callee}; " + generator.choice(
                ["add %rax, %rbx", f"call f{callee}; add %rax, %rbx", "mov %rax, %rbx"]))
        lines.append(generator.choice(endings))
    lines += [f"{label(blocks)}: add %r15, flops+{8 * number}(%rip); mov %rbx, %rax; pop %r15; pop %r14; pop %rbx; ret",
              f".cfi_endproc; .size f{number}, . - f{number}"]
    return "\n".join(lines)


def write_program(directory, seed):
    generator = random.Random(seed)
    (directory / "main.c").write_text(MAIN)
    (directory / "graphs.s").write_text("\n".join([
        ".text", *(function(generator, number) for number in range(FUNCTIONS)),
        ".data; .p2align 3; .globl functions; functions: .quad " + ", ".join(f"f{n}" for n in range(FUNCTIONS)),
        '.section .note.GNU-stack, "", @progbits\n']))
    return ["main.c", "graphs.s"]
