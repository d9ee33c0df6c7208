// One export for every function of the driver and the runtime. Each has two entries, numbered 2 * row + variant, that
// put their number in r11d and join in one routine. functions.hpp says what the variants are.
#include "interpose/stubs.h"

        .text
        .set    row, 0
.macro  export name
        .balign 16
        .globl  \name
        .type   \name, @function
\name:
.endm

// One entry, its row in cuvet_entries, and `symbol` if that is given.
.macro  entry index, symbol
        .balign 16
.Lentry\@:
.ifnb   \symbol
        export  \symbol
.endif
        endbr64
        mov     $(\index), %r11d
        jmp     enter_hook
        .pushsection .rodata.stubs, "a", @progbits
        .long   .Lentry\@ - .
        .popsection
.endm

.macro  driver name
        entry   (2*row), \name
        entry   (2*row+1)
        .set    row, row + 1
.endm

// Versioned as the real ones are, so that a process with runtimes 12 and 13 keeps each caller with its own.
.macro  runtime name
        entry   (2*row), cuvet_13_\name
        .symver cuvet_13_\name, \name@libcudart.so.13, remove
        entry   (2*row+1), cuvet_12_\name
        .symver cuvet_12_\name, \name@libcudart.so.12, remove
        .set    row, row + 1
.endm

        .section .rodata.stubs, "a", @progbits
        .balign 4
        .globl  cuvet_entries
        .hidden cuvet_entries
cuvet_entries:
        .text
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

// Calls cuvet_dispatch(entry, the six register arguments, the return address and the stack arguments above it).
        .balign 16
        .type   enter_hook, @function
enter_hook:
        .cfi_startproc
        save_arguments
        mov     %rsp, %rsi
        mov     %r11d, %edi
        lea     8(%rbp), %rdx
        call    cuvet_dispatch
        leave
        .cfi_def_cfa %rsp, 8
        ret
        .cfi_endproc
        .size   enter_hook, . - enter_hook


// For functions whose signatures are not known. Each stub keeps every register that may hold an argument, and jumps to
// what cuvet_count_newer_call(its number) returns.
        .balign CUVET_NEWER_STUB_SIZE
        .globl  cuvet_newer_stubs
        .hidden cuvet_newer_stubs
cuvet_newer_stubs:
        .set    number, 0
.rept   CUVET_NEWER_STUBS
        endbr64
        mov     $number, %r11d
        jmp     enter_newer
        .balign CUVET_NEWER_STUB_SIZE
        .set    number, number + 1
.endr

        .type   enter_newer, @function
enter_newer:
        .cfi_startproc
        save_arguments
        sub     $128, %rsp
.irp    n, 0, 1, 2, 3, 4, 5, 6, 7
        movups  %xmm\n, 16 * \n(%rsp)
.endr
        mov     %r11d, %edi
        call    cuvet_count_newer_call
.irp    n, 0, 1, 2, 3, 4, 5, 6, 7
        movups  16 * \n(%rsp), %xmm\n
.endr
        add     $128, %rsp
.irp    register, rdi, rsi, rdx, rcx, r8, r9
        pop     %\register
.endr
        leave
        .cfi_def_cfa %rsp, 8
        jmp     *%rax
        .cfi_endproc
        .size   enter_newer, . - enter_newer

.irp    release, 12, 13
        export  cuvet_linked_nvrtc_\release
        endbr64
        jmp     cuvet_nvrtc_\release
        .symver cuvet_linked_nvrtc_\release, nvrtcCompileProgram@libnvrtc.so.\release, remove
.endr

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
