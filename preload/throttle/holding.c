/* Asking the watchdog before a call. Its socket is in the spool, which only our user can enter. */
#include "../files/files.h"

#include <poll.h>
#include <sys/socket.h>

/* How late the watchdog may be, before the program goes on without it. */
#define GRACE INT64_C(10000000000)

struct question {
    int64_t thread;
    char path[PATH_MAX];
};

struct answer {
    int64_t verdict;
    /* After Verdict_Wait the longest wait, and otherwise the number of calls not to ask about. */
    int64_t number;
};

static THREAD_LOCAL int64_t unasked;

/* Other libraries' constructors use files before ours has started this host's watchdog. */
static bool has_watchdog;

void allow_holds(void) { has_watchdog = true; }

void forget_verdicts(void) { unasked = 0; }

static bool receive(long line, struct answer *answer, int64_t limit) {
    for (int64_t deadline = now() + limit, left; (left = deadline - now()) > 0;) {
        struct timespec timeout = {left / 1000000000, left % 1000000000};
        if (KERNEL(ppoll, (&(struct pollfd){(int)line, POLLIN, 0}), 1, &timeout) > 0)
            return KERNEL(recvfrom, line, answer, sizeof *answer) == sizeof *answer;
    }
    return false;
}

static bool ask(const struct question *question, struct answer *answer) {
    long line = KERNEL(socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK);
    long bytes = (long)(sizeof question->thread + strlen(question->path) + 1);
    bool answered = line >= 0 && !connect_in_spool(line, "watchdog", GRACE) &&
                    KERNEL(sendto, line, question, bytes, MSG_NOSIGNAL) == bytes &&
                    receive(line, answer, GRACE);
    if (answered && answer->verdict == Verdict_Wait) {
        self.status->is_held = true;
        answered = receive(line, answer, answer->number + GRACE);
        self.status->is_held = false;
    }
    KERNEL(close, line);
    return answered;
}

static bool name_file(int descriptor, const char *path, char absolute[PATH_MAX]) {
    if (!path) return path_of_descriptor(descriptor, absolute, PATH_MAX);
    long checked = KERNEL(faccessat, -1, path, F_OK); /* Only for whether the text can be read. */
    return checked != -EFAULT && checked != -ENAMETOOLONG &&
           absolute_path(descriptor, path, absolute, PATH_MAX);
}

__attribute__((noinline)) static void hold(int descriptor, const char *path) {
    int64_t start = now();
    struct question question = {.thread = self.log.owner};
    struct answer answer;
    if (!name_file(descriptor, path, question.path)) return;
    unasked = INT64_MAX; /* Also for a signal handler that runs meanwhile. */
    if (!ask(&question, &answer)) return note_unseen("lost_watchdog");
    if (answer.verdict == Verdict_Blocked) LOG(start, now(), Held, 0);
    if (answer.verdict == Verdict_Restless) note_unseen("restless_nodes");
    unasked = answer.number;
}

void before_call(int descriptor, const char *path) {
    if (in_vfork_child() || !has_watchdog) return;
    if (unasked) {
        unasked--;
    } else {
        hold(descriptor, path);
    }
    self.status->in_call = true;
}
