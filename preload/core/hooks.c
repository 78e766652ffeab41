#include "../preload.h"

#include <dlfcn.h>
#include <link.h>

extern struct hidden __start_hidden_functions[] __attribute__((visibility("hidden")));
extern struct hidden __stop_hidden_functions[] __attribute__((visibility("hidden")));

static void *next_in_line(const char *name) {
    /* Before glibc 2.36, dlsym gives the oldest version, whose condition variables have another layout. */
    void *current = strncmp(name, "pthread_cond_", 13) ? NULL : dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
    return current ? current : dlsym(RTLD_NEXT, name);
}

void prepare_hooks(void) {
    static bool prepared;
    if (__atomic_exchange_n(&prepared, true, __ATOMIC_RELAXED)) return;
    int saved = errno;
    for (struct hidden *function = __start_hidden_functions; function < __stop_hidden_functions; function++)
        function->address = next_in_line(function->name);
    if (tracing()) hook_streams();
    dlerror();
    errno = saved;
}

struct library_search {
    size_t skip;
    char path[PATH_MAX];
};

static int name_library(struct dl_phdr_info *library, size_t size, void *data) {
    (void)size;
    struct library_search *search = data;
    if (search->skip--) return 0;
    *stpncpy(search->path, library->dlpi_name, PATH_MAX - 1) = 0;
    return 1;
}

static bool is_ours(void *address) {
    Dl_info theirs, ours;
    return dladdr(address, &theirs) && dladdr(&process, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

/* RTLD_NEXT misses a library that was loaded with RTLD_LOCAL, as Python loads MPI. */
static void *in_any_library(const char *name) {
    struct library_search search;
    /* dlopen comes after each walk, not inside it, where it would take the loader's locks in the wrong order.
     */
    for (size_t index = 1; search.skip = index, dl_iterate_phdr(name_library, &search); index++) {
        void *library = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        if (!library) continue;
        void *address = dlsym(library, name);
        if (address && !is_ours(address)) return address; /* Left open, as we keep the address. */
        dlclose(library);
    }
    return NULL;
}

void *find_symbol(const char *name) {
    int saved = errno;
    void *address = next_in_line(name);
    if (!address) {
        address = in_any_library(name);
        dlerror();
    }
    errno = saved;
    return address;
}

/* A program that probes for a function finds our hook, even where there is nothing behind it. */
static long not_implemented(void) { return with_errno(-ENOSYS); }

void *resolve(struct hidden *function) {
    prepare_hooks();
    void *address = function->address ? function->address : find_symbol(function->name);
    __atomic_store_n(&function->address, address, __ATOMIC_RELAXED);
    return address ? address : (void *)not_implemented;
}
