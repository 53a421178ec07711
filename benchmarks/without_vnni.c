/* Hides AVX-512 and VNNI from a program, so that one machine can time both kinds of processor.
 *
 *     gcc -O2 -shared -fPIC benchmarks/without_vnni.c -o without_vnni.so
 *     LD_PRELOAD=./without_vnni.so python benchmarks/wilt_speed.py
 *
 * Linux is asked to trap the CPUID instruction, and the handler answers with those features
 * cleared. All else runs at full speed. It needs x86-64 with `cpuid_fault` in /proc/cpuinfo.
 */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static const unsigned char CPUID_INSTRUCTION[] = {0x0f, 0xa2};

static long trap_cpuid(int on) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, !on); }

static void answer(int number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (memcmp((void *)registers[REG_RIP], CPUID_INSTRUCTION, sizeof CPUID_INSTRUCTION)) {
        signal(number, SIG_DFL); /* a real crash */
        return;
    }
    unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX], a, b, c, d;
    trap_cpuid(0);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    trap_cpuid(1);
    if (leaf == 7 && subleaf == 0) {
        b &= ~(bit_AVX512F | bit_AVX512DQ | bit_AVX512IFMA | bit_AVX512CD | bit_AVX512BW |
               bit_AVX512VL);
        c = d = 0; /* AVX-512's extensions, VNNI among them, and AMX */
    } else if (leaf == 7) {
        a = d = 0; /* AVX-VNNI, and bfloat16 */
    }
    registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
    registers[REG_RIP] += sizeof CPUID_INSTRUCTION;
}

__attribute__((constructor)) static void start(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = answer, .sa_flags = SA_SIGINFO}, NULL);
    if (trap_cpuid(1)) {
        perror("cannot trap CPUID");
        exit(1);
    }
}
