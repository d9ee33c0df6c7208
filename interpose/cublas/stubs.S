// One export for every function of cuBLAS that returns a status, in the symbol versions of cuBLAS 13 and 12. A program
// that probes for cuBLAS with dlsym does not see versioned symbols. Each function has four entries of 16 bytes: the two
// exports, and the two that take their places in what dlsym returns.

        .text
        .set    row, 0
.macro  entry variant, name, release
        .balign 16
.ifnb   \name
        .globl  cuvet_\release\()_\name
        .type   cuvet_\release\()_\name, @function
cuvet_\release\()_\name:
        .symver cuvet_\release\()_\name, \name@libcublas.so.\release, remove
.endif
        endbr64
        mov     $(4 * row + \variant), %r11d
        jmp     enter_cublas
.endm

.macro  function name
        entry   0, \name, 13
        entry   1, \name, 12
        entry   2
        entry   3
        .set    row, row + 1
.endm

        .balign 16
        .globl  cuvet_cublas_entries
        .hidden cuvet_cublas_entries
cuvet_cublas_entries:
#define CUVET_CUBLAS(name, parameters) function name
#include "generated/cublas_functions.inc"

// Calls cuvet_cublas(entry, the six register arguments, the return address and the stack arguments above it).
        .balign 16
        .type   enter_cublas, @function
enter_cublas:
        .cfi_startproc
        push    %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset %rbp, -16
        mov     %rsp, %rbp
        .cfi_def_cfa_register %rbp
.irp    register, r9, r8, rcx, rdx, rsi, rdi
        push    %\register
.endr
        mov     %rsp, %rsi
        mov     %r11d, %edi
        lea     8(%rbp), %rdx
        call    cuvet_cublas
        leave
        .cfi_def_cfa %rsp, 8
        ret
        .cfi_endproc
        .size   enter_cublas, . - enter_cublas

        .section .note.GNU-stack, "", @progbits
