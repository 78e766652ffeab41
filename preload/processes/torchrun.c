/* torchrun is a Python program, so it is traced like any other. Its ranks are known by the variables that it
 * gives them. This runs in the child of vfork. */
#include "../preload.h"

#include <sys/stat.h>

/* The nth job of torchrun in a launcher's job J is J + n * NESTED_JOB, so all hosts agree on its number. */
enum { NESTED_JOB = 1000000, LONGEST_OWNER = 32 };

/* A name in the spool belongs to whoever first links it to their own. */
static bool claim(const char *path, const char *owner) {
    char found[LONGEST_OWNER + 1] = "";
    if (KERNEL(symlinkat, owner, AT_FDCWD, path) != -EEXIST) return true;
    KERNEL(readlinkat, AT_FDCWD, path, found, LONGEST_OWNER);
    return !strcmp(found, owner);
}

/* The ranks of one job have the same port. After a restart they may too, but then the rank is taken. */
static int64_t claim_rank(int64_t port, int64_t rank, int64_t pid) {
    char path[strlen(process.spool) + 64], job_owner[LONGEST_OWNER], rank_owner[LONGEST_OWNER];
    put_number(job_owner, port), put_number(rank_owner, pid);
    int64_t step = process.job ? NESTED_JOB : 1;
    for (int64_t job = process.job + step;; job += step) {
        char *end = put_number(stpcpy(stpcpy(path, process.spool), "/job-"), job);
        if (!claim(path, job_owner)) continue;
        put_number(stpcpy(end, "-"), rank);
        if (claim(path, rank_owner)) return job;
    }
}

static int64_t number_in(char *const environment[], const char *name) {
    const char *value = value_in(environment, name);
    return value ? atol(value) : -1;
}

void note_torchrun_rank(int64_t time, int64_t pid, char *const environment[]) {
    static const char SIGN[] = "TORCHELASTIC_RUN_ID=";
    if (!value_in(environment, SIGN) || value_in(environ, SIGN)) return;
    /* If a launcher's ranks each run a job of their own, those would get the same names. */
    if (process.job && number_in(environment, "GROUP_WORLD_SIZE=") != process.ranks) return;
    int64_t rank = number_in(environment, "RANK="), port = number_in(environment, "MASTER_PORT=");
    if (rank >= 0 && port >= 0) LOG(time, time, Rank, pid, claim_rank(port, rank, pid), rank);
}
