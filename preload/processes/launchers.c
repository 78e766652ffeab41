/* A launcher's own work is left out. It numbers its job, and sees that the ranks are traced on every host. */
#include "../preload.h"

#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

struct entry {
    enum { IS_LAUNCHER, IS_DAEMON, IS_RANK } kind;
    /* A program, or the variables for rank and size. */
    const char *name, *size;
};

#define LAUNCHER(program, of_mpi, takes_count) {IS_LAUNCHER, program, NULL},
#define DAEMON(program) {IS_DAEMON, program, NULL},
#define RANK(rank, size, command) {IS_RANK, rank, size},
static const struct entry ENTRIES[] = {
#include "../../python/longpole/_process/launchers.def"
};
#undef LAUNCHER
static const struct entry *const SLURM_RANK = &ENTRIES[COUNT(ENTRIES) - 1];

/* Follows the job's number. Under any other launcher, Slurm's variables are those of the enclosing step. */
#define BY_SRUN ",srun"

/* Distributions add endings, as in mpirun.openmpi. */
static bool is_listed(const char *program, unsigned kind) {
    size_t stem = strcspn(program, ".");
    for (const struct entry *entry = ENTRIES; entry < ENTRIES + COUNT(ENTRIES); entry++)
        if (entry->kind == kind && strlen(entry->name) == stem && !strncmp(program, entry->name, stem))
            return true;
    return false;
}

/* Not argv[0], which for a script that wraps a launcher may look the same. */
static const char *executable(void) {
    static char path[PATH_MAX];
    if (!*path) KERNEL(readlinkat, AT_FDCWD, "/proc/self/exe", path, sizeof path - 1);
    return basename(path);
}

static bool take_rank(const struct entry *variables) {
    const char *rank = getenv(variables->name), *ranks = getenv(variables->size);
    if (rank) process.rank = atol(rank), process.ranks = ranks ? atol(ranks) : 0;
    return rank;
}

enum role find_role(void) {
    const char *job = getenv(JOB_VARIABLE);
    if (is_listed(executable(), IS_DAEMON)) return LAUNCHERS_HELPER;
    if (is_listed(executable(), IS_LAUNCHER)) return job ? LAUNCHERS_HELPER : LAUNCHER;
    if (!job) return APPLICATION;
    process.job = atol(job);
    if (strstr(job, BY_SRUN)) return take_rank(SLURM_RANK) ? APPLICATION : LAUNCHERS_HELPER;
    for (const struct entry *entry = ENTRIES; entry < SLURM_RANK; entry++)
        if (entry->kind == IS_RANK && take_rank(entry)) return APPLICATION;
    return LAUNCHERS_HELPER;
}

static int64_t claim_job(void) {
    char path[sizeof process.spool + 32];
    for (int64_t job = 1;; job++) {
        put_number(stpcpy(stpcpy(path, process.spool), "/job-"), job);
        if (KERNEL(mkdirat, AT_FDCWD, path, S_IRWXU) != -EEXIST) return job;
    }
}

/* Has `longpole trace` open its port to other hosts. It holds the lock until it has done so. */
static void trigger_listening(void) {
    char path[sizeof process.spool + 16];
    strcpy(stpcpy(path, process.spool), "/listen");
    long trigger = KERNEL(openat, AT_FDCWD, path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (trigger < 0) return;
    if (KERNEL(write, trigger, "", 1) == 1) KERNEL(flock, trigger, LOCK_SH);
    KERNEL(close, trigger);
}

static char *with_our_names(const char *list) {
    char *longer;
    return asprintf(&longer, "%s;LD_PRELOAD;%s;%s;%s;%s;%s", list, OUR_VARIABLES) < 0 ? (char *)list : longer;
}

/* Open MPI passes on only the variables that it is told to: by -x for each program, or in a list, never both.
 */
#define LIST "mca_base_env_list"
#define RESTARTED "LONGPOLE_TRACE_RESTARTED"

/* The list may be in a parameter file. Up to version 4, reading those puts it in the environment. */
static void read_parameter_files(char **argv) {
    int (*initialise)(int *, char ***) =
        strcmp(executable(), "orterun") ? NULL : find_symbol("opal_init_util");
    size_t length = 0;
    while (environ[length]) length++;
    char **before = initialise ? calloc(length + 1, sizeof *before) : NULL;
    if (!before) return;
    memcpy(before, environ, length * sizeof *before);
    initialise(&(int){1}, &argv);
    const char *list = getenv("OMPI_MCA_" LIST);
    environ = before;
    if (list) setenv("OMPI_MCA_" LIST, list, true);
}

static void restart_open_mpi(char **argv) {
    read_parameter_files(argv);
    static char *const NAMES[] = {"LD_PRELOAD", OUR_VARIABLES};
    size_t count = 0, length = 0;
    bool listed = getenv("OMPI_MCA_" LIST);
    if (listed) setenv("OMPI_MCA_" LIST, with_our_names(getenv("OMPI_MCA_" LIST)), true);
    while (argv[count]) listed |= !strcmp(argv[count++], LIST);
    char **longer = calloc(count * (1 + 2 * COUNT(NAMES)) + 1, sizeof *longer);
    if (!longer || count < 2) return free(longer);
    for (size_t i = 0; i < count; i++) {
        longer[length++] = i && !strcmp(argv[i - 1], LIST) ? with_our_names(argv[i]) : argv[i];
        if (listed || (i && strcmp(argv[i], ":"))) continue;
        for (size_t name = 0; name < COUNT(NAMES); name++)
            longer[length++] = "-x", longer[length++] = NAMES[name];
    }
    setenv(RESTARTED, "", true);
    KERNEL(execve, "/proc/self/exe", longer, environ);
}

/* After sbatch --export=NONE or a list, srun passes on only the variables that are named here. */
static void export_through_srun(const char *variable) {
    char *longer;
    const char *list = getenv(variable);
    if (list && asprintf(&longer, "LD_PRELOAD,%s,%s,%s,%s,%s,%s", OUR_VARIABLES, list) >= 0)
        setenv(variable, longer, true);
}

void prepare_launch(char **argv) {
    /* From version 5 it is a program named mpirun, built on PMIx, that passes its arguments on to prterun. */
    bool is_open_mpi = !strcmp(executable(), "orterun") ||
                       (!strncmp(executable(), "mpirun", strlen("mpirun")) && find_symbol("PMIx_Init"));
    if (is_open_mpi && !getenv(RESTARTED)) restart_open_mpi(argv);
    unsetenv(RESTARTED);
    bool is_srun = !strcmp(executable(), "srun");
    if (is_srun) export_through_srun("SLURM_EXPORT_ENV"), export_through_srun("SRUN_EXPORT_ENV");
    trigger_listening();
    char job[32];
    process.job = claim_job();
    strcpy(put_number(job, process.job), is_srun ? BY_SRUN : "");
    setenv(JOB_VARIABLE, job, true);
}
