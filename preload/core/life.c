/* The beginning and the end of processes and threads. */
#include "../preload.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/utsname.h>

static volatile bool begun_without_a_page;

struct process process = {.begun = &begun_without_a_page};
THREAD_LOCAL struct thread self;

static void begin_log(int cause, int64_t parent) {
    int64_t start = self.log.birth = now();
    self.log.owner = KERNEL(gettid);
    LOG_TEXT(start, process.program, Begin, .cause = cause, .pid = process.pid, .parent = parent,
             .token = (int64_t)pthread_self(), .job = process.job, .rank = process.rank,
             .ranks = process.ranks, .thread = self.log.owner);
    map_status();
    sample_new_thread();
}

void begin_thread(int cause) { begin_log(cause, process.pid); }

void end_thread(bool whole_process) {
    settle_faults();
    int64_t end = now();
    if (whole_process) note_rings_unmapped(NULL), log_kernels_counts();
    LOG(end, end, End, whole_process);
}

/* Its name has the host's, in case the folder that holds it is shared. */
static bool make_spool(void) {
    const char *prefix = getenv(SPOOL_VARIABLE);
    struct utsname host;
    if (!prefix || KERNEL(uname, &host) || strlen(prefix) + sizeof host.nodename > sizeof process.spool)
        return false;
    strcpy(stpcpy(process.spool, prefix), host.nodename);
    /* Only a rank can be the first on its host. Anything else that finds none has outlived the trace. */
    if (process.job) KERNEL(mkdirat, AT_FDCWD, process.spool, S_IRWXU);
    struct stat spool = {0};
    KERNEL(newfstatat, AT_FDCWD, process.spool, &spool, AT_SYMLINK_NOFOLLOW);
    return S_ISDIR(spool.st_mode) && spool.st_uid == (uid_t)KERNEL(geteuid);
}

/* By way of the folder's descriptor, as an address has no room for a long path. */
long connect_in_spool(long line, const char *name, int64_t patience) {
    long spool = KERNEL(openat, AT_FDCWD, process.spool, O_PATH | O_CLOEXEC), error;
    if (spool < 0) return spool;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strcpy(stpcpy(put_number(stpcpy(address.sun_path, "/proc/self/fd/"), spool), "/"), name);
    /* A server that has no socket is still starting. A dead one refuses. */
    for (int64_t deadline = now() + patience;; KERNEL(nanosleep, &(struct timespec){.tv_nsec = 2000000})) {
        error = KERNEL(connect, line, &address, sizeof address);
        if ((error != -ENOENT && error != -EAGAIN) || now() > deadline) break;
    }
    KERNEL(close, spool);
    return error;
}

/* The kernel clears this page in a child, even after a fork that runs no handlers. */
static void notice_all_forks(void) {
    enum { WIPE_ON_FORK = 18 };
    long page = KERNEL(mmap, NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (kernel_failed(page)) return;
    KERNEL(madvise, page, 1, WIPE_ON_FORK);
    *(bool *)page = true;
    process.begun = (bool *)page;
}

static void begin_program(void) {
    process.pid = KERNEL(getpid);
    if (!getenv(SPOOL_VARIABLE)) return;
    notice_all_forks();
    process.layout = layout_hash();
    process.host_has_lustre = !KERNEL(faccessat, AT_FDCWD, "/sys/fs/lustre", F_OK);
    *stpncpy(process.program, program_invocation_short_name, NAME_MAX) = 0;
    enum role role = find_role();
    if (role == LAUNCHERS_HELPER || !make_spool()) return;
    process.is_launcher = role == LAUNCHER;
    process.traced = role == APPLICATION;
    if (process.traced) begin_log(Cause_Program, KERNEL(getppid));
}

static void begin_child(void) {
    int64_t parent = process.pid;
    process.pid = KERNEL(getpid);
    process.is_launcher = process.has_threads = false;
    process.traced &= !self.muted;
    self.vfork_start = 0;
    log_forget();
    forget_counts();
    disown_descriptors();
    if (process.traced) begin_log(Cause_Fork, parent);
}

/* Other libraries' constructors run before ours, and may already use files. */
void catch_up(void) {
    if (*process.begun) {
        if (KERNEL(getpid) == process.pid) self.vfork_start = 0;
    } else if (environ || process.pid) {
        int saved = errno;
        *process.begun = true;
        process.pid ? begin_child() : begin_program();
        errno = saved;
    }
}

void after_fork(void) {
    *process.begun = KERNEL(getpid) == process.pid;
    catch_up();
}

__attribute__((constructor)) static void start(int argc, char **argv) {
    (void)argc;
    int saved = errno;
    catch_up();
    prepare_hooks();
    pthread_atfork(NULL, NULL, after_fork);
    if (process.is_launcher) {
        prepare_launch(argv);
        begin_log(Cause_Launcher, KERNEL(getppid));
    } else if (process.traced && process.job) {
        ensure_collector();
        expect_sampler();
    }
    if (tracing()) note_own_calls();
    remember_environment();
    allow_holds();
    errno = saved;
}

__attribute__((destructor)) static void end_process(void) {
    tracing();
    if ((process.traced || process.is_launcher) && !in_vfork_child()) end_thread(true);
}

#define EXIT(name)                                                                                           \
    HOOK(void, name, int status) {                                                                           \
        end_process();                                                                                       \
        REAL(name)(status);                                                                                  \
    }
EXIT(_exit)
EXIT(_Exit)
EXIT(quick_exit)
