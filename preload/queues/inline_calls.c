/* fio sets up its ring through `syscall`, but enters it by an instruction in its own code, which no hook
 * sees. Since Linux 5.11 a thread can have such instructions raise SIGSYS instead, and we make the call for
 * it.
 *
 * That ends for good at the first sign of risk: any other inline call, or a program that handles or blocks
 * SIGSYS. Requests that then go unseen are still counted, when the ring is unmapped. */
#include "queues.h"

#ifdef __x86_64__
#include <link.h>
#include <signal.h>
#include <sys/auxv.h>
#include <ucontext.h>

enum { SET_USER_DISPATCH = 59, DISPATCH_ON = 1, RAISED_BY_DISPATCH = 2, INSTRUCTION_BYTES = 2 };

/* The kernel reads this at each call, for every thread that has asked it to. */
static volatile bool traps = true;
static bool is_handler_ours;

static void on_inline_call(int signal_number, siginfo_t *cause, void *context) {
    greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (cause->si_code != RAISED_BY_DISPATCH) {
        signal(signal_number, SIG_DFL);
        raise(signal_number);
    } else if (saved[REG_RAX] == IO_URING_ENTER) {
        long a[] = {saved[REG_RDI], saved[REG_RSI], saved[REG_RDX],
                    saved[REG_R10], saved[REG_R8],  saved[REG_R9]};
        saved[REG_RAX] = uring_system_call(IO_URING_ENTER, a);
    } else {
        traps = false;
        saved[REG_RIP] -= INSTRUCTION_BYTES;
    }
}

HOOK(int, sigaction, int number, const struct sigaction *action, struct sigaction *previous) {
    if (number == SIGSYS && action) traps = false;
    return REAL(sigaction)(number, action, previous);
}

HOOK(sighandler_t, signal, int number, sighandler_t handler) {
    if (number == SIGSYS) traps = false;
    return REAL(signal)(number, handler);
}

/* The kernel kills a thread that has blocked the signal. */
static THREAD_LOCAL bool is_trapped;

#define MASK(name)                                                                                           \
    HOOK(int, name, int how, const sigset_t *set, sigset_t *previous) {                                      \
        if (is_trapped && set && how != SIG_UNBLOCK && sigismember(set, SIGSYS)) traps = false;              \
        return REAL(name)(how, set, previous);                                                               \
    }
MASK(sigprocmask)
MASK(pthread_sigmask)

/* The end of the program's own code, if `caller` is in it and it has such a call. Libraries lie above it. */
static const char *end_of_code(const char *caller) {
    static const char LOAD_ENTER[] = {(char)0xb8, (char)(IO_URING_ENTER & 0xff), IO_URING_ENTER >> 8, 0, 0};
    const ElfW(Phdr) *parts = (const void *)getauxval(AT_PHDR);
    const char *base = NULL;
    for (const ElfW(Phdr) *part = parts; part < parts + getauxval(AT_PHNUM); part++) {
        if (part->p_type == PT_PHDR) base = (const char *)parts - part->p_vaddr;
        const char *start = base + part->p_vaddr, *end = start + part->p_filesz;
        if (part->p_type == PT_LOAD && start <= caller && caller < end && end < (const char *)&process)
            return memmem(start, part->p_filesz, LOAD_ENTER, sizeof LOAD_ENTER) ? end : NULL;
    }
    return NULL;
}

void trap_inline_calls(const void *caller) {
    const char *end = traps && tracing() ? end_of_code(caller) : NULL;
    if (!end) return;
    sigset_t blocked;
    struct sigaction theirs, ours = {.sa_sigaction = on_inline_call, .sa_flags = SA_SIGINFO | SA_NODEFER};
    REAL(pthread_sigmask)(SIG_BLOCK, NULL, &blocked);
    REAL(sigaction)(SIGSYS, NULL, &theirs);
    if (sigismember(&blocked, SIGSYS) || (theirs.sa_handler != SIG_DFL && !is_handler_ours)) return;
    is_handler_ours = true;
    REAL(sigaction)(SIGSYS, &ours, NULL);
    is_trapped = !KERNEL(prctl, SET_USER_DISPATCH, DISPATCH_ON, end, UINTPTR_MAX - (uintptr_t)end, &traps);
}
#else
void trap_inline_calls(const void *caller) { (void)caller; }
#endif
