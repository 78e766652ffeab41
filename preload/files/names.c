/* Directories, and the names in them. */
#include "files.h"

#include <dirent.h>
#include <sys/stat.h>

HOOK(int, mkdir, const char *path, mode_t mode) {
    TRACE(on_path(AT_FDCWD, path), REAL(mkdir)(path, mode), MakeDirectory, .mode = mode);
}

HOOK(int, mkdirat, int directory, const char *path, mode_t mode) {
    TRACE(on_path(directory, path), REAL(mkdirat)(directory, path, mode), MakeDirectory, .mode = mode);
}

HOOK(char *, mkdtemp, char *path) {
    struct call call = on_path(AT_FDCWD, path);
    char *made = REAL(mkdtemp)(path);
    NOTE(call, MakeDirectory, .result = made ? 0 : -errno, .mode = S_IRWXU);
    return made;
}

HOOK(int, rmdir, const char *path) {
    TRACE(on_path(AT_FDCWD, path), REAL(rmdir)(path), Remove, .directory = true);
}

HOOK(int, unlink, const char *path) { TRACE(on_path(AT_FDCWD, path), REAL(unlink)(path), Remove); }

HOOK(int, unlinkat, int directory, const char *path, int flags) {
    TRACE(on_path(directory, path), REAL(unlinkat)(directory, path, flags), Remove,
          .directory = !!(flags & AT_REMOVEDIR));
}

HOOK(int, remove, const char *path) {
    struct stat file = {0};
    if (tracing()) KERNEL(newfstatat, AT_FDCWD, path, &file, AT_SYMLINK_NOFOLLOW);
    TRACE(on_path(AT_FDCWD, path), REAL(remove)(path), Remove, .directory = S_ISDIR(file.st_mode));
}

static void note_new_name(const struct call *call, enum kind kind, int result, int directory,
                          const char *name) {
    struct Rename fields = {outcome(result)};
    if (!call->start || fields.result == -EFAULT || fields.result == -EINVAL) return;
    const char *path = PATH_ON_STACK(absolute_path, directory, name);
    if (!path || !*path) return;
    note_call(call, &(struct record){kind, .fields = &fields, sizeof fields, .texts[1] = path});
}

#define NEW_NAME(name, kind, from_directory, to_directory, arguments, ...)                                   \
    HOOK(int, name, __VA_ARGS__) {                                                                           \
        struct call call = on_path(from_directory, from);                                                    \
        int result = REAL(name) arguments;                                                                   \
        note_new_name(&call, Kind_##kind, result, to_directory, to);                                         \
        return result;                                                                                       \
    }
NEW_NAME(rename, Rename, AT_FDCWD, AT_FDCWD, (from, to), const char *from, const char *to)
NEW_NAME(link, Link, AT_FDCWD, AT_FDCWD, (from, to), const char *from, const char *to)
NEW_NAME(renameat, Rename, here, there, (here, from, there, to), int here, const char *from, int there,
         const char *to)
NEW_NAME(renameat2, Rename, here, there, (here, from, there, to, flags), int here, const char *from,
         int there, const char *to, unsigned flags)
NEW_NAME(linkat, Link, here, there, (here, from, there, to, flags), int here, const char *from, int there,
         const char *to, int flags)

HOOK(int, symlink, const char *target, const char *path) {
    TRACE(on_path(AT_FDCWD, path), REAL(symlink)(target, path), Symlink);
}

HOOK(int, symlinkat, const char *target, int directory, const char *path) {
    TRACE(on_path(directory, path), REAL(symlinkat)(target, directory, path), Symlink);
}

HOOK(ssize_t, readlink, const char *path, char *target, size_t room) {
    TRACE(on_path(AT_FDCWD, path),
          REAL_OR(readlink, (path, target, room), KERNEL(readlinkat, AT_FDCWD, path, target, room)),
          ReadLink);
}

HOOK(ssize_t, readlinkat, int directory, const char *path, char *target, size_t room) {
    TRACE(on_path(directory, path), REAL(readlinkat)(directory, path, target, room), ReadLink);
}

/* Inside the C library these read each name of the path as a link. A compiler does so for all its files. */
#define RESOLVE(name, arguments, ...)                                                                        \
    HOOK(char *, name, const char *path, ##__VA_ARGS__) {                                                    \
        struct call call = on_path(AT_FDCWD, path);                                                          \
        char *resolved = REAL(name) arguments;                                                               \
        NOTE(call, ReadLink, .result = outcome(resolved ? 0 : -1));                                          \
        return resolved;                                                                                     \
    }
RESOLVE(realpath, (path, buffer), char *buffer)
RESOLVE(__realpath_chk, (path, buffer, room), char *buffer, size_t room)
RESOLVE(canonicalize_file_name, (path))

HOOK(DIR *, opendir, const char *path) {
    struct call call = on_path(AT_FDCWD, path);
    DIR *directory = REAL(opendir)(path);
    note_opened(&call, directory ? dirfd(directory) : -1, O_RDONLY | O_DIRECTORY, 0);
    return directory;
}

HOOK(int, closedir, DIR *directory) {
    TRACE(on_closing(directory ? dirfd(directory) : -1), REAL(closedir)(directory), Close);
}

/* The first call fetches a buffer of entries, and most later ones only take from it. */
#define READ_ENTRY(name)                                                                                     \
    HOOK(void *, name, DIR *directory) {                                                                     \
        if (!is_first_use(dirfd(directory))) return REAL(name)(directory);                                   \
        struct call call = on_descriptor(dirfd(directory));                                                  \
        void *entry = REAL(name)(directory);                                                                 \
        NOTE(call, List, 0);                                                                                 \
        return entry;                                                                                        \
    }
WITH_64(READ_ENTRY, readdir)

#define SCAN(name)                                                                                           \
    HOOK(int, name, const char *path, void *entries, void *filter, void *compare) {                          \
        TRACE(on_path(AT_FDCWD, path), REAL(name)(path, entries, filter, compare), List);                    \
    }
WITH_64(SCAN, scandir)
