// One export for every function of the driver and the runtime. Each has two entries, 16 bytes apart, that put
// 2 * row + variant in r11d and join in one routine. functions.hpp says what the variants are.
        .text
        .set    row, 0
.macro  entry variant
        .balign 16
        endbr64
        mov     $(2 * row + \variant), %r11d
        jmp     enter_hook
.endm
.macro  export name
        .balign 16
        .globl  \name
        .type   \name, @function
\name:
.endm

.macro  driver name
        export  \name
        entry   0
        entry   1
        .set    row, row + 1
.endm

// Versioned as the real ones are, so that a process with runtimes 12 and 13 keeps each caller with its own.
.macro  runtime name
        export  cuvet_13_\name
        .symver cuvet_13_\name, \name@libcudart.so.13, remove
        entry   0
        export  cuvet_12_\name
        .symver cuvet_12_\name, \name@libcudart.so.12, remove
        entry   1
        .set    row, row + 1
.endm

        .balign 16
        .globl  cuvet_stubs
        .hidden cuvet_stubs
cuvet_stubs:
#define CUVET_DRIVER(name) driver name
#define CUVET_RUNTIME(name) runtime name
#include "generated/functions.inc"

.macro  save_arguments
        push    %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset %rbp, -16
        mov     %rsp, %rbp
        .cfi_def_cfa_register %rbp
        push    %r9
        push    %r8
        push    %rcx
        push    %rdx
        push    %rsi
        push    %rdi
.endm

// Takes the entry's shortcut if it has one. Otherwise:
// cuvet_dispatch(entry, the six register arguments, the return address and the stack arguments above it, no result)
        .type   enter_hook, @function
enter_hook:
        .cfi_startproc
        lea     cuvet_shortcuts(%rip), %r10
        mov     (%r10, %r11, 8), %r10
        test    %r10, %r10
        jz      1f
        jmp     *%r10
1:
        save_arguments
        mov     %r11d, %edi
        mov     %rsp, %rsi
        lea     8(%rbp), %rdx
        xor     %ecx, %ecx
        call    cuvet_dispatch
        leave
        .cfi_def_cfa %rsp, 8
        ret
        .cfi_endproc
        .size   enter_hook, . - enter_hook

// A shortcut. A query takes at most five words, which leaves the sixth for its entry.
        export  cuvet_enter_query
        .hidden cuvet_enter_query
        endbr64
        mov     %r11d, %r9d
        jmp     cuvet_query

// dlsym resolves RTLD_NEXT and RTLD_DEFAULT from its caller's address, so it must be left by a jump.
        export  dlsym
        .cfi_startproc
        endbr64
        save_arguments
        call    cuvet_choose_dlsym
        pop     %rdi
        pop     %rsi
        leave
        .cfi_def_cfa %rsp, 8
        jmp     *%rax
        .cfi_endproc
        .size   dlsym, . - dlsym

        .section .note.GNU-stack, "", @progbits
