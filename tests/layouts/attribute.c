/* Stands in for Lustre's attribute lustre.lov. It is the content of the file LOV_FILE, or else the path that
 * it is read from. Setting it adds a line to the file LOV_LOG: the value, and the file's path. */
#define _GNU_SOURCE
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/xattr.h>

ssize_t getxattr(const char *path, const char *name, void *value, size_t room) {
    (void)name;
    if (!getenv("LOV_FILE")) return snprintf(value, room, "%s", path);
    FILE *recorded = fopen(getenv("LOV_FILE"), "r");
    size_t length = fread(value, 1, room, recorded);
    fclose(recorded);
    return (ssize_t)length;
}

int fsetxattr(int file, const char *name, const void *value, size_t length, int flags) {
    (void)name, (void)flags;
    char link[64], path[PATH_MAX];
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", file);
    FILE *log = fopen(getenv("LOV_LOG"), "a");
    fprintf(log, "%.*s %s\n", (int)length, (const char *)value, realpath(link, path));
    return fclose(log);
}
