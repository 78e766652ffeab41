/* Running another program. It is given our variables, even if the caller left them out. */
#include "../preload.h"

#include <dlfcn.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>

#define PRELOAD "LD_PRELOAD="

static const char *const NAMES[] = {OUR_VARIABLES};
/* Each is NAME=VALUE, or null. */
static char *settings[COUNT(NAMES)];
static const char *library = "";

void remember_environment(void) {
    Dl_info ours;
    if (!process.traced || !dladdr(&process, &ours)) return;
    library = ours.dli_fname;
    for (size_t i = 0; i < COUNT(NAMES); i++)
        if (setting_of(NAMES[i])) settings[i] = strdup(setting_of(NAMES[i]));
}

static size_t length_of(char *const list[]) {
    size_t length = 0;
    while (list && list[length]) length++;
    return length;
}

/* The place of the setting of the same name, or else of the final null. */
static size_t place_of(const char *setting, char *const environment[]) {
    size_t place = 0, name = strcspn(setting, "=") + 1;
    while (environment && environment[place] && strncmp(environment[place], setting, name)) place++;
    return place;
}

const char *value_in(char *const environment[], const char *name) {
    const char *setting = environment ? environment[place_of(name, environment)] : NULL;
    return setting ? setting + strlen(name) : NULL;
}

static const char *preloads_in(char *const environment[]) { return value_in(environment, PRELOAD) ?: ""; }

static char *const *complete(char *const given[], char **completed, size_t room, char *preload) {
    if (!*library || !tracing()) return given;
    memset(completed, 0, room * sizeof *completed);
    for (size_t i = 0; given && given[i]; i++) completed[i] = given[i];
    for (size_t i = 0; i < COUNT(settings); i++) {
        char **place = settings[i] ? &completed[place_of(settings[i], completed)] : NULL;
        if (place && !*place) *place = settings[i];
    }
    const char *theirs = preloads_in(given);
    if (!strstr(theirs, library)) {
        strcpy(stpcpy(stpcpy(stpcpy(preload, PRELOAD), theirs), *theirs ? ":" : ""), library);
        completed[place_of(PRELOAD, completed)] = preload;
    }
    return completed;
}

/* On the stack, as the child of vfork must not allocate. */
#define COMPLETE(environment)                                                                                \
    char *completed[length_of(environment) + COUNT(settings) + 2];                                           \
    char preload[sizeof PRELOAD + strlen(preloads_in(environment)) + 1 + strlen(library)];                   \
    environment = complete(environment, completed, COUNT(completed), preload)

/* If no log of this pid begins afterwards, the packer knows that the program could not be traced. */
static int64_t note_exec(const char *program, char *const environment[]) {
    if (!tracing()) return 0;
    log_counts();
    if (!in_vfork_child()) settle_faults();
    int64_t pid = KERNEL(getpid), time = now();
    if (in_vfork_child()) LOG(self.vfork_start, time, Spawn, .pid = pid);
    long checked = KERNEL(faccessat, -1, program, F_OK); /* Only for whether the text can be read. */
    if (checked != -EFAULT && checked != -ENAMETOOLONG) LOG_TEXT(time, program, Exec, pid);
    note_torchrun_rank(time, pid, environment);
    return pid;
}

#define EXEC(name, program, arguments, ...)                                                                  \
    HOOK(int, name, __VA_ARGS__) {                                                                           \
        COMPLETE(environment);                                                                               \
        int64_t pid = note_exec(program, environment);                                                       \
        int result = REAL(name) arguments;                                                                   \
        if (pid) LOG(now(), now(), ExecFailed, pid);                                                         \
        return result;                                                                                       \
    }
EXEC(execve, path, (path, argv, environment), const char *path, char *const argv[], char *const environment[])
EXEC(execvpe, path, (path, argv, environment), const char *path, char *const argv[],
     char *const environment[])
EXEC(fexecve, argv[0], (file, argv, environment), int file, char *const argv[], char *const environment[])
EXEC(execveat, path, (directory, path, argv, environment, flags), int directory, const char *path,
     char *const argv[], char *const environment[], int flags)

HOOK(int, execv, const char *path, char *const argv[]) { return hook_execve(path, argv, environ); }
HOOK(int, execvp, const char *path, char *const argv[]) { return hook_execvpe(path, argv, environ); }

#define EXEC_LIST(name, exec, environment)                                                                   \
    HOOK(int, name, const char *path, char *first, ...) {                                                    \
        va_list rest;                                                                                        \
        size_t count = 1;                                                                                    \
        va_start(rest, first);                                                                               \
        for (char *next = first; next; next = va_arg(rest, char *)) count++;                                 \
        va_end(rest);                                                                                        \
        char *argv[count];                                                                                   \
        argv[0] = first;                                                                                     \
        va_start(rest, first);                                                                               \
        for (size_t i = 1; i < count; i++) argv[i] = va_arg(rest, char *);                                   \
        int result = exec(path, argv, environment);                                                          \
        va_end(rest);                                                                                        \
        return result;                                                                                       \
    }
EXEC_LIST(execl, hook_execve, environ)
EXEC_LIST(execlp, hook_execvpe, environ)
EXEC_LIST(execle, hook_execve, va_arg(rest, char **))

#define SPAWN(name)                                                                                          \
    HOOK(int, name, pid_t *pid, const char *path, const void *actions, const void *attributes,               \
         char *const argv[], char *const environment[]) {                                                    \
        COMPLETE(environment);                                                                               \
        int64_t start = tracing() ? now() : 0;                                                               \
        pid_t own_pid;                                                                                       \
        if (!pid) pid = &own_pid;                                                                            \
        share_descriptors();                                                                                 \
        int error = REAL(name)(pid, path, actions, attributes, argv, environment);                           \
        if (error || !start) return error;                                                                   \
        LOG(start, now(), Spawn, .pid = *pid);                                                               \
        LOG_TEXT(start, path, Exec, *pid);                                                                   \
        note_torchrun_rank(start, *pid, environment);                                                        \
        return 0;                                                                                            \
    }
SPAWN(posix_spawn)
SPAWN(posix_spawnp)
