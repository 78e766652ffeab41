/* Starting processes and waiting for them. */
#include "../files/files.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define FORK(name)                                                                                           \
    HOOK(pid_t, name, void) {                                                                                \
        int64_t start = tracing() ? now() : 0;                                                               \
        share_descriptors();                                                                                 \
        pid_t child = REAL(name)();                                                                          \
        if (child == 0) after_fork();                                                                        \
        if (child > 0 && start) LOG(start, now(), Spawn, .pid = child);                                      \
        return child;                                                                                        \
    }
FORK(fork)
FORK(_Fork)

#ifdef __x86_64__
/* The child of vfork would destroy the stack frame of a hook, so this one has none by the time it jumps. The
 * child records its own spawn when it calls exec. */
__attribute__((used, visibility("hidden"))) void *before_vfork(void) {
    static struct hidden real = {"vfork", NULL};
    void *address = address_of(&real);
    tracing();
    share_descriptors();
    self.vfork_start = now();
    return address;
}

__asm__(".pushsection .text\n"
        ".globl vfork\n"
        ".type vfork, @function\n"
        "vfork:\n"
        "    endbr64\n"
        "    sub $8, %rsp\n"
        "    call before_vfork\n"
        "    add $8, %rsp\n"
        "    jmp *%rax\n"
        ".popsection");
#else
/* POSIX allows vfork to be fork. */
EXPORTED pid_t vfork(void) { return hook_fork(); }
#endif

/* `start` is 0 if the call is not recorded. */
static void note_wait(int64_t start, pid_t child, bool ended) {
    if (!start || child < 0) return;
    if (child == 0) return poll_failed(start);
    if (ended) LOG(polling_since(start), now(), Join, .pid = child, .childrens_time = childrens_time());
}

#define WAIT(name, arguments, ...)                                                                           \
    HOOK(pid_t, name, __VA_ARGS__) {                                                                         \
        int64_t start = tracing() ? now() : 0;                                                               \
        int own_status = 0;                                                                                  \
        if (!status) status = &own_status;                                                                   \
        pid_t child = REAL(name) arguments;                                                                  \
        note_wait(start, child, child > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status)));                  \
        return child;                                                                                        \
    }
WAIT(wait, (status), int *status)
WAIT(waitpid, (pid, status, options), pid_t pid, int *status, int options)
WAIT(wait3, (status, options, usage), int *status, int options, struct rusage *usage)
WAIT(wait4, (pid, status, options, usage), pid_t pid, int *status, int options, struct rusage *usage)

HOOK(int, waitid, idtype_t type, id_t id, siginfo_t *child, int options) {
    int64_t start = tracing() ? now() : 0;
    int result = REAL(waitid)(type, id, child, options);
    if (result == 0 && child)
        note_wait(start, child->si_pid,
                  child->si_code == CLD_EXITED || child->si_code == CLD_KILLED ||
                      child->si_code == CLD_DUMPED);
    return result;
}

/* A shell's `wait` sleeps until SIGCHLD, and only then asks who has ended. */
HOOK(int, sigsuspend, const sigset_t *mask) {
    int64_t start = now();
    int result = REAL(sigsuspend)(mask);
    poll_failed(start);
    return result;
}

/* These start their shell inside the C library, which does not tell its pid. */
HOOK(int, system, const char *command) {
    if (!tracing()) return REAL(system)(command);
    int64_t start = now();
    share_descriptors();
    LOG(start, start, Spawn, .token = start);
    int status = REAL(system)(command);
    LOG(start, now(), Join, .token = start, .childrens_time = childrens_time());
    return status;
}

HOOK(FILE *, popen, const char *command, const char *mode) {
    int64_t start = tracing() ? now() : 0;
    share_descriptors();
    FILE *stream = REAL(popen)(command, mode);
    if (stream && start) hook_pipe_stream(stream);
    if (stream && start) LOG(start, now(), Spawn, .token = (intptr_t)stream);
    return stream;
}

HOOK(int, pclose, FILE *stream) {
    int64_t start = tracing() ? now() : 0, token = (intptr_t)stream;
    on_closing(stream->_fileno);
    int status = REAL(pclose)(stream);
    if (start) LOG(start, now(), Join, .token = token, .childrens_time = childrens_time());
    return status;
}
