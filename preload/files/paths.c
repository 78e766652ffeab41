/* Calls that name their file by a path. */
#include "files.h"

struct call on_path(int directory, const char *path) {
    if (!tracing()) return (struct call){0};
    if (self.seat) before_call(directory, path);
    return (struct call){.start = now(), .descriptor = directory, .path = path};
}

bool path_of_descriptor(int descriptor, char path[PATH_MAX]) {
    char link[64];
    put_number(stpcpy(link, "/proc/self/fd/"), descriptor);
    long length = KERNEL(readlinkat, AT_FDCWD, link, path, PATH_MAX - 1);
    path[length < 0 ? 0 : length] = 0;
    return length > 0;
}

/* What is too long is cut. */
bool absolute_path(int directory, const char *path, char absolute[PATH_MAX]) {
    size_t length = 0;
    if (*path != '/') {
        bool found = directory == AT_FDCWD ? KERNEL(getcwd, absolute, PATH_MAX) > 0
                                           : directory >= 0 && path_of_descriptor(directory, absolute);
        if (!found) return false;
        length = strnlen(absolute, PATH_MAX - 2);
        absolute[length++] = '/';
    }
    size_t rest = strnlen(path, PATH_MAX - 1 - length);
    *(char *)mempcpy(absolute + length, path, rest) = 0;
    return true;
}

__attribute__((noinline)) static void note_path(const struct call *call, struct record *record) {
    char path[PATH_MAX];
    /* The path is read only now that the kernel has had its say on the pointer. */
    int64_t result = *(const int64_t *)record->fields;
    if (result == -EFAULT || result == -EINVAL) return;
    if (!absolute_path(call->descriptor, call->path ? call->path : "", path)) return;
    record->texts[0] = path;
    log_append(record);
    record->texts[0] = NULL;
}

void note_call(const struct call *call, struct record *record) {
    record->start = call->start;
    record->end = now();
    record->handle = call->handle;
    call->handle ? log_append(record) : note_path(call, record);
}
