/* Looks functions up as glibc did before 2.33: it has no stat of its own, and gives the oldest versions. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>

void *dlsym(void *library, const char *name) {
    void *(*real)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
    if (!strcmp(name, "fstatat64") || !strcmp(name, "lstat")) return NULL;
    void *oldest = dlvsym(library, name, "GLIBC_2.2.5");
    return oldest ? oldest : real(library, name);
}
