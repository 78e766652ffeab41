/* Two workers take turns to write, without MPI:
 *
 *     turns DIRECTORY TURNS BLOCK_BYTES COMPUTE_MICROSECONDS spin|pipe|lock|condition
 *
 * They are threads with a condition variable, and otherwise processes. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BLOCKS_PER_TURN = 2, POLL_MICROSECONDS = 500 };

static const char *directory;
static int turns, compute_us, pipes[2][2];
static size_t block_bytes;
static _Atomic int *whose_turn;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static void require(int holds, const char *what) {
    if (holds) return;
    perror(what);
    exit(1);
}

static const char *path_of(const char *name, int worker) {
    static _Thread_local char path[4096];
    snprintf(path, sizeof path, "%s/%s.%d", directory, name, worker);
    return path;
}

static void await_spin(int worker) {
    while (*whose_turn != worker) continue;
}

static void pass_spin(int worker) { *whose_turn = worker; }

static void await_pipe(int worker) { require(read(pipes[worker][0], &(char){0}, 1) == 1, "read"); }

static void pass_pipe(int worker) { require(write(pipes[worker][1], "", 1) == 1, "write"); }

static void await_lock(int worker) {
    int lock;
    while ((lock = open(path_of("lock", worker), O_WRONLY | O_CREAT | O_EXCL, 0644)) < 0)
        usleep(POLL_MICROSECONDS);
    close(lock);
}

static void pass_lock(int worker) { require(!unlink(path_of("lock", worker)), "unlink"); }

static void await_condition(int worker) {
    pthread_mutex_lock(&mutex);
    while (*whose_turn != worker) pthread_cond_wait(&changed, &mutex);
    pthread_mutex_unlock(&mutex);
}

static void pass_condition(int worker) {
    pthread_mutex_lock(&mutex);
    *whose_turn = worker;
    pthread_mutex_unlock(&mutex);
    pthread_cond_signal(&changed);
}

static const struct means {
    const char *name;
    void (*await)(int), (*pass)(int);
} MEANS[] = {{"spin", await_spin, pass_spin},
             {"pipe", await_pipe, pass_pipe},
             {"lock", await_lock, pass_lock},
             {"condition", await_condition, pass_condition},
             {NULL, NULL, NULL}},
  *means = MEANS;

static void *work(void *is_second) {
    int worker = is_second != NULL, file = open(path_of("out", worker), O_WRONLY | O_CREAT | O_TRUNC, 0644);
    char *block = calloc(1, block_bytes);
    require(file >= 0 && block, "open");
    for (int turn = 0; turn < turns; turn++) {
        means->await(worker);
        for (int i = 0; i < BLOCKS_PER_TURN; i++)
            require(write(file, block, block_bytes) == (ssize_t)block_bytes, "write");
        usleep((useconds_t)compute_us);
        means->pass(!worker);
    }
    close(file);
    free(block);
    return NULL;
}

static void give_first_turn(void) {
    if (means->await == await_lock) {
        unlink(path_of("lock", 0));
        close(open(path_of("lock", 1), O_WRONLY | O_CREAT, 0644));
    } else {
        means->pass(0);
    }
}

int main(int argc, char **argv) {
    require(argc == 6, "five arguments");
    directory = argv[1];
    turns = atoi(argv[2]);
    block_bytes = (size_t)atol(argv[3]);
    compute_us = atoi(argv[4]);
    while (means->name && strcmp(means->name, argv[5])) means++;
    whose_turn = mmap(NULL, sizeof *whose_turn, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(means->name && whose_turn != MAP_FAILED && !pipe(pipes[0]) && !pipe(pipes[1]), "set-up");
    give_first_turn();
    if (means->await == await_condition) {
        pthread_t second;
        require(!pthread_create(&second, NULL, work, &turns), "pthread_create");
        work(NULL);
        return pthread_join(second, NULL);
    }
    pid_t child = fork();
    require(child >= 0, "fork");
    work(child ? NULL : &child);
    return child && wait(NULL) < 0;
}
