/* Each is void f(long rounds), as a big-number or crypto library would write it. */
#define ROUTINE(name) .globl name; .type name, @function; name:
#define END(name) .size name, . - name
#define SPIN_IN_RBP mov %rdi, %rbp; 1: imul %rcx, %rcx; dec %rbp; jnz 1b

        .text
ROUTINE(pushes)
        push    %rbx
        push    %rbp
        sub     $40, %rsp
        SPIN_IN_RBP
        add     $40, %rsp
        pop     %rbp
        pop     %rbx
        ret
END(pushes)

/* Only a slot of the new frame knows where the old one is. */
ROUTINE(realigns)
        mov     %rsp, %rax
        push    %rbp
        sub     $200, %rsp
        and     $-128, %rsp
        mov     %rax, 64(%rsp)
        xor     %eax, %eax
        SPIN_IN_RBP
        mov     64(%rsp), %rsi
        mov     -8(%rsi), %rbp
        mov     %rsi, %rsp
        ret
END(realigns)

/* Its tables are right only because the routine that it calls leaves rax alone. */
ROUTINE(keeps_rax)
        .cfi_startproc
        mov     %rsp, %rax
        .cfi_def_cfa_register %rax
        and     $-128, %rsp
        call    spares_rax
        mov     %rax, %rsp
        .cfi_def_cfa_register %rsp
        ret
        .cfi_endproc
END(keeps_rax)

ROUTINE(spares_rax)
        .cfi_startproc
1:      imul    %rcx, %rcx
        dec     %rdi
        jnz     1b
        ret
        .cfi_endproc
END(spares_rax)

        .section .note.GNU-stack, "", @progbits
